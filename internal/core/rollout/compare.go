package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The comparisons are made beside the steps, by a chain of looks: each goes on from the result of the one before.
// The status holds a checkpoint of the chain, whose sums and time are stored as one. Prometheus keeps the
// samples, so a controller that starts from the checkpoint counts the same windows, each once.

// checkpointAge is how far the stored evidence may fall behind. It is only for people, and is above the
// usual interval so that a round's own write serves.
const checkpointAge = 75 * time.Second

// comparison returns the evidence of a test in the run under way, or nil if it has not begun.
func (s state) comparison(t compare.Test) *v1beta1.Comparison {
	return byKey(s.status.Comparisons, t.Key(s.status.Run.ID))
}

func byKey(comparisons []v1beta1.Comparison, key string) *v1beta1.Comparison {
	if i := slices.IndexFunc(comparisons, func(c v1beta1.Comparison) bool { return c.State.Key == key }); i >= 0 {
		return &comparisons[i]
	}
	return nil
}

// currentComparisons begins the tests once the canary has traffic, and drops those of other runs and settings.
func (s state) currentComparisons() (current []v1beta1.Comparison) {
	id := s.status.Run.ID
	for _, t := range compare.Tests(s.canary) {
		switch c := s.comparison(t); {
		case byKey(current, t.Key(id)) != nil: // the same metric, listed twice
		case c != nil:
			current = append(current, *c)
		case s.canStillFail() && s.inRounds() && s.receivesTraffic():
			c := t.Begin(id, s.now)
			if s.lastRun().ID > 0 {
				c.State.PrecededUntil = new(metav1.NewMicroTime(s.precededUntil()))
			}
			current = append(current, c)
		}
	}
	return current
}

func (s state) lookID(number int64) TaskID {
	return TaskID(fmt.Sprintf("run-%d/look/%d/spec-%d", s.status.Run.ID, number, s.canary.Generation))
}

// lastLook returns the newest result that this process has on the run and the spec as they are, or nil.
func (s state) lastLook() (last *compare.Look) {
	for id, result := range s.obs.Results {
		look := result.Look
		if look != nil && id == s.lookID(look.Number) && (last == nil || look.Number > last.Number) {
			last = look
		}
	}
	return last
}

// readLook takes in the last look, and rolls back on proof of harm.
func (r *runner) readLook() {
	comparisons, look := r.currentComparisons(), r.lastLook()
	if r.status.Comparisons = comparisons; look == nil || !r.canStillFail() {
		return
	}
	var caveat string
	if !r.splitsAtRandom() { // if the sides get different kinds of request, the test may blame the canary
		caveat = " (requests are not shared out at random, so the error rate is not guaranteed)"
	}
	for i, known := range comparisons {
		seen := byKey(look.Comparisons, known.State.Key)
		if seen == nil || seen.Until.Before(&known.Until) {
			continue
		}
		c := *seen.DeepCopy()
		c.Message = strings.TrimSuffix(c.Message, caveat) + caveat
		if comparisons[i] = c; c.Error != "" && known.Error == "" {
			r.out.warn("Metric %s of %s cannot be compared: %s", c.Name, r.canaryName(), c.Error)
		}
	}
	worse := func(c v1beta1.Comparison) bool { return c.Verdict == v1beta1.VerdictWorse && !c.DryRun }
	if i := slices.IndexFunc(comparisons, worse); i >= 0 {
		r.fail(fmt.Sprintf("metric %s is worse than on the primary", comparisons[i].Name), comparisons[i].Message)
	}
}

// requestLook keeps the last look, since a result lasts only while it is requested, and adds the next when it is due.
func (r *runner) requestLook() {
	if !r.canStillFail() {
		return
	}
	if r.status.Comparisons = r.currentComparisons(); len(r.status.Comparisons) == 0 {
		return
	}
	next := &compare.Look{Run: r.run.ID, At: r.now, Comparisons: slices.Clone(r.status.Comparisons)}
	if last := r.lastLook(); last != nil {
		r.out.request(Task{ID: r.lookID(last.Number), Look: last})
		if next.Number = last.Number + 1; !r.out.waitUntil(last.Next) {
			return
		}
	}
	r.out.request(Task{ID: r.lookID(next.Number), Revision: r.run.Revision, Look: next})
}

// comparisonsLag is true until the looks have caught up with the present, as after a restart. Rounds wait
// for that, or a run could advance past harm that is already in the samples.
func (s state) comparisonsLag() bool {
	binding := func(c v1beta1.Comparison) bool { return !c.DryRun }
	if !slices.ContainsFunc(s.status.Comparisons, binding) || !s.canStillFail() {
		return false
	}
	look := s.lastLook()
	return look == nil || !look.Next.After(look.At)
}

// onlyAddsEvidence is true of a status that has nothing new but more evidence of the same kind. It is not stored.
func onlyAddsEvidence(stored *v1beta1.CanaryStatus, next v1beta1.CanaryStatus) bool {
	alike := func(was, is v1beta1.Comparison) bool {
		return was.State.Key == is.State.Key && was.Verdict == is.Verdict && (was.Error == "") == (is.Error == "") &&
			was.Unmatched == is.Unmatched && (was.Suspicion == nil) == (is.Suspicion == nil) &&
			is.Until.Sub(was.Until.Time) < checkpointAge
	}
	if len(next.Comparisons) == 0 || !slices.EqualFunc(stored.Comparisons, next.Comparisons, alike) {
		return false
	}
	next.Comparisons = stored.Comparisons
	for _, prefix := range []string{awaitingProof, awaitingApproval} {
		if strings.HasPrefix(next.Message, prefix) && strings.HasPrefix(stored.Message, prefix) {
			next.Message = stored.Message
		}
	}
	return equality.Semantic.DeepEqual(next, *stored)
}

func describeComparison(c *v1beta1.Comparison) string {
	switch {
	case c == nil:
		return "the canary has had no traffic"
	case c.Error != "":
		return "it cannot be compared: " + c.Error
	default:
		return c.Message
	}
}
