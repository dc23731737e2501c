package analysis

import (
	"fmt"
	"math"
	"strconv"
	"time"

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

func (b bounds) whole() bounds {
	return bounds{min: math.Trunc(b.min), max: math.Trunc(b.max)}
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

// The texts in this file are interface: users' alerts match on them.

// subject is what a message is about. The canary and the target are written "name.namespace".
type subject struct{ canary, target, router string }

func (c Check) unit() string {
	switch c.source {
	case fromSuccessRate:
		return "%"
	case fromDuration:
		return "ms"
	default:
		return ""
	}
}

func (c Check) failMessage(value float64) string {
	op, bound := ">", c.bounds.max
	if value < c.bounds.min {
		op, bound = "<", c.bounds.min
	}
	halt := "Halt " + c.subject.canary + " advancement"
	switch c.source {
	case fromSuccessRate:
		return fmt.Sprintf("%s success rate %.2f%% %s %v%%", halt, value, op, bound)
	case fromDuration:
		return fmt.Sprintf("%s request duration %s %s %s", halt, milliseconds(value), op, milliseconds(bound))
	default:
		return fmt.Sprintf("%s %s %.2f %s %v", halt, c.Name, value, op, bound)
	}
}

func milliseconds(ms float64) string {
	if math.Abs(ms) >= float64(math.MaxInt64/time.Millisecond) {
		return fmt.Sprint(ms)
	}
	return (time.Duration(ms) * time.Millisecond).String()
}

// noDataMessage is given the number of series that came back, all of them NaN.
func (c Check) noDataMessage(series int) string {
	const halt = "Halt advancement no values found for"
	switch c.source {
	case fromInline:
		return fmt.Sprintf("%s metric: %s", halt, c.Name)
	case fromTemplate:
		if series > 0 && c.notPrometheus {
			return fmt.Sprintf(
				"%s custom metric: %s: no series has a number in a complete point of this revision's traffic",
				halt, c.Name)
		}
		if series > 0 {
			return fmt.Sprintf("%s custom metric: %s: the query gave only NaN", halt, c.Name)
		}
		return fmt.Sprintf("%s custom metric: %s: the query matched no series", halt, c.Name)
	default:
		return fmt.Sprintf("%s %s metric %s probably %s is not receiving traffic", halt, c.subject.router, c.Name,
			c.subject.target)
	}
}

func (c Check) errorMessage(err error) string {
	if c.source == fromTemplate {
		return fmt.Sprintf("Metric query failed for %s: %v", c.Name, err)
	}
	return fmt.Sprintf("Prometheus query failed for %s: %v", c.Name, err)
}

func (c Check) secretMessage(err error) string {
	return fmt.Sprintf("Metric template of %s needs Secret %s: %v", c.Name, c.Secret, err)
}
