package analysis

import (
	"math"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// judgedDigits drops the noise of floating-point sums, so that a perfect success rate is 100.
	judgedDigits = 12
	shownDigits  = 6
)

// bounds is the range of values that pass, ends included. An open end is infinite.
type bounds struct{ min, max float64 }

// boundsOf goes by the name alone, so that threshold keeps its direction when a template replaces the built-in.
func boundsOf(metric v1beta1.CanaryMetric) bounds {
	open := math.Inf(1)
	switch r := metric.ThresholdRange; {
	case r != nil:
		return bounds{min: ptr.Deref(r.Min, -open), max: ptr.Deref(r.Max, open)}
	case metric.Compare != nil && metric.Threshold == 0: // the comparison is all that was asked for
		return bounds{min: -open, max: open}
	case metric.Name == v1beta1.RequestSuccessRateMetric:
		return bounds{min: metric.Threshold, max: open}
	default:
		return bounds{min: -open, max: metric.Threshold}
	}
}

func (b bounds) contain(value float64) bool {
	return b.min <= value && value <= b.max
}

// margin is the distance from value to the nearer bound, and is negative outside.
func (b bounds) margin(value float64) float64 {
	margin := math.Inf(1)
	if !math.IsInf(b.min, 0) {
		margin = value - b.min
	}
	if !math.IsInf(b.max, 0) {
		margin = min(margin, b.max-value)
	}
	return margin
}

// worse picks the value with less margin, and the higher of equals, so that the order of series does not matter.
func (b bounds) worse(x, y float64) float64 {
	switch mx, my := b.margin(x), b.margin(y); {
	case mx < my:
		return x
	case my < mx:
		return y
	default:
		return max(x, y)
	}
}

// shown shortens a value for people, unless it would then contradict the verdict.
func (b bounds) shown(value float64) float64 {
	if short := round(value, shownDigits); b.contain(short) == b.contain(value) {
		return short
	}
	return value
}

// round keeps so many significant digits, and every digit before the point.
func round(value float64, digits int) float64 {
	if math.Abs(value) >= math.Pow10(digits-1) {
		return math.Round(value)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return rounded
}

// finite returns nil for a value that JSON cannot hold.
func finite(value float64) *float64 {
	if math.IsInf(value, 0) {
		return nil
	}
	return &value
}
