package release

import (
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAnEditThatBreaksTheCanaryStillTakesTrafficBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reason string
		halts  bool
		edit   func(*v1beta1.CanarySpec)
	}{
		"a route that Haldane refuses": {
			"NoRoute", false, func(s *v1beta1.CanarySpec) { s.Service.GatewayRefs = nil },
		},
		"a route that the API server refuses": {
			"NoRoute", false, func(s *v1beta1.CanarySpec) { s.Service.Hosts = []string{"no_such_host"} },
		},
		"an unsupported provider": {
			"Unsupported", true, func(s *v1beta1.CanarySpec) { s.Provider = "appmesh" },
		},
		"another target": {
			"TargetChanged", true, func(s *v1beta1.CanarySpec) { s.TargetRef.Name = "other" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t).skipDrain()
			a.useGateway()
			hooks := a.receiveHooks(v1beta1.ConfirmPromotionHook)
			a.install()
			a.holdAtTopWeight(hooks)
			a.awaitRouted(50)

			sound := a.canary.DeepCopy()
			c.edit(&a.canary.Spec)
			a.applyObject(a.canary)
			a.awaitRun(1, v1beta1.OutcomeWithdrawn)
			a.awaitProblem(c.reason)
			a.canary.Spec.Provider = sound.Spec.Provider // it says which kind of route to read
			a.awaitRouted(0)
			if !c.halts {
				a.awaitParked()
			}

			hooks.approve(v1beta1.ConfirmPromotionHook)
			a.applyObject(sound)
			a.awaitRun(2, v1beta1.OutcomePromoted)
			assert.Equal(t, "the problems", a.status().Problems, nil)
		})
	}
}

func TestProductionIsStillCaredForWhenTheTargetIsDeletedInMidRun(t *testing.T) {
	a := newApp(t).skipDrain()
	hooks := a.receiveHooks(v1beta1.ConfirmPromotionHook)
	a.install(a.useHPA(1, 10))
	a.holdAtTopWeight(hooks)
	a.awaitObject(hpaKind, "web-primary", fieldIs("spec.minReplicas", "2"))
	before := a.awaitPrimary("1", 2)

	a.deleteObject(deploymentKind, "web")
	a.awaitRun(1, v1beta1.OutcomeWithdrawn)
	a.awaitRouted(0)
	a.awaitObject(hpaKind, "web-primary", fieldIs("spec.minReplicas", "1"))
	assert.Equal(t, "the primary's spec", a.awaitPrimary("1", 2).Spec, before.Spec)

	a.patchObject(deploymentKind, "web-primary", "spec: {template: {spec: {containers: [{name: "+a.container().Name+
		", image: stray}]}}}")
	a.awaitPrimary("1", 2)

	service := a.awaitObject(serviceKind, "web-primary")
	a.deleteObject(serviceKind, "web-primary")
	a.awaitObject(serviceKind, "web-primary", uidIsNot(service.GetUID()),
		fieldIs("spec.selector", "{app: web-primary}"))
}

func TestAHaltedCanaryThatIsDeletedStillTakesTrafficBack(t *testing.T) {
	a := newApp(t).skipDrain()
	a.canary.Spec.RevertOnDeletion = new(true)
	hooks := a.receiveHooks(v1beta1.ConfirmPromotionHook)
	a.install()
	a.holdAtTopWeight(hooks)
	a.awaitRouted(50)

	a.patchObject(canaryKind, "web", "spec: {suspend: true}") // so that the edit and the deletion are met together
	a.awaitEvent("object is suspended")
	a.patchObject(canaryKind, "web", "spec: {provider: appmesh}")
	a.deleteObject(canaryKind, "web")
	a.awaitPhase(v1beta1.PhaseTerminating)
	a.awaitRouted(0)
}
