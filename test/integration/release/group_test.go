package release

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// kstatusOf follows the rules by which Flux reads a kind that it does not know.
func kstatusOf(g *v1alpha1.CanaryGroup) string {
	switch conditions := g.Status.Conditions; {
	case g.Status.ObservedGeneration != g.Generation, meta.IsStatusConditionTrue(conditions, "Reconciling"):
		return "InProgress"
	case meta.IsStatusConditionTrue(conditions, "Stalled"):
		return "Failed"
	case meta.FindStatusCondition(conditions, "Ready") != nil && !meta.IsStatusConditionTrue(conditions, "Ready"):
		return "InProgress"
	default:
		return "Current"
	}
}

func (g *appGroup) awaitKStatus(want string) {
	g.app.t.Helper()
	g.app.awaitVersion(g.log, g.name, "reads as "+want,
		func(v objectVersion) bool { return kstatusOf(decodeAs[v1alpha1.CanaryGroup](g.app, v)) == want })
}

// assertReadableThroughout checks every version for what Flux and artifacts/argocd/canarygroup-health.yaml rely on.
func (g *appGroup) assertReadableThroughout() {
	t := g.app.t
	t.Helper()
	for _, v := range g.log.of(g.name) {
		group := decodeAs[v1alpha1.CanaryGroup](g.app, v)
		s, verdict := group.Status, kstatusOf(group)
		holding := slices.DeleteFunc([]string{"Ready", "Reconciling", "Stalled"},
			func(c string) bool { return !meta.IsStatusConditionTrue(s.Conditions, c) })
		if s.ObservedGeneration == group.Generation && (len(holding) != 1 || s.Message == "") ||
			verdict == "Current" && (s.Release.Active() || s.Phase == v1alpha1.PhaseFailed || s.Phase == "") {
			t.Errorf("a group that is %q (%s) has %v, which reads as %s", s.Phase, s.Message, holding, verdict)
		}
	}
}

func TestAGroupTellsFluxOfMistakesAndReleasesAndFreesItsMembersWhenDeleted(t *testing.T) {
	web := newFastApp(t)
	api := web.neighbour("api").makeFast()
	api.analysis().ManualGates = &v1beta1.ManualGates{BeforePromotion: true}
	web.install()
	pushBoth := func(tag string) func() { return func() { web.push(tag); api.push(tag) } }
	awaitsApproval := func(s v1alpha1.CanaryGroupStatus) bool {
		return s.Release.Active() && s.Release.Hold == v1alpha1.HoldApproval
	}

	shop := web.applyGroup("shop", "api", "web")
	web.awaitObject(canaryKind, "web", fieldIs("status.group.name", "shop"))
	rival := web.applyGroup("a-rival", "web") // by its name alone, this would come first
	shop.awaitProblemWith("api does not exist", "create it")
	rival.awaitProblemWith("web is already in CanaryGroup shop", "take it out")
	shop.awaitKStatus("Failed")
	rival.awaitKStatus("Failed")
	web.deleteObject(canaryGroupKind, rival.name)
	api.install()
	assert.Equal(t, "with all members", kstatusOf(shop.awaitReady()), "Current")

	shop.sync(2, pushBoth("2"))
	assert.Equal(t, "at a gate", kstatusOf(shop.await("the gate", awaitsApproval)), "InProgress")
	api.pluginExits(cli.ExitOK, "abort", "api")
	assert.Equal(t, "after a failure", kstatusOf(shop.awaitRelease(1, v1alpha1.OutcomeRolledBack)), "Failed")

	shop.sync(2, pushBoth("3"))
	shop.await("the gate", awaitsApproval)
	web.awaitStatus("its turn", func(s v1beta1.CanaryStatus) bool {
		return s.Phase == v1beta1.PhaseWaiting && s.Run != nil && s.Run.Steering.Hold == v1beta1.HoldGroup
	})
	assert.Equal(t, "the pods of the member that waits", len(web.livePods("app=web")), 0)
	shop.assertReadableThroughout()

	web.deleteObject(canaryGroupKind, shop.name)
	web.awaitPrimary("3", 2)
	assert.Equal(t, "the freed member's group", web.liveCanary().Status.Group, nil)
	assert.Equal(t, "the member at its own gate", api.liveCanary().Status.Phase, v1beta1.PhaseWaitingPromotion)
}
