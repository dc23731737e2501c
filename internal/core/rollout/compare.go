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

// Evidence is gathered beside the steps, by a chain of looks: each goes on from the answer to the one before.
// The status holds a checkpoint of the chain, whose sums and time are stored as one. Prometheus keeps the
// samples, so a controller that starts from the checkpoint counts the same windows, each once.

// checkpointAge is how far the stored evidence may fall behind. It is only for people, and is above the
// usual interval so that a round's own write serves.
const checkpointAge = 75 * time.Second

// comparing reports whether evidence can still change the outcome of the run.
func (d *decision) comparing() bool {
	run := d.Status.Run
	return run != nil && before(run.Step, v1beta1.StepCover) && !d.canary.Spec.SkipAnalysis
}

// comparison returns the evidence of a test in the run under way, or nil if it has not begun.
func (d *decision) comparison(t compare.Test) *v1beta1.Comparison {
	return byKey(d.Status.Comparisons, t.Key(d.Status.Run.ID))
}

func byKey(comparisons []v1beta1.Comparison, key string) *v1beta1.Comparison {
	if i := slices.IndexFunc(comparisons, func(c v1beta1.Comparison) bool { return c.State.Key == key }); i >= 0 {
		return &comparisons[i]
	}
	return nil
}

// openComparisons begins the tests once the canary has traffic, and drops evidence on other runs and settings.
func (d *decision) openComparisons() {
	var open []v1beta1.Comparison
	for _, t := range compare.Tests(d.canary) {
		switch c := d.comparison(t); {
		case byKey(open, t.Key(d.Status.Run.ID)) != nil: // the same metric, listed twice
		case c != nil:
			open = append(open, *c)
		case d.comparing() && d.judged() && d.exposed():
			c := t.Begin(d.Status.Run.ID, d.now)
			if d.lastRun().ID > 0 {
				c.State.PrecededUntil = new(metav1.NewMicroTime(d.precededUntil()))
			}
			open = append(open, c)
		}
	}
	d.Status.Comparisons = open
}

func (d *decision) lookID(number int64) TaskID {
	return TaskID(fmt.Sprintf("run-%d/look/%d/spec-%d", d.Status.Run.ID, number, d.canary.Generation))
}

// lastLook returns the newest answer that this process has on the run and the spec as they are, or nil.
func (d *decision) lastLook() (last *compare.Look) {
	for id, result := range d.obs.Results {
		if look := result.Look; look != nil && id == d.lookID(look.Number) && (last == nil || look.Number > last.Number) {
			last = look
		}
	}
	return last
}

// hearEvidence takes in the last look, and rolls back on proof of harm.
func (d *decision) hearEvidence() {
	d.openComparisons()
	look := d.lastLook()
	if look == nil || !d.comparing() {
		return
	}
	for i, known := range d.Status.Comparisons {
		seen := byKey(look.Comparisons, known.State.Key)
		if seen == nil || seen.Until.Before(&known.Until) {
			continue
		}
		c := *seen.DeepCopy()
		c.Message = strings.TrimSuffix(c.Message, d.caveat()) + d.caveat()
		d.Status.Comparisons[i] = c
		if c.Error != "" && known.Error == "" {
			d.warn("Metric %s of %s cannot be compared: %s", c.Name, d.canaryName(), c.Error)
		}
	}
	for _, c := range d.Status.Comparisons {
		if c.Verdict == v1beta1.VerdictWorse && !c.DryRun {
			d.rollBack(fmt.Sprintf("metric %s is worse than on the primary", c.Name), c.Message)
			return
		}
	}
}

// caveat is for when the two sides may get different kinds of request, which the test takes for a difference between them.
func (d *decision) caveat() string {
	if d.sharedByWeight() {
		return ""
	}
	return " (requests are not shared out at random, so the error rate is not guaranteed)"
}

// askForEvidence keeps the last look, since an answer lasts only while it is asked for, and wants the next when it is due.
func (d *decision) askForEvidence() {
	if !d.comparing() {
		return
	}
	if d.openComparisons(); len(d.Status.Comparisons) == 0 {
		return
	}
	next := &compare.Look{Run: d.Status.Run.ID, At: d.now, Comparisons: slices.Clone(d.Status.Comparisons)}
	if last := d.lastLook(); last != nil {
		d.Tasks = append(d.Tasks, Task{ID: d.lookID(last.Number), Look: last})
		if next.Number = last.Number + 1; !d.reached(last.Next) {
			return
		}
	}
	d.Tasks = append(d.Tasks, Task{ID: d.lookID(next.Number), Revision: d.Status.Run.Revision, Look: next})
}

// evidenceOwed is true until the looks have caught up with the present, as after a restart. Rounds wait
// for that, or a run could advance past harm that is already in the samples.
func (d *decision) evidenceOwed() bool {
	binding := func(c v1beta1.Comparison) bool { return !c.DryRun }
	if !slices.ContainsFunc(d.Status.Comparisons, binding) || !d.comparing() {
		return false
	}
	look := d.lastLook()
	return look == nil || !look.Next.After(look.At)
}

// holdBackEvidence takes back a change to the status that is nothing but more evidence of the same kind.
func (d *decision) holdBackEvidence() {
	s, stored := &d.Status, &d.canary.Status
	noNews := func(was, is v1beta1.Comparison) bool {
		return was.State.Key == is.State.Key && was.Verdict == is.Verdict && (was.Error == "") == (is.Error == "") &&
			was.Unmatched == is.Unmatched && (was.Suspicion == nil) == (is.Suspicion == nil) &&
			is.Until.Sub(was.Until.Time) < checkpointAge
	}
	if len(s.Comparisons) == 0 || !slices.EqualFunc(stored.Comparisons, s.Comparisons, noNews) {
		return
	}
	quiet := *s
	quiet.Comparisons = stored.Comparisons
	for _, prefix := range []string{awaitingProof, awaitingApproval} {
		if strings.HasPrefix(s.Message, prefix) && strings.HasPrefix(stored.Message, prefix) {
			quiet.Message = stored.Message
		}
	}
	if equality.Semantic.DeepEqual(quiet, *stored) {
		*s = quiet
	}
}

// comparisonFacts gives the verdicts, for an alert.
func comparisonFacts(comparisons []v1beta1.Comparison) (facts []v1beta1.Fact) {
	for _, c := range comparisons {
		name := c.Name + " against the primary"
		if c.DryRun {
			name += ", as a dry run"
		}
		facts = append(facts, fact(name, standing(&c)))
	}
	return facts
}

// standing says where a comparison stands.
func standing(c *v1beta1.Comparison) string {
	switch {
	case c == nil:
		return "the canary has had no traffic"
	case c.Error != "":
		return "it cannot be compared: " + c.Error
	default:
		return c.Message
	}
}
