package compare

import (
	"math"
	"time"

	"github.com/prometheus/common/model"
)

// slack is the share by which two spellings of one boundary may differ.
const slack = 1e-9

// Counts turns each native histogram into a counter of its values. It leaves other series as they are.
func Counts(matrix model.Matrix) model.Matrix {
	counts := make(model.Matrix, len(matrix))
	for i, series := range matrix {
		if counts[i] = series; len(series.Histograms) > 0 {
			counts[i] = counterOf(series, func(h *model.SampleHistogram) float64 { return float64(h.Count) })
		}
	}
	return counts
}

func counterOf(series *model.SampleStream, value func(*model.SampleHistogram) float64) *model.SampleStream {
	counter := &model.SampleStream{Metric: series.Metric}
	for _, sample := range series.Histograms {
		pair := model.SamplePair{Timestamp: sample.Timestamp, Value: model.SampleValue(value(sample.Histogram))}
		counter.Values = append(counter.Values, pair)
	}
	return counter
}

// NativeAbove is as Above, for native histograms. One that has values in a bucket across the edge lacks that edge.
func NativeAbove(matrix model.Matrix, edge float64, since time.Time) (counters Counters) {
	for _, series := range matrix {
		across := false
		bad := counterOf(series, func(h *model.SampleHistogram) (above float64) {
			for _, b := range h.Buckets {
				if float64(b.Upper) > edge*(1+slack) {
					above += float64(b.Count)
					across = across || float64(b.Lower) < edge*(1-slack)
				}
			}
			return above
		})
		switch total := Counts(model.Matrix{series})[0]; {
		case across && lastsPast(total, since):
			return Counters{}
		case !across && len(bad.Values) > 0:
			counters.Total = append(counters.Total, total)
			counters.Bad = append(counters.Bad, bad)
		}
	}
	return counters
}

// NativeHistogram gives the edges of a native histogram. Prometheus reports only the buckets that hold values.
func NativeHistogram(native *model.SampleHistogram) Histogram {
	histogram, below := Histogram{}, 0.0
	for _, b := range native.Buckets {
		below += float64(b.Count)
		histogram[float64(b.Upper)] = below
	}
	histogram[math.Inf(1)] = float64(native.Count)
	return histogram
}

// NativeEdgeFrom returns the lowest edge that is at least value, though the buckets around it may be empty.
func NativeEdgeFrom(native *model.SampleHistogram, value float64) (edge float64, ok bool) {
	for _, b := range native.Buckets {
		if lower, upper := float64(b.Lower), float64(b.Upper); lower*(1+slack) < value && value <= upper*(1+slack) {
			return upper, !math.IsInf(upper, 1)
		}
	}
	for _, b := range native.Buckets {
		// Exponential buckets split each doubling evenly, so one of them gives away all the edges.
		steps := 1 / math.Log2(float64(b.Upper/b.Lower))
		if whole := math.Round(steps); b.Lower > 0 && whole >= 2 && math.Abs(steps-whole) < whole*slack {
			return math.Exp2(math.Ceil(math.Log2(value)*whole-slack) / whole), true
		}
	}
	return value, true // the buckets were set by hand, and the user knows them
}
