package release

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// assertPrimaryNeverRestarted fails the test if the primary has had a second template.
func (a *app) assertPrimaryNeverRestarted() {
	a.t.Helper()
	a.awaitPrimary("1", 2)
	sets, err := a.Client.AppsV1().ReplicaSets(a.namespace).List(a.t.Context(),
		metav1.ListOptions{LabelSelector: "app=" + a.name + "-primary"})
	assert.Must(a.t, err)
	if len(sets.Items) != 1 {
		a.t.Errorf("the primary has %d ReplicaSets", len(sets.Items))
	}
}

func TestTenRevisionsAreKeptWithTheirConfigAndThePromotedOneAmongThem(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.ConfirmRolloutHook)
	a.readSettings()
	a.install(settingsWithMessage("1"))
	for n := 2; n <= 12; n++ {
		tag := strconv.Itoa(n)
		a.setSuspended(true) // so that the two changes are one revision
		a.apply(settingsWithMessage(tag))
		a.push(tag)
		a.setSuspended(false)
		a.awaitStatus("a run of version "+tag,
			func(s v1beta1.CanaryStatus) bool { return s.Run != nil && s.Run.Images[0] == "app:"+tag })
	}
	assert.Eventually(a.t, waitLimit, func() error {
		var messages []string
		for _, config := range a.generated(configMapKind) {
			message, _, _ := unstructured.NestedString(config.Object, "data", "MESSAGE")
			messages = append(messages, message)
		}
		revisions := len(a.generated(revisionKind))
		return assert.ErrorUnless(revisions == 10 && slices.Contains(messages, "1") &&
			slices.Contains(messages, "12") && !slices.Contains(messages, "2"),
			"there are %d revisions, and copies of %q", revisions, messages)
	})
}

func TestALostRevisionIsRecoveredFromThePrimary(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.RolloutHook)
	a.readSettings()
	a.install(settingsWithMessage("first"))
	stored := &a.generated(revisionKind)[0]
	lose := func() {
		t.Helper()
		a.deleteObject(revisionKind, stored.GetName())
		stored = a.awaitObject(revisionKind, stored.GetName(), uidIsNot(stored.GetUID()))
	}
	lose()

	// Now the target no longer has the promoted template.
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	lose()
	a.assertPrimaryNeverRestarted()

	old := a.awaitPrimary("1", 2)
	a.deleteObject(deploymentKind, "web-primary")
	a.awaitObject(deploymentKind, "web-primary", uidIsNot(old.UID))
	a.awaitObject(configMapKind, a.settingsCopy(), fieldIs("data.MESSAGE", "first"))

	a.push("1")
	a.awaitStatus("a return to the promoted revision",
		func(s v1beta1.CanaryStatus) bool { return s.Run != nil || s.LastAppliedSpec == s.PromotedRevision })
	a.assertRunCount(1)
}

func TestACanaryThatLostItsStatusRecoversWhatWasPromotedAndRejected(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.RolloutHook)
	a.install(a.useScaledObject("minReplicaCount: 2"))
	a.awaitParked()
	promoted := a.status().PromotedRevision
	loseStatus := func() {
		t.Helper()
		_, err := a.objects(canaryKind).Patch(t.Context(), "web", types.JSONPatchType,
			[]byte(`[{"op": "remove", "path": "/status"}]`), metav1.PatchOptions{}, "status")
		assert.Must(t, err)
	}
	loseStatus()
	a.awaitEvent("which runs revision " + promoted)
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.assertRunCount(0)

	a.push("2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitParked()
	a.awaitRecord(`"rejected"`)
	loseStatus()
	a.awaitStatus("the old verdict",
		func(s v1beta1.CanaryStatus) bool { return strings.Contains(s.Message, "it had been rejected") })
	a.push("3")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	if got := a.status().PromotedRevision; got != promoted {
		t.Errorf("the promoted revision is %s, want %s", got, promoted)
	}
	a.assertPrimaryNeverRestarted()
}

func TestANewServerDefaultIsNoRelease(t *testing.T) {
	a := newFastApp(t)
	a.install()

	// Store the revision as a server that had no dnsPolicy would have.
	a.setSuspended(true)
	stored := &a.generated(revisionKind)[0]
	a.deleteObject(revisionKind, stored.GetName())
	for _, template := range []string{"source", "primary"} {
		unstructured.RemoveNestedField(stored.Object, "data", template, "spec", "dnsPolicy")
	}
	stored.SetResourceVersion("")
	_, err := a.objects(revisionKind).Create(t.Context(), stored, metav1.CreateOptions{})
	assert.Must(t, err)
	a.setSuspended(false)

	a.awaitObject(revisionKind, stored.GetName(), func(u *unstructured.Unstructured) error {
		return assert.ErrorUnless(u.GetAnnotations()["haldane.dev/defaulted-template"] != "",
			"the revision is not known by its defaulted template")
	})
	a.assertPrimaryNeverRestarted()
	a.push("2")
	if run := a.awaitRun(1, v1beta1.OutcomePromoted); run.Images[0] != "app:2" {
		t.Errorf("the first run was of %v", run.Images)
	}
}
