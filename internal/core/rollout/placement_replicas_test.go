package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// split is a worker in mid-run, whose sides take each size at once.
type split struct {
	canary *v1beta1.Canary
	obs    rollout.Observation
	now    time.Time
	wakeAt time.Time
}

func newSplit(total, weight int32) *split {
	side := rollout.Side{RolledOut: true, Limits: &rollout.Limits{Max: 40}}
	s := &split{
		now: epoch,
		canary: &v1beta1.Canary{
			Spec: v1beta1.CanarySpec{Analysis: v1beta1.CanaryAnalysis{Interval: "24h", StepWeights: []int32{weight}}},
			Status: v1beta1.CanaryStatus{
				PromotedRevision: "v1", TakenRevision: "v2",
				Run: &v1beta1.Run{ID: 1, Revision: "v2", Strategy: v1beta1.StrategyWeighted, Step: v1beta1.Step{
					Name: v1beta1.StepConfirmRollout,
				}},
			},
		},
		obs: rollout.Observation{
			Source: rollout.Source{Revision: "v2"}, Stable: side, Candidate: side,
			ReplicaSplit: &rollout.ReplicaSplit{Pulls: true},
			Route:        rollout.Route{Features: rollout.Features{Splits: true}, Written: true},
		},
	}
	resize(&s.obs.Stable, total)
	s.elapse(0)
	return s
}

func resize(side *rollout.Side, pods int32) {
	side.Desired, side.Pods, side.Available = pods, pods, pods
}

// elapse makes enough passes to settle, now and at each time that is asked for.
func (s *split) elapse(d time.Duration) {
	for end := s.now.Add(d); ; s.now = s.wakeAt {
		for range 5 {
			decision := rollout.Decide(s.canary, s.obs, rollout.Options{}, s.now)
			s.canary.Status, s.wakeAt = decision.Status, decision.WakeAt
			if resize(&s.obs.Candidate, decision.Intent.CandidateFloor); decision.Intent.StableExact {
				resize(&s.obs.Stable, decision.Intent.StableFloor)
			}
		}
		if s.wakeAt.IsZero() || s.wakeAt.After(end) {
			s.now = end
			return
		}
	}
}

// measure is one sync of an HPA that doubles at most every 15 s, and shrinks after a minute.
func (s *split) measure(readings ...rollout.HPAMetric) *rollout.HPAStatus {
	rates := []rollout.ScalingPolicy{{Percent: 100, Period: 15 * time.Second}}
	s.obs.ReplicaSplit.HPA = &rollout.HPAStatus{
		Pods: s.obs.Stable.Desired, Metrics: readings,
		Up:   rollout.ScalingRules{Tolerance: 0.1, Policies: rates},
		Down: rollout.ScalingRules{Tolerance: 0.1, Policies: rates, Window: time.Minute},
	}
	return s.obs.ReplicaSplit.HPA
}

// queue is the reading of a queue that so many pods can take.
func (s *split) queue(pods float64) rollout.HPAMetric {
	return rollout.HPAMetric{Ratio: pods / float64(s.obs.Stable.Desired), AppWide: true}
}

func (s *split) assert(t *testing.T, when string, primary, canary int32) {
	t.Helper()
	if p, c := s.obs.Stable.Desired, s.obs.Candidate.Desired; p != primary || c != canary {
		t.Fatalf("%s: the sides have %d and %d pods, want %d and %d (%s)", when, p, c, primary, canary,
			s.canary.Status.Message)
	}
}

func TestEachSideOfAPoolHasItsShareAndAtLeastOnePod(t *testing.T) {
	for _, c := range []struct{ total, weight, primary, canary, share int32 }{
		{20, 10, 18, 2, 10}, {10, 25, 8, 2, 20}, {4, 10, 3, 1, 25}, {1, 10, 1, 1, 50}, {0, 50, 1, 1, 50},
		{9, 100, 1, 9, 90},
	} {
		s := newSplit(c.total, c.weight)
		s.assert(t, "at the first step", c.primary, c.canary)
		if status := s.canary.Status; status.Pool.Share != c.share ||
			!strings.Contains(status.Message, "of pods (the canary has") {
			t.Errorf("%+v: the status has %+v, and says %q", c, status.Pool, status.Message)
		}
	}
}

func TestAPoolFollowsItsQueueAtTheScalersPace(t *testing.T) {
	s := newSplit(8, 50)
	s.measure(s.queue(8.5))
	s.elapse(time.Hour)
	s.assert(t, "within the tolerance", 4, 4)

	s.measure(s.queue(100))
	s.elapse(time.Minute)
	s.assert(t, "after one reading, however old it gets", 8, 8)
	s.measure(s.queue(100))
	s.elapse(0)
	s.measure(s.queue(100))
	s.elapse(14 * time.Second)
	s.assert(t, "within the period", 16, 16)
	s.elapse(time.Second)
	s.assert(t, "at the maximum", 20, 20)

	s.measure(s.queue(10))
	s.elapse(30 * time.Second)
	s.measure(s.queue(0))
	s.elapse(29 * time.Second)
	s.assert(t, "within the window", 20, 20)
	s.elapse(time.Second)
	s.assert(t, "at the window's highest demand", 5, 5)

	s.canary.Spec.Suspend = true
	s.measure(s.queue(0))
	s.elapse(time.Minute)
	s.assert(t, "suspended, with an empty queue", 1, 1)
}

func TestALoadOnEachPodCountsThePodsOfBothSides(t *testing.T) {
	s := newSplit(8, 25)
	s.measure(rollout.HPAMetric{Ratio: 1.5}, s.queue(3))
	s.elapse(time.Minute)
	s.assert(t, "at 150% of the target", 9, 3)
}

func TestAPoolDoesNotShrinkWhenItMustNot(t *testing.T) {
	for name, edit := range map[string]func(*rollout.HPAStatus){
		"a metric is unknown":  func(g *rollout.HPAStatus) { g.Partial = true },
		"scaling in is off":    func(g *rollout.HPAStatus) { g.Down.Policies = nil },
		"the reading is stale": func(g *rollout.HPAStatus) { g.Pods++ },
	} {
		s := newSplit(8, 50)
		edit(s.measure(s.queue(2)))
		s.elapse(time.Hour)
		s.assert(t, name, 4, 4)
	}
}

func TestATotalThatAQuotaCutsShortStillFalls(t *testing.T) {
	s := newSplit(20, 50)
	s.obs.Stable.Pods, s.obs.Stable.Available, s.obs.Stable.NoRoom = 8, 8, true
	s.measure(rollout.HPAMetric{Ratio: 0.5, AppWide: true}) // four pods would do
	for range 2 {                                           // the second comes after the HPA's window
		s.canary.Status = rollout.Decide(s.canary, s.obs, rollout.Options{}, s.now).Status
		s.now = s.now.Add(time.Minute)
	}
	if got := s.canary.Status.Pool.Total; got != 4 {
		t.Errorf("the total is %d, want 4", got)
	}
}
