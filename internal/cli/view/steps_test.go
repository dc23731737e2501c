package view_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestTimeLeftFollowsTheDurationsOfThePlanAndKeepsTheWatchApart(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(seconds int) *metav1.MicroTime {
		return &metav1.MicroTime{Time: now.Add(time.Duration(seconds) * time.Second)}
	}
	at := func(index, weight int32) v1beta1.Step {
		return v1beta1.Step{Name: v1beta1.StepAnalyse, Index: index, Weight: weight}
	}
	const warmup, drain, watch = 30, 5, 1800
	for name, test := range map[string]struct {
		run   *v1beta1.Run
		watch *v1beta1.Watch
		want  [2]int64
	}{
		"before any traffic": {
			run:  &v1beta1.Run{Step: at(1, 0), DueAt: in(10), StepEndsAt: in(10)},
			want: [2]int64{10 + warmup + 120 + 1200 + drain, watch},
		},
		"in a long step": {
			run: &v1beta1.Run{Step: at(3, 50), DueAt: in(10), StepEndsAt: in(700)}, want: [2]int64{700 + drain, watch},
		},
		"after a last round that failed": {
			run: &v1beta1.Run{Step: at(3, 50), DueAt: in(40), StepEndsAt: in(-20)}, want: [2]int64{40 + drain, watch},
		},
		"when the step starts over": {
			run: &v1beta1.Run{Step: at(3, 50), DueAt: in(10)}, want: [2]int64{1200 + drain, watch},
		},
		"promoted in full": {
			run:  &v1beta1.Run{Step: at(3, 50), Steering: v1beta1.Steering{Override: v1beta1.VerbPromoteFull}},
			want: [2]int64{drain, 0},
		},
		"watching": {
			watch: &v1beta1.Watch{State: v1beta1.WatchRunning, DueAt: in(10), Until: *in(90)}, want: [2]int64{0, 90},
		},
		"in the run of a Secret that rotated in the watch": {
			run:   &v1beta1.Run{Step: at(3, 50), DueAt: in(10), StepEndsAt: in(700)},
			watch: &v1beta1.Watch{State: v1beta1.WatchRunning, DueAt: in(10), Until: *in(90)},
			want:  [2]int64{700 + drain, 90},
		},
		"after a watch that was ended": {watch: &v1beta1.Watch{State: v1beta1.WatchEnded, Until: *in(90)}},
	} {
		plan := &v1beta1.Plan{Analysis: v1beta1.CanaryAnalysis{
			Interval: "1m", Warmup: "30s", Watch: "30m", Steps: []v1beta1.CanaryStep{
				{}, {Weight: new(int32(5)), Duration: "2m"}, {Weight: new(int32(50)), Duration: "20m"},
			},
		}}
		c := &v1beta1.Canary{
			Spec: v1beta1.CanarySpec{
				Provider: "traefik",
				Analysis: v1beta1.CanaryAnalysis{StepWeight: 1},
			}, // a later edit
			Status: v1beta1.CanaryStatus{Plan: plan, Run: test.run, Watch: test.watch},
		}
		s := view.Summarize(c, now)
		assert.Equal(t, "the seconds left "+name, [2]int64{s.SecondsLeft, s.WatchSecondsLeft}, test.want)
	}
}
