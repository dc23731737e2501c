package compare

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

// nativeOf has one value in each bucket, which is given by its two edges.
func nativeOf(buckets ...[2]float64) *model.SampleHistogram {
	h := &model.SampleHistogram{Count: model.FloatString(len(buckets))}
	for _, b := range buckets {
		h.Buckets = append(h.Buckets,
			&model.HistogramBucket{Lower: model.FloatString(b[0]), Upper: model.FloatString(b[1]), Count: 1})
	}
	return h
}

func TestANativeHistogramIsCountedAboveAnEdgeOfItsOwn(t *testing.T) {
	matrix := model.Matrix{{Histograms: []model.SampleHistogramPair{
		{Histogram: nativeOf([2]float64{0.1, 0.25}, [2]float64{0.5, 1}, [2]float64{10, math.Inf(1)})},
	}}}
	for edge, want := range map[float64]model.SampleValue{0.25: 2, 0.3: 2, 0.5: 2, 1: 1} {
		got := NativeAbove(matrix, edge, time.Time{})
		if len(got.Total) != 1 || got.Total[0].Values[0].Value != 3 || got.Bad[0].Values[0].Value != want {
			t.Errorf("above %v, got %v, want %v of 3", edge, got, want)
		}
	}
	if got := NativeAbove(matrix, 0.75, time.Time{}); len(got.Total)+len(got.Bad) > 0 {
		t.Errorf("with an edge inside a bucket, got %v", got)
	}
}

func TestTheEdgeOfANativeHistogramWithBucketsSetByHand(t *testing.T) {
	h := nativeOf([2]float64{0.1, 0.25}, [2]float64{0.5, 1}, [2]float64{10, math.Inf(1)})
	for value, want := range map[float64]float64{0.2: 0.25, 0.25: 0.25, 0.5: 0.5, 2.5: 2.5} {
		if got, ok := NativeEdgeFrom(h, value); !ok || got != want {
			t.Errorf("from %v, got %v, %t, want %v", value, got, ok, want)
		}
	}
	if got, ok := NativeEdgeFrom(h, 20); ok {
		t.Errorf("past the last bucket, got %v", got)
	}
}

func TestFastSeriesAreNotCountedWithoutOneThatLacksTheEdge(t *testing.T) {
	const at = model.Time(60_000)
	native := func(bucket [2]float64) *model.SampleStream {
		return &model.SampleStream{
			Histograms: []model.SampleHistogramPair{{Timestamp: at, Histogram: nativeOf(bucket)}},
		}
	}
	classic := func(pod, le model.LabelValue) *model.SampleStream {
		return &model.SampleStream{
			Metric: model.Metric{"pod": pod, model.BucketLabel: le},
			Values: []model.SamplePair{{Timestamp: at, Value: 1}},
		}
	}
	natives := model.Matrix{native([2]float64{0.1, 0.25}), native([2]float64{0.5, 1})}
	classics := model.Matrix{classic("fast", "0.75"), classic("fast", "+Inf"), classic("slow", "+Inf")}
	// A series that ended before the counting is no hindrance.
	for since, want := range map[model.Time]int{at - 1: 0, at: 1} {
		if got := NativeAbove(natives, 0.75, since.Time()); len(got.Total) != want {
			t.Errorf("since %v, %d native series count, want %d", since, len(got.Total), want)
		}
		if got := Above(classics, 0.75, since.Time()); len(got.Total) != want {
			t.Errorf("since %v, %d classic series count, want %d", since, len(got.Total), want)
		}
	}
}
