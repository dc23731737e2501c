package release

import (
	"io/fs"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/artifacts"
	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// crdWithoutOurStatus stands in for Flagger's: it takes any spec, and keeps few fields of the status.
const crdWithoutOurStatus = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: canaries.flagger.app}
spec:
  group: flagger.app
  scope: Namespaced
  names: {kind: Canary, listKind: CanaryList, plural: canaries, singular: canary}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, properties: {phase: {type: string}, lastPromotedSpec: {type: string}}}
`

var canaryResource = v1beta1.SchemeGroupVersion.WithResource("canaries")

// refusal runs a controller that must exit with status 1, and returns its output.
func (c *cluster) refusal(t *testing.T) string {
	t.Helper()
	controller, err := haldane.Launch(c.Sandbox)
	assert.Must(t, err)
	defer controller.Kill()
	if err := controller.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "exit status 1") {
		t.Fatalf("got %v, want the controller to exit with status 1", err)
	}
	return controller.Output()
}

func TestStartsOnlyOnItsOwnCRDsAndBearsCanariesStoredUnderOthers(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{ControlPlaneOnly: true})
	a := newAppOn(t, c)
	canaries := a.dynamic.Resource(canaryResource).Namespace(a.namespace)
	const command = "kubectl apply --server-side --force-conflicts -f artifacts/crds"

	crds := a.dynamic.Resource(schema.GroupVersionResource{
		Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
	})
	assert.Must(t, crds.Delete(t.Context(), "canaries.flagger.app", metav1.DeleteOptions{}))
	assert.Eventually(a.t, waitLimit, func() error {
		_, err := canaries.List(t.Context(), metav1.ListOptions{})
		return assert.ErrorUnless(apierrors.IsNotFound(err), "Canaries are still served: %v", err)
	})
	assert.Contains(t, c.refusal(t), "no CRD for canaries.flagger.app", command)

	a.apply(crdWithoutOurStatus)
	assert.Contains(t, c.refusal(t), "Canary CRD is Flagger's", command)

	fraction := a.storeUnreadable("fraction",
		`analysis: {interval: 1m, threshold: 1, stepWeight: 2.5}, service: {port: 80}`)
	overflow := a.storeUnreadable("overflow",
		`analysis: {interval: 1m, threshold: 1, stepWeight: 2}, service: {port: 80, targetPort: 99999999999}`)
	assert.Contains(t, a.pluginExits(cli.ExitOK, "list"), "fraction", "spec.analysis.stepWeight", "overflow")
	a.pluginExits(cli.ExitOK, "freeze")
	a.pluginExits(cli.ExitOK, "unfreeze")
	a.inspectUnderFlaggersCRD()
	ours, err := fs.ReadFile(artifacts.CRDs, "crds/flagger.app_canaries.yaml")
	assert.Must(t, err)
	a.apply(string(ours))
	c.runController(t)

	// The API server takes no status for the first, so only an Event can tell. The second stops a JSON decoder short.
	fraction.awaitEvent("spec.analysis.stepWeight")
	overflow.awaitEvent("spec.service.targetPort")
	status := overflow.awaitStoredProblem("Unreadable")
	assert.Equal(t, "the earlier status", []string{string(status.Phase), status.LastPromotedSpec},
		[]string{"Succeeded", "abc"})
	a.assertCloned()

	_, err = canaries.Patch(t.Context(), "fraction", types.MergePatchType,
		[]byte(`{"spec": {"analysis": {"stepWeight": 2}}}`), metav1.PatchOptions{})
	assert.Must(t, err)
	fraction.awaitStoredProblem("TargetNotFound")

	a.neighbour("late").assertWaitsOutFlaggersCRD(string(ours))
}

// assertWaitsOutFlaggersCRD puts that CRD back under a running controller, as a sync of Flagger's manifests would.
func (a *app) assertWaitsOutFlaggersCRD(ours string) {
	a.t.Helper()
	a.apply(crdWithoutOurStatus)
	a.awaitObject(canaryKind, "fraction", fieldIs("status.problems", "null"))
	a.applyObject(a.deployment)
	a.applyObject(a.canary)
	a.awaitEvent("Canary CRD has been replaced with Flagger's")
	a.awaitObject(canaryKind, a.name, fieldIs("status", "null"))
	assert.Equal(a.t, "the revisions stored meanwhile", len(a.generated(revisionKind)), 0)
	a.apply(ours)
	a.assertCloned()
}

// storeUnreadable stores a Canary that our types cannot hold, with a status as Flagger leaves it.
func (a *app) storeUnreadable(name, fields string) *app {
	a.t.Helper()
	b := *a
	b.name = name
	a.apply(`{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: ` + name + `},
		spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: ` + name + `}, ` + fields + `}}`)
	_, err := a.dynamic.Resource(canaryResource).Namespace(a.namespace).Patch(a.t.Context(), name, types.MergePatchType,
		[]byte(`{"status": {"phase": "Succeeded", "lastPromotedSpec": "abc"}}`), metav1.PatchOptions{}, "status")
	assert.Must(a.t, err)
	return &b
}

// awaitStoredProblem reads only the status, so it works whatever the spec holds.
func (a *app) awaitStoredProblem(reason string) (status v1beta1.CanaryStatus) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		u, err := a.dynamic.Resource(canaryResource).Namespace(a.namespace).Get(a.t.Context(), a.name,
			metav1.GetOptions{})
		assert.Must(a.t, err)
		assert.Must(a.t, fields.Decode(u, &status, "status"))
		return assert.ErrorUnless(len(status.Problems) > 0 && status.Problems[0].Reason == reason,
			"Canary %s has the problems %v, want %s", a.name, status.Problems, reason)
	})
	return status
}

// assertCloned applies the app, and waits for its primary. That needs no pods.
func (a *app) assertCloned() {
	a.t.Helper()
	a.applyObject(a.deployment)
	a.applyObject(a.canary)
	a.awaitDeployment(a.name+"-primary", func(d *appsv1.Deployment) error {
		return assert.ErrorUnless(*d.Spec.Replicas == 2, "the primary wants %d pods, and the target 2",
			*d.Spec.Replicas)
	})
}

func TestAStandbyWaitsForTheLeaderToStop(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{ControlPlaneOnly: true})
	a := newAppOn(t, c)
	holder := func() string {
		lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), "flagger-leader-election",
			metav1.GetOptions{})
		assert.Must(t, err)
		return *lease.Spec.HolderIdentity
	}
	leader := c.runController(t, "-enable-leader-election")
	a.assertCloned()
	first := holder()

	hooks := a.receiveHooks()
	standby := c.runController(t, "-enable-leader-election", "-event-webhook", hooks.url+"/event",
		"-kstatus-conditions")
	a.neighbour("second").assertCloned()
	if page := a.awaitSeries(standby, "flagger_info"); strings.Contains(page, "flagger_canary_") ||
		strings.Contains(standby.Output(), "Leading") {
		t.Errorf("the standby is at work:\n%s\n%s", standby.Output(), page)
	}

	assert.Must(t, leader.Stop())
	if holder() == first {
		t.Error("the leader kept its Lease, so the standby has to wait for it to expire")
	}
	a.neighbour("third").assertCloned()
	a.awaitSeries(standby, `flagger_canary_total{namespace="NAMESPACE"} 3`)

	// Its own flags now apply.
	a.awaitStatus("the kstatus conditions", func(s v1beta1.CanaryStatus) bool { return len(s.Conditions) == 3 })
	lost := a.neighbour("lost")
	lost.applyObject(lost.canary)
	assert.Equal(t, "the Canary that the global receiver is told of", hooks.awaitAnnouncement("/lost not found").Name,
		"lost")
}
