package release

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

// helmWaits runs a Helm command with --wait, in the app's namespace.
func (a *app) helmWaits(args ...string) error {
	_, err := haldane.Helm(a.t.Context(), a.Sandbox,
		slices.Concat(args, []string{"--wait", "--timeout", waitLimit.String(), "--namespace", a.namespace})...)
	return err
}

// assertOutcomes checks, with no wait, that just these runs have ended and that none is under way.
func (a *app) assertOutcomes(want ...v1beta1.Outcome) {
	a.t.Helper()
	status := a.status()
	var got []v1beta1.Outcome
	for _, run := range status.History {
		got = append(got, run.Outcome)
	}
	assert.Equal(a.t, "the outcomes", got, want)
	assert.Equal(a.t, "the run under way", status.Run, nil)
}

func TestHelmWaitsForTheVerdictOnItsOwnUpgrade(t *testing.T) {
	const promoted, rolledBack = v1beta1.OutcomePromoted, v1beta1.OutcomeRolledBack
	a := newApp(t)
	healthy := a.addSwitch(v1beta1.RolloutHook)
	chart, err := haldane.Source("test/integration/release/testdata/app-chart")
	assert.Must(t, err)
	upgrade := func(values string) error {
		return a.helmWaits("upgrade", "--install", "web", chart, "--set", "check="+a.analysis().Webhooks[0].URL,
			"--set-string", values)
	}
	assert.Must(t, upgrade("tag=1"))
	a.awaitPhase(v1beta1.PhaseInitialized)

	healthy.Store(true)
	assert.Must(t, upgrade("tag=2"))
	a.assertOutcomes(promoted)
	assert.Must(t, upgrade("tag=2"))
	a.assertOutcomes(promoted)

	// A change to config alone leaves the last phase standing for longest.
	healthy.Store(false)
	assert.ErrorContains(t, upgrade("tag=2,message=bad"), "was rolled back")
	a.assertOutcomes(promoted, rolledBack)
	assert.Must(t, a.helmWaits("rollback", "web", "3"))
	a.assertOutcomes(promoted, rolledBack)

	assert.ErrorContains(t, upgrade("tag=3"), "was rolled back")
	healthy.Store(true)
	assert.Must(t, upgrade("tag=3,message=mended"))
	a.assertOutcomes(promoted, rolledBack, rolledBack, promoted)

	// Helm takes back the ConfigMap and the image in two writes, which together are in the rollback window.
	healthy.Store(false)
	assert.Must(t, a.helmWaits("rollback", "web", "3"))
	a.assertOutcomes(promoted, rolledBack, rolledBack, promoted, v1beta1.OutcomeSkippedAnalysis)
	a.awaitPrimary("2", 1)
}

func TestOurPauseHoldsUpNoWaitOnTheTarget(t *testing.T) {
	a := newFastApp(t)
	manifest := func(tag string, deadline int) string {
		return workloadManifest("Deployment", tag, fmt.Sprint("progressDeadlineSeconds: ", deadline), "")
	}
	promote := a.addSwitch(v1beta1.ConfirmPromotionHook)
	serverSide.first(a, manifest("1", 300))
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	versions := a.recordVersions(deploymentKind)

	serverSide.deploy(a, manifest("2", 300))
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	// kstatus asks for that condition, which Kubernetes replaces when it pauses a Deployment that has a deadline.
	a.awaitObject(deploymentKind, "web", fieldIs("spec.paused", "true"),
		conditionIs("Progressing", "True", "NewReplicaSetAvailable"), conditionIs("Available", "True", ""))
	serverSide.assertChangesNothing(a, deploymentKind, manifest("2", 300))
	a.assertAlways(versions, "web", func(u *unstructured.Unstructured) error {
		return assert.ErrorUnless(conditionIs("Progressing", "Unknown", "")(u) != nil, "it has %v", u.Object["status"])
	})

	serverSide.deploy(a, manifest("2", 400))
	a.awaitObject(deploymentKind, "web-primary", fieldIs("spec.progressDeadlineSeconds", "400"))
	promote.Store(true)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitObject(deploymentKind, "web", fieldIs("spec.paused", "null"), fieldIs("spec.progressDeadlineSeconds", "400"))
	serverSide.deploy(a, manifest("2", 500))
	a.awaitObject(deploymentKind, "web-primary", fieldIs("spec.progressDeadlineSeconds", "500"))
}
