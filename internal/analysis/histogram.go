package analysis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// durations is what one source shows of ten minutes. It has no buckets if the source has no series.
type durations struct {
	buckets compare.Histogram
	// native is set if the buckets came from it.
	native *model.SampleHistogram
	unit   string
}

// chooseBucketEdge settles which requests are bad, by the ten minutes before counting begins. If those show too
// little, counting begins later, since requests that chose the edge must not also be judged by it.
func (g gatherer) chooseBucketEdge(ctx context.Context, c v1beta1.Comparison) (v1beta1.Comparison, error) {
	var recent durations
	times := []time.Time{c.Since.Time, g.now.Truncate(time.Millisecond)}
	if c.Since.After(g.now) { // the warm-up is watched too
		times = times[1:]
	}
	for _, at := range times {
		var err error
		if recent, err = g.recent(ctx, at); err != nil {
			return c, err
		}
		edge, ok := recent.buckets.TailEdge()
		if g.above != nil {
			at = c.Since.Time
			edge, ok = recent.edgeFrom(*g.above)
		}
		if ok {
			if c.Above, c.Unit = &edge, recent.unit; at.After(c.Since.Time) {
				c.Since, c.Until = metav1.NewMicroTime(at), metav1.NewMicroTime(at)
			}
			return c, nil
		}
	}
	switch edges := recent.buckets.Edges(); {
	case g.above == nil:
		return c, fmt.Errorf("the primary has served fewer than %d requests in ten minutes, "+
			"too few to say what is slow: set compare.above", compare.EdgeRequests)
	case len(edges) > 0:
		return c, fmt.Errorf("compare.above is past the last bucket, which ends at %v%s: lower it",
			edges[len(edges)-1], recent.unit)
	default:
		return c, fmt.Errorf("%s matches no series of a histogram", g.sources[0].primary.buckets[0])
	}
}

func (d durations) edgeFrom(above float64) (edge float64, ok bool) {
	if d.unit == "s" {
		above /= 1000
	}
	if d.native != nil {
		return compare.NativeEdgeFrom(d.native, above)
	}
	return d.buckets.EdgeFrom(above)
}

// recent reads the first source in which the primary has a histogram. With compare.above only the edges are
// wanted, so failing that the canary's will do.
func (g gatherer) recent(ctx context.Context, at time.Time) (durations, error) {
	sources := slices.Clone(g.sources)
	if g.above != nil {
		for _, s := range g.sources {
			s.primary = s.canary
			sources = append(sources, s)
		}
	}
	for _, s := range sources {
		if d, err := g.durations(ctx, s, at); err != nil || len(d.buckets) > 0 {
			return d, err
		}
	}
	return durations{}, nil
}

func (g gatherer) durations(ctx context.Context, s countSource, at time.Time) (d durations, err error) {
	function := "increase"
	if g.above != nil { // an idle native histogram has no increase to show its edges
		function = "last_over_time"
	}
	parts := make([]string, len(s.primary.buckets))
	for i, selector := range s.primary.buckets {
		if !s.native { // a template may name a native histogram, which has no le
			selector = strings.TrimSuffix(selector, "}") + `,le!=""}`
		}
		parts[i] = function + "(" + selector + "[10m])"
	}
	query, all := g.query, strings.Join(parts, " or ")
	query.Now, d.unit = at, s.unit
	if s.native {
		query.Text = "sum(" + all + ")"
		if d.native, err = g.history.Histogram(ctx, g.clients, query); d.native != nil {
			d.buckets = compare.NativeHistogram(d.native)
		}
		return d, err
	}
	query.Text = "sum by (le) (" + all + ")"
	series, err := g.history.Query(ctx, g.clients, query)
	d.buckets = compare.Histogram{}
	for _, s := range series {
		d.buckets[compare.EdgeOf(s.Labels[model.BucketLabel])] += s.Value
	}
	return d, err
}
