package rollout_test

import (
	"slices"
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// A controller that has just started may end an undo before it can read groups.
func TestAGroupsUndoHasNoAlertWhileGroupsAreUnknown(t *testing.T) {
	for sender, alerts := range map[string]bool{"CanaryGroup shop": false, "ops": true} {
		m := initialized(t)
		c, obs := m.canary.DeepCopy(), m.observe()
		c.Status.Group, obs.Group.Unknown = &v1beta1.Membership{Name: "shop"}, true
		c.Status.Run = &v1beta1.Run{
			ID: 1, Revision: c.Status.PromotedRevision, Step: v1beta1.Step{Name: v1beta1.StepDrain}, Unjudged: true,
			Steering: v1beta1.Steering{Override: v1beta1.VerbUndo, OverriddenBy: sender},
		}
		d := rollout.Decide(c, obs, rollout.Options{AlertReceiver: true}, m.now)
		assert.Equal(t, "whether the undo has ended", d.Ended != nil, true)
		isAlert := func(a v1beta1.Announcement) bool { return a.Hook == v1beta1.AlertAnnouncement }
		assert.Equal(t, "whether one from "+sender+" alerts", slices.ContainsFunc(d.Status.Outbox, isAlert), alerts)
	}
}
