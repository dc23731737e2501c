//go:build keda

package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/load"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

func TestAGroupWithAKEDAWorkerGoesInOrderAndComesBackTogether(t *testing.T) {
	t.Parallel()
	s := installGroupExample(t)
	api, worker, web := s.api, s.worker, s.web
	apiTraffic, webTraffic := api.startLoad(), web.startLoad()

	t.Log("A sync changes all three, the last stage first")
	s.sync(3, func() { web.setTag("2"); worker.setTag("2"); api.setTag("2") })
	s.awaitRelease(1, v1alpha1.OutcomePromoted)
	s.awaitProduction("2", "2", "2")
	s.assertReleasedInOrder(0, "2", "2")
	s.awaitAlerts(1)

	t.Log("The next has a bad front end, and the controller is killed in the worker's run and in its undo")
	api.blockPods("worker 3", "worker-primary 2")
	began := s.now()
	s.sync(3, func() { web.setTag("bad"); worker.setTag("3"); api.setTag("3") })
	s.awaitStates("Promoted Progressing Waiting")
	s.killController()
	api.blockPods("worker-primary 2")
	s.awaitStates("Promoted Undoing Failed")
	s.awaitAlerts(2) // one that is in flight at a kill is sent again
	s.killController()
	api.blockPods()
	failed := s.awaitRelease(2, v1alpha1.OutcomeRolledBack)
	assert.Equal(t, "the members", memberStates(failed.Status), "Undone Undone Failed")
	s.awaitProduction("2", "2", "2")
	s.assertReleasedInOrder(began, "3", "bad")
	s.assertUndoneInReverse(began)

	t.Log("A fix to the front end alone releases the whole set")
	began = s.now()
	web.setTag("4")
	s.awaitRelease(3, v1alpha1.OutcomePromoted)
	s.awaitProduction("3", "3", "4")
	s.assertReleasedInOrder(began, "3", "4")
	alerts := s.awaitAlerts(3)
	assert.Contains(t, alerts[1], "shop", "web", "success rate")
	s.assertReadableThroughout()

	fromAPI, fromWeb := api.assertNoneDropped(apiTraffic), web.assertNoneDropped(webTraffic)
	failures := slices.Concat(fromAPI, fromWeb).AppErrors()
	assert.Equal(t, "the versions that failed requests", failures.ByVersion(), map[string]int{"bad": len(failures)})
	// The proxy, too, has finished with the old API before it leads to the new front end.
	assertNeverAtOnce(t, fromWeb, "2", fromAPI, "1")
	t.Logf("of %d requests, the bad version failed %d", len(fromAPI)+len(fromWeb), len(failures))
}

// groupExample is artifacts/examples/group, with a record of what became of its objects.
type groupExample struct {
	*appGroup
	api, worker, web    *app
	deployments, routes *versionLog
	inbox               *postRecorder
}

// installGroupExample changes only the example's times, and gives its members one receiver of alerts.
func installGroupExample(t *testing.T) *groupExample {
	t.Helper()
	c := privateCluster(t, sandbox.Options{KEDA: true, Unprivileged: true, ProxyThrottle: 100 * time.Millisecond})
	assert.Cleanup(t, c.Denials)
	assert.Must(t, haldane.Grant(t.Context(), c.Sandbox))
	assert.Must(t, haldane.GrantGuard(t.Context(), c.Sandbox))
	c.runController(t, haldane.Guard, "-controller-namespace="+sandbox.ControllerNamespace)
	web := newAppIn(t, c, "store")
	s := &groupExample{
		appGroup: web.watchGroup("shop"), api: web.neighbour("api"), worker: web.neighbour("worker"), web: web,
		deployments: web.recordVersions(deploymentKind), routes: web.recordVersions(traefikServiceKind),
		inbox: web.startPostRecorder(),
	}
	assert.Must(t, c.ApplyExample(t.Context(), "group"))
	web.apply(`{apiVersion: flagger.app/v1beta1, kind: AlertProvider, metadata: {name: chat},
		spec: {type: slack, address: "` + s.inbox.url + `/chat"}}`)
	for _, a := range s.members() {
		a.patchObject(canaryKind, a.name, "spec: {drainSeconds: 2, analysis: {interval: 1s}}")
	}
	for _, a := range s.members() {
		a.awaitPhase(v1beta1.PhaseInitialized) // which has an alert of its own
		a.patchObject(canaryKind, a.name, "spec: {analysis: {alerts: [{name: chat, providerRef: {name: chat}}]}}")
	}
	s.awaitReady()
	s.awaitProduction("1", "1", "1")
	return s
}

func (s *groupExample) members() []*app { return []*app{s.api, s.worker, s.web} }

func (s *groupExample) killController() {
	s.app.controller.Kill()
	s.app.runController(s.app.t, haldane.Guard, "-controller-namespace="+sandbox.ControllerNamespace)
}

// setTag does what kubectl set image does.
func (a *app) setTag(tag string) {
	a.t.Helper()
	patch := fmt.Appendf(nil, `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": %q}]}}}}`,
		"example.invalid/"+a.name+":"+tag)
	_, err := a.Client.AppsV1().Deployments(a.namespace).Patch(a.t.Context(), a.name, types.StrategicMergePatchType,
		patch, metav1.PatchOptions{})
	assert.Must(a.t, err)
}

func hasTag(d *appsv1.Deployment, tag string) bool {
	return strings.HasSuffix(d.Spec.Template.Spec.Containers[0].Image, ":"+tag)
}

// runsOnly is true once a Deployment has pods, and all are ready and of one tag.
func runsOnly(d *appsv1.Deployment, tag string) bool {
	s := d.Status
	return hasTag(d, tag) && s.ObservedGeneration == d.Generation && s.Replicas > 0 &&
		s.UpdatedReplicas == s.Replicas && s.AvailableReplicas == s.Replicas
}

// awaitProduction takes a tag for each member. It also waits until KEDA scales only the worker's primary.
func (s *groupExample) awaitProduction(tags ...string) {
	s.app.t.Helper()
	for i, a := range s.members() {
		a.awaitDeployment(a.name+"-primary", func(d *appsv1.Deployment) error {
			return assert.ErrorUnless(runsOnly(d, tags[i]) && d.Status.Replicas == 2, "want 2 of %s: %v", tags[i], d)
		})
		a.awaitParked()
	}
	s.app.awaitObject(scaledObjectKind, "worker", scalerParked)
	s.app.awaitObject(hpaKind, "keda-hpa-worker-primary", fieldIs("spec.maxReplicas", "20"))
}

// now returns a place in the order of writes.
func (s *groupExample) now() int64 {
	versions := s.log.of(s.name)
	return versions[len(versions)-1].order
}

// firstDeployment returns the place of the first write, after another, that left a Deployment in some state.
func (s *groupExample) firstDeployment(after int64, name string, is func(*appsv1.Deployment) bool) int64 {
	s.app.t.Helper()
	return s.app.awaitVersion(s.deployments, name, "has the state", func(v objectVersion) bool {
		return v.order > after && is(decodeAs[appsv1.Deployment](s.app, v))
	}).order
}

func (s *groupExample) rolledOut(after int64, member, tag string) int64 {
	s.app.t.Helper()
	return s.firstDeployment(after, member+"-primary", func(d *appsv1.Deployment) bool { return runsOnly(d, tag) })
}

// routed returns the place of the first write, after another, that gave the front end's canary traffic, or none.
func (s *groupExample) routed(after int64, want bool) int64 {
	s.app.t.Helper()
	return s.app.awaitVersion(s.routes, "web", "has the weight", func(v objectVersion) bool {
		backends := fields.Items(fields.Map(fields.Map(v.Object, "spec"), "weighted"), "services")
		return v.order > after && want == slices.ContainsFunc(backends,
			func(b map[string]any) bool { return b["name"] == "web-canary" && b["weight"] != int64(0) })
	}).order
}

// assertReleasedInOrder reads the workloads and the route, and not what the group says of them. A worker's pod takes
// work as soon as it runs.
func (s *groupExample) assertReleasedInOrder(after int64, tag, webTag string) {
	s.app.t.Helper()
	started := func(name, tag string) int64 {
		return s.firstDeployment(after, name,
			func(d *appsv1.Deployment) bool { return hasTag(d, tag) && *d.Spec.Replicas > 0 })
	}
	s.assertAscending("the API's promotion, the worker's start and promotion, the front end's start and traffic",
		s.rolledOut(after, "api", tag), started("worker", tag), s.rolledOut(after, "worker", tag),
		started("web", webTag), s.routed(after, true))
}

func (s *groupExample) assertUndoneInReverse(after int64) {
	s.app.t.Helper()
	isOld := func(d *appsv1.Deployment) bool { return hasTag(d, "2") }
	api, worker := s.rolledOut(after, "api", "3"), s.rolledOut(after, "worker", "3")
	s.assertAscending("the end of the front end's traffic, the start and end of the worker's undo, and the API's",
		s.routed(s.routed(after, true), false), s.firstDeployment(worker, "worker-primary", isOld),
		s.rolledOut(worker, "worker", "2"), s.firstDeployment(api, "api-primary", isOld))
}

func (s *groupExample) assertAscending(what string, places ...int64) {
	s.app.t.Helper()
	if !slices.IsSorted(places) {
		s.app.t.Errorf("%s came at the writes %v, which is out of order", what, places)
	}
}

// awaitAlerts waits until so many alerts have come and none is on its way, and fails the test if there are more.
func (s *groupExample) awaitAlerts(want int) []string {
	t := s.app.t
	t.Helper()
	assert.Eventually(t, waitLimit, func() error {
		return assert.ErrorUnless(len(s.inbox.at("/chat")) >= want, "the alerts are %q", s.inbox.at("/chat"))
	})
	s.await("no alert to send", func(s v1alpha1.CanaryGroupStatus) bool { return len(s.Alerts) == 0 })
	for _, a := range s.members() {
		a.awaitObject(canaryKind, a.name, fieldIs("status.outbox", "null"))
	}
	alerts := s.inbox.at("/chat")
	if len(alerts) != want {
		t.Fatalf("after %d releases, the alerts are %q", want, alerts)
	}
	return alerts
}

// assertNeverAtOnce fails the test if one version answered a request before another had answered its last.
func assertNeverAtOnce(t *testing.T, later load.Outcomes, laterTag string, earlier load.Outcomes, earlierTag string) {
	t.Helper()
	from := func(tag string) func(load.Outcome) bool {
		return func(o load.Outcome) bool { return o.Version == tag }
	}
	first := slices.MinFunc(later.Where(from(laterTag)), func(a, b load.Outcome) int { return a.Time.Compare(b.Time) })
	if late := earlier.Where(from(earlierTag)).Since(first.Time.Add(first.Duration)); len(late) > 0 {
		t.Errorf("after %s, version %s still answered %v", first, earlierTag, late)
	}
}
