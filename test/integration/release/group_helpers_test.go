package release

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var canaryGroupKind = objectKind(v1alpha1.SchemeGroupVersion.WithResource("canarygroups"))

// appGroup is a CanaryGroup in an app's namespace, with every version that it has had.
type appGroup struct {
	app  *app
	name string
	log  *versionLog
}

// watchGroup comes before the group is applied.
func (a *app) watchGroup(name string) *appGroup {
	g := &appGroup{app: a, name: name, log: a.recordVersions(canaryGroupKind)}
	a.t.Cleanup(func() {
		if a.t.Failed() {
			a.t.Logf("CanaryGroup %s/%s:\n%s", a.namespace, name, g.story())
		}
	})
	return g
}

func (g *appGroup) story() string {
	var lines []string
	for _, v := range g.log.of(g.name) {
		s := decodeAs[v1alpha1.CanaryGroup](g.app, v).Status
		lines = append(lines, fmt.Sprintf("%s [%s] %s %v", s.Phase, memberStates(s), s.Message, s.Problems))
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func decodeAs[T any](a *app, v objectVersion) *T {
	a.t.Helper()
	object := new(T)
	assert.Must(a.t, runtime.DefaultUnstructuredConverter.FromUnstructured(v.Object, object))
	return object
}

// applyGroup takes each stage as names with commas between them.
func (a *app) applyGroup(name string, stages ...string) *appGroup {
	a.t.Helper()
	g := a.watchGroup(name)
	a.apply(fmt.Sprintf(`{apiVersion: haldane.dev/v1alpha1, kind: CanaryGroup, metadata: {name: %s},
		spec: {stages: [{canaries: [%s]}]}}`, name, strings.Join(stages, "]}, {canaries: [")))
	return g
}

// await returns the group once ok holds for its latest version, and that has a status for its spec.
func (g *appGroup) await(what string, ok func(v1alpha1.CanaryGroupStatus) bool) (found *v1alpha1.CanaryGroup) {
	g.app.t.Helper()
	assert.Eventually(g.app.t, waitLimit, func() error {
		versions := g.log.of(g.name)
		if len(versions) == 0 {
			return fmt.Errorf("waiting for %s: there is no group", what)
		}
		found = decodeAs[v1alpha1.CanaryGroup](g.app, versions[len(versions)-1])
		return assert.ErrorUnless(found.Status.ObservedGeneration == found.Generation && ok(found.Status),
			"waiting for %s: the group is %s: %s", what, found.Status.Phase, found.Status.Message)
	})
	return found
}

// awaitReady waits until the group has all of its members, and no release.
func (g *appGroup) awaitReady() *v1alpha1.CanaryGroup {
	g.app.t.Helper()
	return g.await("Ready", func(s v1alpha1.CanaryGroupStatus) bool {
		return meta.IsStatusConditionTrue(s.Conditions, "Ready") && len(s.Problems) == 0
	})
}

// awaitStates takes the members' states in the order of the spec, with spaces between them.
func (g *appGroup) awaitStates(want string) {
	g.app.t.Helper()
	g.await(want, func(s v1alpha1.CanaryGroupStatus) bool { return memberStates(s) == want })
}

func memberStates(s v1alpha1.CanaryGroupStatus) string {
	var states []string
	for _, m := range s.Members {
		states = append(states, string(m.State))
	}
	return strings.Join(states, " ")
}

func (g *appGroup) awaitProblemWith(texts ...string) {
	g.app.t.Helper()
	g.await(fmt.Sprintf("a problem with %q", texts), func(s v1alpha1.CanaryGroupStatus) bool {
		return slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return containsAll(p.Message, texts...) })
	})
}

// awaitRelease waits for the end of a release, counted from 1, and fails the test unless it has the outcome.
func (g *appGroup) awaitRelease(id int64, outcome v1alpha1.Outcome) *v1alpha1.CanaryGroup {
	g.app.t.Helper()
	found := g.await(fmt.Sprint("the end of release ", id),
		func(s v1alpha1.CanaryGroupStatus) bool { return len(s.History) >= int(id) })
	if got := found.Status.History[id-1]; got.ID != id || got.Outcome != outcome {
		g.app.t.Fatalf("release %d ended as %s (%s), want %d as %s", got.ID, got.Outcome, got.Reason, id, outcome)
	}
	return found
}

// sync has the pushes that a function makes be one release, however slow the machine is: the settle time ends only
// when the group has seen so many members change.
func (g *appGroup) sync(changed int, push func()) {
	g.app.t.Helper()
	g.app.patchObject(canaryGroupKind, g.name, "spec: {settleTime: 1h}")
	generation := g.app.awaitObject(canaryGroupKind, g.name).GetGeneration()
	g.await("the new spec", func(s v1alpha1.CanaryGroupStatus) bool { return s.ObservedGeneration == generation })
	push()
	g.await("every change", func(s v1alpha1.CanaryGroupStatus) bool {
		return s.Release.Active() && strings.Count(memberStates(s), string(v1alpha1.MemberWaiting)) == changed
	})
	g.app.patchObject(canaryGroupKind, g.name, "spec: {settleTime: 100ms}")
}
