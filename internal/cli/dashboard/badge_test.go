package dashboard

import (
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestTheBadgeFollowsTheWatch(t *testing.T) {
	for _, test := range []struct {
		phase v1beta1.CanaryPhase
		watch v1beta1.WatchState
		check v1beta1.CheckResult
		want  badge
	}{
		{v1beta1.PhaseSucceeded, v1beta1.WatchRunning, v1beta1.CheckPass, badge{categoryRunning, "Watching"}},
		{v1beta1.PhaseSucceeded, v1beta1.WatchRunning, v1beta1.CheckFail, badge{categoryAttention, "Failing checks"}},
		{v1beta1.PhaseSucceeded, v1beta1.WatchPassed, v1beta1.CheckPass, badge{categorySettled, "Promoted"}},
		{v1beta1.PhaseFailed, v1beta1.WatchUndoing, v1beta1.CheckFail, badge{categoryAttention, "Undoing"}},
		{v1beta1.PhaseFailed, v1beta1.WatchUndone, v1beta1.CheckFail, badge{categoryFailed, "Undone"}},
		{v1beta1.PhaseFailed, v1beta1.WatchFailed, v1beta1.CheckFail, badge{categoryAttention, "Failed watch"}},
		// Git has gone back to what production runs.
		{v1beta1.PhaseSucceeded, v1beta1.WatchUndone, v1beta1.CheckFail, badge{categorySettled, "Promoted"}},
	} {
		c := &v1beta1.Canary{Status: v1beta1.CanaryStatus{
			ObservedGeneration: 1, Phase: test.phase, Watch: &v1beta1.Watch{State: test.watch},
			Checks: []v1beta1.CheckStatus{{Result: test.check}},
		}}
		assert.Equal(t, "the badge at "+string(test.watch), badgeOf(c), test.want)
	}
}

func TestTheBadgeOfARunBesideAWatchIsTheRuns(t *testing.T) {
	c := &v1beta1.Canary{Status: v1beta1.CanaryStatus{
		ObservedGeneration: 1, Phase: v1beta1.PhaseWaiting, Watch: &v1beta1.Watch{State: v1beta1.WatchRunning},
		Run: &v1beta1.Run{Steering: v1beta1.Steering{Hold: v1beta1.HoldStart}},
	}}
	assert.Equal(t, "the badge", badgeOf(c), badge{categoryAttention, "Needs approval"})
}
