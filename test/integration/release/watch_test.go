package release

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

func (a *app) awaitWatch(state v1beta1.WatchState) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus("a watch that is "+string(state),
		func(s v1beta1.CanaryStatus) bool { return s.Watch != nil && s.Watch.State == state })
}

func TestAWatchUndoesARevisionThatFailsOnlyInProduction(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.DrainSeconds, a.analysis().StepWeights = new(int32(3)), []int32{50}
	a.analysis().Watch, a.analysis().RollbackWindow = "1h", &v1beta1.RollbackWindow{Revisions: 2}
	a.checkSuccessRate()
	const requests = `count(last_over_time(http_request_duration_seconds_count{namespace="{{ namespace }}", `
	for name, side := range map[string]string{"follows": `pod=~"{{ pods }}"`, "stays": `app="{{ target }}"`} {
		a.analysis().Metrics = append(a.analysis().Metrics, v1beta1.CanaryMetric{
			Name: name, Query: requests + side + "}[2s]))", ThresholdRange: &v1beta1.ThresholdRange{Min: new(1.0)},
			OnNoData: v1beta1.NoDataHold,
		})
	}
	inbox := a.startPostRecorder()
	a.install(a.alertThrough("chat", "address: '"+inbox.url+"/chat'"))
	assert.Contains(t, a.awaitProblem("NotWatched").Message, "metric stays", "{{ pods }}")
	traffic := a.serve()
	a.Node.Behave(a.namespace, func(pod *corev1.Pod, b *node.Behaviour) {
		if pod.Labels["app"] == "web-primary" && b.Version == "2" {
			b.ErrorRate = 0.5
		}
	})

	a.push("2")
	promoted := a.awaitRun(1, v1beta1.OutcomePromoted).Revision
	for _, check := range a.awaitWatch(v1beta1.WatchUndoing).Checks {
		assert.Equal(t, "the result of "+check.Name, check.Result, map[string]v1beta1.CheckResult{
			"follows": v1beta1.CheckPass, "stays": v1beta1.CheckPending,
			v1beta1.RequestSuccessRateMetric: v1beta1.CheckFail,
		}[check.Name])
	}
	s := a.awaitWatch(v1beta1.WatchUndone)
	assert.Equal(t, "the phase and its revision", []string{string(s.Phase), s.Revision}, []string{"Failed", promoted})
	assert.Contains(t, s.Message, "failed its watch", "reached 2: success rate")
	assert.Equal(t, "the check that failed", s.Checks[0].Result, v1beta1.CheckFail)
	a.awaitPrimary("1", 2)
	a.awaitServing("1")
	assert.Eventually(t, waitLimit, func() error {
		told := func(post string) bool { return strings.Contains(post, "has failed its watch") }
		return assert.ErrorUnless(slices.ContainsFunc(inbox.at("/chat"), told), "no alert tells of the watch")
	})
	a.assertNoneDropped(traffic)
	a.assertRunCount(2)

	// Git is reverted, and then someone merges the same change again.
	a.push("1")
	a.awaitPhase(v1beta1.PhaseSucceeded)
	a.push("2")
	assert.Equal(t, "what lets the run skip its steps", a.awaitHold(3, v1beta1.HoldUndone).Run.Steering.Override, "")
}

func TestAWatchPassesEndsAtAPushOutlastsARotationAndFailsOnRestarts(t *testing.T) {
	a := newFastApp(t)
	a.analysis().Watch = "2s"
	a.readToken()
	a.install(secretWithMessage("1"))
	a.push("2")
	a.awaitWatch(v1beta1.WatchPassed)

	a.analysis().Watch = "1h"
	a.applyObject(a.canary)
	a.push("3")
	a.awaitWatch(v1beta1.WatchRunning)
	a.push("4")
	a.awaitWatch(v1beta1.WatchEnded)

	a.awaitStatus("the primary's pods to be watched", func(s v1beta1.CanaryStatus) bool {
		return s.Watch != nil && s.Watch.Run == 3 && s.Watch.Pods != nil
	})
	a.setKey("MESSAGE", "rotated")
	rotated := a.awaitRun(4, v1beta1.OutcomePromoted).Revision
	a.awaitStatus("the watch to go on",
		func(s v1beta1.CanaryStatus) bool { return s.Watch.Revision == rotated && s.Watch.Pods != nil })
	a.awaitParked()
	a.killForMemory("4", "app", 12) // two of each new pod's may be taken for its start-up
	assert.Contains(t, a.awaitWatch(v1beta1.WatchUndone).Message, "pods keep failing", "OOMKilled")
	a.awaitProduction("3", map[string]string{"MESSAGE": "rotated"})
}

func TestAFailedWatchTakesARotatedSecretToProductionUnlessItsRunIsHeld(t *testing.T) {
	for name, c := range map[string]struct{ steps, want string }{
		"moving": {"{weight: 50, duration: 1h}", "rotated"}, "held": {"{weight: 50, approve: true}", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newFastApp(t)
			a.analysis().Watch = "1h"
			a.readToken()
			a.install(secretWithMessage("1"))
			a.push("2")
			a.awaitStatus("the primary's pods to be watched",
				func(s v1beta1.CanaryStatus) bool { return s.Watch != nil && s.Watch.Pods != nil })
			a.awaitParked()
			a.setSteps(c.steps)
			a.applyObject(a.canary)
			a.setKey("MESSAGE", "rotated")
			a.awaitStatus("the Secret's run to have traffic", func(s v1beta1.CanaryStatus) bool {
				return s.Run != nil && s.RoutedWeight == 50 && (s.Run.Steering.Hold != "") == (name == "held")
			})
			primary := a.livePods("app=web-primary")
			for i := range 12 {
				assert.Must(t, a.Node.Restart(a.namespace, primary[i%len(primary)].Name, "app", "OOMKilled", 137))
			}
			a.awaitWatch(v1beta1.WatchUndone)
			if name == "held" {
				a.awaitMessageWith("promote --config-only")
			}
			a.awaitProduction("1", map[string]string{"MESSAGE": c.want})
			a.assertRunCount(3)
		})
	}
}

func TestARevertInTheRollbackWindowPassesAFreezeAndAWindow(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.DrainSeconds, a.analysis().StepWeights = new(int32(3)), []int32{50}
	a.analysis().RollbackWindow = &v1beta1.RollbackWindow{Revisions: 1}
	a.readToken()
	a.install(secretWithMessage("1"))
	traffic := a.serve()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.setKey("MESSAGE", "rotated") // so the revert is no revision that is stored
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.pluginExits(cli.ExitOK, "freeze")
	a.setWindow(6 * time.Hour)
	a.addSwitch(v1beta1.ConfirmRolloutHook)
	a.applyObject(a.canary)

	a.push("1")
	assert.Equal(t, "what decided the run", a.awaitRun(3, v1beta1.OutcomeSkippedAnalysis).Command,
		v1beta1.ByRollbackWindow)
	a.awaitProduction("1", map[string]string{"MESSAGE": "rotated"})
	a.assertNoneDropped(traffic)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 50, 0, 50, 0})

	a.push("2")
	a.awaitHold(4, v1beta1.HoldFreeze)
}

func TestAStatefulSetHasStepsAWatchAndARollbackWindow(t *testing.T) {
	a := newApp(t).stateful("replicas: 4, podManagementPolicy: Parallel")
	a.setSteps("{weight: 50}, {weight: 25}")
	a.analysis().Watch, a.analysis().RollbackWindow = "1h", &v1beta1.RollbackWindow{Revisions: 1}
	a.push("1")
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitProblem("Unsupported").Message, "spec.analysis.steps[1].weight")
	a.setSteps("{weight: 25, approve: true}")
	a.install()
	assert.Contains(t, a.awaitProblem("NotWatched").Message, "cannot be undone")

	a.push("2")
	a.awaitApprovalOf(1)
	a.awaitTags("1 1 1 2")
	a.pluginExits(cli.ExitOK, "approve", "web")
	a.awaitStatus("the pods to be watched",
		func(s v1beta1.CanaryStatus) bool { return s.Watch != nil && s.Watch.Pods != nil })
	a.killForMemory("2", "app", 12)
	s := a.awaitWatch(v1beta1.WatchFailed)
	assert.Equal(t, "the phase", s.Phase, v1beta1.PhaseFailed)
	assert.Contains(t, s.Message, "still in production", "put the earlier template back")

	a.push("1")
	assert.Equal(t, "what decided the run", a.awaitRun(2, v1beta1.OutcomeSkippedAnalysis).Command,
		v1beta1.ByRollbackWindow)
	a.awaitTags("1 1 1 1")
	a.awaitPhase(v1beta1.PhaseSucceeded)
}
