package compare_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// scrapedPod serves 100 requests a second, and is scraped at a phase of its own, up to 50 ms late.
type scrapedPod struct {
	name    string
	scrapes []time.Time
}

func newPods(r *rand.Rand, side string, interval time.Duration) (pods []scrapedPod) {
	for i := range 1 + r.IntN(4) {
		pod := scrapedPod{name: fmt.Sprint(side, i)}
		for at := epoch.Add(-time.Minute - time.Duration(r.Int64N(int64(interval)))); at.Before(
			epoch.Add(6 * time.Minute)); at = at.Add(interval) {
			pod.scrapes = append(pod.scrapes,
				at.Add(time.Duration(r.IntN(50))*time.Millisecond).Truncate(time.Millisecond))
		}
		pods = append(pods, pod)
	}
	return pods
}

func servedBy(at time.Time) int64 { return 100_000 + at.Sub(epoch).Milliseconds()/10 }

// failedBy has every pod fail half of its requests from the second minute on.
func failedBy(at time.Time) int64 { return max(servedBy(at)-servedBy(epoch.Add(time.Minute)), 0) / 2 }

func samples(pods []scrapedPod, from, to time.Time) (counters compare.Counters) {
	for _, pod := range pods {
		series := func(value func(time.Time) int64) *model.SampleStream {
			stream := &model.SampleStream{Metric: model.Metric{model.InstanceLabel: model.LabelValue(pod.name)}}
			for _, at := range pod.scrapes {
				if at.After(from) && !at.After(to) {
					stream.Values = append(stream.Values, model.SamplePair{
						Timestamp: model.TimeFromUnixNano(at.UnixNano()), Value: model.SampleValue(value(at)),
					})
				}
			}
			return stream
		}
		counters.Total, counters.Bad = append(counters.Total, series(servedBy)), append(counters.Bad, series(failedBy))
	}
	return counters
}

// between counts from each pod's first scrape of a comparison to its last.
func between(pods []scrapedPod, c v1beta1.Comparison) (tally v1beta1.Tally) {
	for _, pod := range pods {
		for i, at := range pod.scrapes[1:] {
			if last := pod.scrapes[i]; !last.Before(c.Since.Time) && !at.After(c.Until.Time) {
				add(&tally, v1beta1.Tally{Total: servedBy(at) - servedBy(last), Bad: failedBy(at) - failedBy(last)})
			}
		}
	}
	return tally
}

// Pods that are scraped out of step see a shared incident begin in different windows, which must not pass for harm.
func TestPodsScrapedOutOfStepAreCountedOnceAndJudgedAlike(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		interval := []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second}[r.IntN(4)]
		canary, primary := newPods(r, "canary", interval), newPods(r, "primary", interval)
		look := compare.Look{Next: epoch, Comparisons: []v1beta1.Comparison{defaults.Begin(1, epoch)}}
		for look.Next.Before(epoch.Add(5 * time.Minute)) {
			look.At = look.Next.Add(time.Duration(r.IntN(3000)) * time.Millisecond)
			from, to := compare.Span(look.Comparisons[0], look.At)
			look = look.Answer([]v1beta1.Comparison{
				defaults.Observe(look.Comparisons[0], samples(canary, from, to), samples(primary, from, to), look.At),
			})
		}
		c := look.Comparisons[0]
		if c.Canary != between(canary, c) || c.Primary != between(primary, c) || c.Verdict == v1beta1.VerdictWorse ||
			look.At.Sub(c.Until.Time) > 2*interval+5*time.Second {
			t.Errorf("seed %d, every %s: %s until %s; want %+v and %+v", seed, interval, c.Message, c.Until.Sub(epoch),
				between(canary, c), between(primary, c))
		}
	}
}

func TestOnlyAFallInAHistogramsTotalIsAReset(t *testing.T) {
	bucket := func(le model.LabelValue, values ...model.SampleValue) *model.SampleStream {
		stream := &model.SampleStream{Metric: model.Metric{model.BucketLabel: le}}
		for i, value := range values {
			at := epoch.Add(time.Duration(i) * 15 * time.Second)
			stream.Values = append(stream.Values,
				model.SamplePair{Timestamp: model.TimeFromUnixNano(at.UnixNano()), Value: value})
		}
		return stream
	}
	// 900 are slow from before. The second scrape has a request in its total that has yet to reach its bucket, and the
	// last follows a restart.
	side := compare.Above(model.Matrix{
		bucket("+Inf", 90_000, 91_001, 92_000, 93_000, 500), bucket("1", 89_100, 90_100, 91_100, 92_095, 498),
	}, 1, epoch)
	c := defaults.Observe(defaults.Begin(1, epoch), side, side, epoch.Add(61*time.Second))
	if want := (v1beta1.Tally{Total: 3500, Bad: 7}); c.Canary != want {
		t.Errorf("counted %+v, want %+v", c.Canary, want)
	}
}

func add(sum *v1beta1.Tally, t v1beta1.Tally) { sum.Total, sum.Bad = sum.Total+t.Total, sum.Bad+t.Bad }
