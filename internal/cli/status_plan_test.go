package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/golden"
)

func plannedCanary(t *testing.T) *v1beta1.Canary {
	t.Helper()
	data, err := os.ReadFile("testdata/planned.yaml")
	assert.Must(t, err)
	c := &v1beta1.Canary{}
	assert.Must(t, yaml.UnmarshalStrict(data, c))
	return c
}

// in is half a minute over, so that a slow test prints the same minutes.
func in(minutes int) *metav1.MicroTime {
	return &metav1.MicroTime{Time: time.Now().Add(time.Duration(minutes)*time.Minute + 30*time.Second)}
}

func startRun(s *v1beta1.CanaryStatus, step v1beta1.Step) *v1beta1.Run {
	s.Phase, s.TakenRevision, s.RoutedWeight, s.Message = v1beta1.PhaseProgressing, "v3", step.Weight, "under way"
	s.Run = &v1beta1.Run{
		ID: 3, Revision: "v3", Images: []string{"web:3"}, Strategy: v1beta1.StrategyWeighted, StartedAt: *in(-60),
		Step: step, TrafficStep: step.Index,
	}
	return s.Run
}

func watchOfV2(state v1beta1.WatchState, reason string) *v1beta1.Watch {
	return &v1beta1.Watch{Run: 2, Revision: "v2", Fallback: "v1", State: state, Reason: reason, Until: *in(12)}
}

func TestStatusAndListOfAPlannedRelease(t *testing.T) {
	var text strings.Builder
	for _, moment := range []struct {
		name string
		edit func(*v1beta1.CanaryStatus)
	}{
		{"at rest", func(*v1beta1.CanaryStatus) {}},
		{"before the policy is read", func(s *v1beta1.CanaryStatus) { s.Plan = nil }},
		{"mirroring", func(s *v1beta1.CanaryStatus) {
			startRun(s, v1beta1.Step{Name: v1beta1.StepAnalyse, Index: 1})
			s.Mirroring = true
		}},
		{"at an approval", func(s *v1beta1.CanaryStatus) {
			run := startRun(s, v1beta1.Step{Name: v1beta1.StepConfirmStep, Index: 2, Weight: 100})
			run.Steering.Hold, s.RoutedMatch = v1beta1.HoldStep, s.Plan.Analysis.Steps[1].Match
		}},
		{"in a long step", func(s *v1beta1.CanaryStatus) {
			run := startRun(s, v1beta1.Step{Name: v1beta1.StepAnalyse, Index: 3, Weight: 50})
			run.DueAt, run.StepEndsAt = in(0), in(15)
		}},
		{"in the rollback window", func(s *v1beta1.CanaryStatus) {
			startRun(s, v1beta1.Step{Name: v1beta1.StepStart}).Steering.Override = v1beta1.ByRollbackWindow
		}},
		{"watching", func(s *v1beta1.CanaryStatus) {
			s.Watch, s.FailedChecks = watchOfV2(v1beta1.WatchRunning, ""), 1
		}},
		{"watching, beside the run of a rotated Secret", func(s *v1beta1.CanaryStatus) {
			startRun(s, v1beta1.Step{Name: v1beta1.StepConfirmRollout}).Steering.Hold = v1beta1.HoldStart
			s.Watch, s.Phase = watchOfV2(v1beta1.WatchRunning, ""), v1beta1.PhaseWaiting
		}},
		{"undone", func(s *v1beta1.CanaryStatus) {
			s.Watch, s.Phase = watchOfV2(v1beta1.WatchUndone, "too many errors"), v1beta1.PhaseFailed
			s.PromotedRevision, s.Message, s.EarlierRevisions = "v1", "revision v2 failed its watch", nil
			s.PreviousRevision = "v2"
		}},
	} {
		c, e := plannedCanary(t), newEnv(Streams{Out: &text})
		moment.edit(&c.Status)
		fmt.Fprintf(&text, "=== %s\n", moment.name)
		e.printList("shop", []view.Summary{view.Summarize(c, time.Now())})
		status := e.describeRelease(view.Describe(c, time.Now()))
		if moment.name != "at rest" { // the same each time
			status = regexp.MustCompile(`(?s)ANALYSIS.*?\n\n`).ReplaceAllString(status, "")
		}
		fmt.Fprintf(&text, "\n%s\n", status)
	}
	golden.Assert(t, "testdata/planned.golden", text.String())
}

func TestHistoryShowsTheRollbackWindowAndAFailedWatch(t *testing.T) {
	c, stored := plannedCanary(t), revision.Set{{}, {}}
	c.Status.Watch = watchOfV2(v1beta1.WatchUndone, "too many errors")
	stored[0].View.ID, stored[1].View.ID = "v1", "v0"
	var text strings.Builder
	newEnv(Streams{Out: &text}).printHistory(historyOf(c, stored))
	for _, want := range []string{
		"Promoted,Undone it passed its analysis; it failed its watch, and production went back to v1: too many errors",
		"PromotedWithoutAnalysis,RollbackWindow", "previous in the rollback window",
		"outside the rollback window, since it was undone",
	} {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("%q is not in:\n%s", want, &text)
		}
	}
}
