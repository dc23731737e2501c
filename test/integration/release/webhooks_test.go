package release

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestEveryTypeOfWebhook(t *testing.T) {
	a := newApp(t).skipDrain()
	sequential := []v1beta1.HookType{
		v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.ConfirmTrafficIncreaseHook,
		v1beta1.RolloutHook, v1beta1.ConfirmPromotionHook, v1beta1.PostRolloutHook,
	}
	hooks := a.receiveHooks(append(sequential, v1beta1.RollbackHook, v1beta1.EventHook)...)
	began := time.Now()
	a.install()

	a.push("2")
	revision := a.awaitRun(1, v1beta1.OutcomePromoted).Revision
	hooks.awaitCalls(v1beta1.PostRolloutHook, 1)
	var order []string
	for _, call := range hooks.calls(sequential...) {
		order = append(order, fmt.Sprint(call.Type, " ", call.Phase))
	}
	assert.Equal(t, "the calls", order, []string{
		"confirm-rollout Initialized", "pre-rollout Progressing",
		"confirm-traffic-increase Progressing", "rollout Progressing",
		"confirm-traffic-increase Progressing", "rollout Progressing",
		"confirm-traffic-increase Progressing", "confirm-promotion Progressing", "post-rollout Succeeded",
	})
	for _, call := range hooks.calls(append(sequential, v1beta1.RollbackHook)...) {
		assert.Equal(t, "the payload", call, hookCall{
			Type: call.Type, Phase: call.Phase, Name: "web", Namespace: a.namespace, Checksum: revision,
			Metadata: map[string]string{"hook": string(call.Type)},
		})
	}
	assert.Equal(t, "the phase of the first event", hooks.awaitAnnouncement("Initialization done!").Phase,
		v1beta1.PhaseInitialized)
	done := hooks.awaitAnnouncement("Promotion completed! Scaling down web." + a.namespace)
	assert.Equal(t, "the last event",
		[]string{string(done.Phase), done.Checksum, done.Metadata["eventType"], done.Metadata["hook"]},
		[]string{"Succeeded", revision, "Normal", "event"})
	if ms, err := strconv.ParseInt(done.Metadata["timestamp"], 10, 64); err != nil || ms < began.UnixMilli() ||
		ms > time.Now().UnixMilli() {
		t.Errorf("the timestamp is %q, want Unix milliseconds within the test", done.Metadata["timestamp"])
	}

	// A closed gate holds the next revision, until the rollback hook fails it.
	hooks.refuse(v1beta1.ConfirmRolloutHook)
	a.push("3")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.awaitEvent("advancement waiting for approval confirm-rollout")
	hooks.approve(v1beta1.RollbackHook)
	assert.Contains(t, a.awaitRun(2, v1beta1.OutcomeRolledBack).Reason, "manual webhook invoked")
	assert.Equal(t, "the phase that post-rollout is told", hooks.awaitCalls(v1beta1.PostRolloutHook, 2)[1].Phase,
		v1beta1.PhaseFailed)
	assert.Equal(t, "the type of the event", hooks.awaitAnnouncement("Canary failed!").Metadata["eventType"], "Warning")

	// The reply of a failing hook reaches the user.
	hooks.refuse(v1beta1.RollbackHook)
	hooks.refuse(v1beta1.PreRolloutHook)
	hooks.approve(v1beta1.ConfirmRolloutHook)
	a.push("4")
	assert.Contains(t, a.awaitRun(3, v1beta1.OutcomeRolledBack).Reason, "pre-rollout check pre-rollout failed not now")
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 25, 50, 0})
	a.awaitStatus("an empty outbox", func(s v1beta1.CanaryStatus) bool { return len(s.Outbox) == 0 })
}
