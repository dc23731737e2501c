package view_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestStepsTimeLeftAndCommandsFollowTheRun(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	type seen struct {
		Current  string
		Steps    int
		Seconds  int64
		Commands []v1beta1.CommandVerb
	}
	for name, test := range map[string]struct {
		run  *v1beta1.Run
		want seen
	}{
		"at rest": {nil, seen{"", 6, 0, []v1beta1.CommandVerb{"promote-full", "retry", "promote-config"}}},
		"starting": {
			&v1beta1.Run{Step: v1beta1.Step{Name: v1beta1.StepStart}},
			seen{"Start the canary", 6, 30 + 60 + 60 + 5, []v1beta1.CommandVerb{"promote-full", "pause", "abort"}},
		},
		"in a round": {
			&v1beta1.Run{Step: v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: 50}, DueAt: &metav1.MicroTime{
				Time: now.Add(20 * time.Second),
			}},
			seen{"Analyse at 50%", 6, 20 + 5, []v1beta1.CommandVerb{"promote", "promote-full", "pause", "abort"}},
		},
		"at a gate": {
			&v1beta1.Run{Step: v1beta1.Step{Name: v1beta1.StepConfirmIncrease, Weight: 50}, Steering: v1beta1.Steering{
				Hold: v1beta1.HoldWeight,
			}},
			seen{"Gate before 50%", 6, 60 + 5, []v1beta1.CommandVerb{
				"approve", "promote", "promote-full", "pause", "abort", "promote-config",
			}},
		},
		"undoing": {
			&v1beta1.Run{Step: v1beta1.Step{Name: v1beta1.StepPromote}, Steering: v1beta1.Steering{
				Override: v1beta1.VerbUndo,
			}},
			seen{"Update the primary", 2, 5, []v1beta1.CommandVerb{"abort"}},
		},
	} {
		c := &v1beta1.Canary{
			Spec: v1beta1.CanarySpec{Analysis: v1beta1.CanaryAnalysis{
				Interval: "1m", Warmup: "30s", StepWeights: []int32{10, 50},
				ManualGates: &v1beta1.ManualGates{AtWeights: []int32{10}},
			}},
			Status: v1beta1.CanaryStatus{
				Provider: "traefik", PromotedRevision: "v1", TakenRevision: "v2", Run: test.run,
			},
		}
		if test.run != nil {
			test.run.ID = 1
		}
		r := view.Describe(c, now)
		got := seen{Steps: r.StepCount, Seconds: r.SecondsLeft}
		if r.Step > 0 {
			got.Current = r.Steps[r.Step-1].Title
		}
		for _, command := range r.Commands {
			got.Commands = append(got.Commands, command.Verb)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// `status --watch` compares releases in this way, which panics on an unexported field.
func TestReleasesCanBeComparedSemantically(t *testing.T) {
	c, now := &v1beta1.Canary{}, time.Now()
	if !equality.Semantic.DeepEqual(view.Describe(c, now), view.Describe(c, now)) {
		t.Error("two descriptions of one Canary differ")
	}
}
