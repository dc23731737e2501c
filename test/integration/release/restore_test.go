package release

import (
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// restoreGap is how long a restore takes from one part to the next, in which the controller sees the half.
const restoreGap = 300 * time.Millisecond

// backup holds an app's objects as a backup tool does: with no status, id or owner. The keys name its parts.
type backup map[string][]backedUp

type backedUp struct {
	kind objectKind
	*unstructured.Unstructured
}

func (a *app) backUp() backup {
	a.t.Helper()
	b := backup{}
	for part, kind := range map[string]objectKind{
		"canary": canaryKind, "revisions": revisionKind, "target": deploymentKind, "services": serviceKind,
		"config":  configMapKind,
		"secrets": secretKind, "scalers": scaledObjectKind,
	} {
		list, err := a.objects(kind).List(a.t.Context(), metav1.ListOptions{})
		assert.Must(a.t, err)
		for _, u := range list.Items {
			kept := &unstructured.Unstructured{Object: u.DeepCopy().Object}
			delete(kept.Object, "status")
			delete(kept.Object, "metadata")
			kept.SetName(u.GetName())
			kept.SetLabels(u.GetLabels())
			kept.SetAnnotations(u.GetAnnotations())
			unstructured.RemoveNestedField(kept.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(kept.Object, "spec", "clusterIPs")
			switch {
			case u.GetName() == "kube-root-ca.crt":
			case kind == deploymentKind && u.GetName() != a.name:
				b["primary"] = append(b["primary"], backedUp{kind, kept})
			default:
				b[part] = append(b[part], backedUp{kind, kept})
			}
		}
	}
	return b
}

// restore makes the named parts in turn. Like a backup tool, it skips an object whose name is taken, and
// returns those. Of the sides' Services there is nothing to lose.
func (a *app) restore(b backup, order string) (skipped []string) {
	a.t.Helper()
	for part := range strings.FieldsSeq(order) {
		for _, object := range b[part] {
			_, err := a.objects(object.kind).Create(a.t.Context(), object.DeepCopy(),
				metav1.CreateOptions{FieldManager: "restore"})
			if !apierrors.IsAlreadyExists(err) {
				assert.Must(a.t, err)
			} else if object.kind != serviceKind || object.GetName() == a.name {
				skipped = append(skipped, object.kind.Resource+"/"+object.GetName())
			}
		}
		<-time.After(restoreGap)
	}
	return skipped
}

// installFour installs four pods that read config, behind a Service of the user's.
func (a *app) installFour() {
	a.t.Helper()
	a.deployment.Spec.Replicas = new(int32(4))
	a.readSettings()
	a.install(settingsWithMessage("first"), usersTwoPortService)
}

// awaitRecord waits until the target's record has some text. That is the last write of a run.
func (a *app) awaitRecord(text string) {
	a.t.Helper()
	a.awaitObject(deploymentKind, a.name, func(u *unstructured.Unstructured) error {
		return assert.ErrorUnless(strings.Contains(u.GetAnnotations()["haldane.dev/record"], text),
			"the annotations are %v", u.GetAnnotations())
	})
}

func (a *app) backUpOnceRecorded(text string) backup {
	a.t.Helper()
	a.awaitRecord(text)
	return a.backUp()
}

func TestARestoreInAnyOrderBringsBackProductionAndNotWhatWasRejected(t *testing.T) {
	source := newFastApp(t)
	source.addSwitch(v1beta1.PreRolloutHook)
	source.installFour()
	source.rejectBeforeTraffic()
	b := source.backUpOnceRecorded(`"rejected"`)
	for _, order := range []string{
		"config services canary revisions target primary",
		"canary target config services primary revisions",
		"canary primary revisions services config target",
		"target revisions canary primary services config",
		"primary config revisions target canary services",
		"config services canary target revisions", // the backup has no primary
		"config services canary target primary",   // or no revisions
	} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			a := newAppOn(t, source.cluster)
			pods := a.recordVersions(objectKind{Version: "v1", Resource: "pods"})
			assert.Equal(t, "what the restore skipped", a.restore(b, order), nil)
			a.awaitPhase(v1beta1.PhaseFailed)
			a.awaitPrimary("1", 4)
			a.apply(a.ingressRoute("TraefikService"))
			a.awaitServing("1")
			a.awaitBothOwners(configMapKind)
			a.assertRunCount(0)
			pods.mu.Lock()
			defer pods.mu.Unlock()
			bad := slices.ContainsFunc(pods.seen,
				func(pod objectVersion) bool { return runsImage("app:1")(asTemplate(pod)) != nil })
			assert.Equal(t, "whether a pod of another image was made", bad, false)
		})
	}
}

func asTemplate(pod objectVersion) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"template": pod.Object}}}
}

func TestARestoreOfARunStartsItAgainAndKeepsProductionsSize(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"traefik", "replicas"} {
		t.Run(provider, func(t *testing.T) {
			source := newFastApp(t)
			source.canary.Spec.Provider = provider
			approve := source.stayAtHalf()
			source.installFour()
			source.push("2")
			source.awaitPhase(v1beta1.PhaseWaitingPromotion)
			b := source.backUpOnceRecorded(`"replicas":4`)

			a := newAppOn(t, source.cluster)
			a.restore(b, "canary target config revisions primary services")
			status := a.awaitPhase(v1beta1.PhaseWaitingPromotion)
			assert.Equal(t, "the promoted revision", status.PromotedRevision, source.status().PromotedRevision)
			assert.Equal(t, "production's size", status.Capacity.Primary, 4)
			approve()
			a.awaitRun(1, v1beta1.OutcomePromoted)
			a.awaitPrimary("2", 4)
			a.awaitParked()
		})
	}
}

func TestATargetThatIsRestoredAloneWaitsUntilItsRecordIsRemoved(t *testing.T) {
	source := newFastApp(t)
	source.install()
	a := newAppOn(t, source.cluster)
	a.restore(source.backUpOnceRecorded(`"promoted"`), "target canary")
	a.awaitStatus("the way out", func(s v1beta1.CanaryStatus) bool {
		return strings.Contains(s.Message, "remove the annotation haldane.dev/record")
	})
	a.awaitInventory("deployments/web")
	a.patchObject(deploymentKind, "web", "metadata: {annotations: {haldane.dev/record: null}}")
	a.awaitPhase(v1beta1.PhaseInitialized)
}
