package release

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/artifacts"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var (
	podless = sandbox.Options{Fleet: true, Podless: true}
	// A limit on the client's rate would merge status writes, and so hide them from the count.
	noRateLimit = []string{"-kubeconfig-qps=5000", "-kubeconfig-burst=5000"}
)

// The controller starts before the CRD is there, so all that follows shows that it notices the installation.
func TestAGroupCostsNothingAtRestAndTheSameForEachMemberInARelease(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, podless)
	alone := newAppOn(t, c).makeFast()
	install := alone.removeGroupCRD()
	c.runController(t, noRateLimit...)
	alone.install()
	alone.push("2")
	alone.awaitRun(1, v1beta1.OutcomePromoted)
	install()

	small, large := newFleet(t, c, 2, 2), newFleet(t, c, 2, 25)
	each, eachOfMany := small.perMember(small.release(time.Second)), large.perMember(large.release(quietPeriod))
	t.Logf("requests for each member: %.1f in a group of 4, and %.1f in one of 50", each, eachOfMany)
	// If each member cost a request for each of the others, that would add 46.
	if each == 0 || eachOfMany > 1.5*each {
		t.Error("the requests do not grow linearly")
	}
}

// BenchmarkGroup gives the figures of docs/performance.md. Run it with -benchtime 1x, and -v to sort the requests.
func BenchmarkGroup(b *testing.B) {
	c := privateCluster(b, podless)
	c.runController(b, noRateLimit...)
	for _, shape := range [][2]int{{1, 4}, {1, 50}, {4, 1}, {50, 1}} {
		b.Run(fmt.Sprintf("%dStagesOf%d", shape[0], shape[1]), func(b *testing.B) {
			f := newFleet(b, c, shape[0], shape[1])
			requests, counts := f.release(quietPeriod), map[string]int{}
			for _, r := range requests {
				counts[fmt.Sprint(r.Verb, " ", r.Resource, " ", r.Subresource, " ", r.Code)]++
			}
			for _, key := range slices.Sorted(maps.Keys(counts)) {
				if testing.Verbose() {
					b.Log(counts[key], key)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(requests)), "requests")
			b.ReportMetric(f.perMember(requests), "requests/member")
			b.ReportMetric(float64(counts["update canarygroups status 200"]), "of-which-group")
		})
	}
	b.Run("Rest", func(b *testing.B) {
		a, rested := newAppOn(b, c), time.Now()
		<-time.After(time.Minute)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(len(a.requestsSince(rested))), "requests/min")
	})
}

// removeGroupCRD returns the function that installs it again.
func (a *app) removeGroupCRD() (install func()) {
	a.t.Helper()
	awaitServed := func(want bool) {
		assert.Eventually(a.t, waitLimit, func() error {
			_, err := a.objects(canaryGroupKind).List(a.t.Context(), metav1.ListOptions{})
			return assert.ErrorUnless(want && err == nil || !want && apierrors.IsNotFound(err), "a list gave %v", err)
		})
	}
	crds := a.dynamic.Resource(schema.GroupVersionResource{
		Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
	})
	assert.Must(a.t, crds.Delete(a.t.Context(), "canarygroups.haldane.dev", metav1.DeleteOptions{}))
	awaitServed(false)
	return func() {
		text, err := fs.ReadFile(artifacts.CRDs, "crds/haldane.dev_canarygroups.yaml")
		assert.Must(a.t, err)
		a.apply(string(text))
		awaitServed(true)
	}
}

// fleet is a group of like members, in a namespace of its own.
type fleet struct {
	*appGroup
	members []*app
}

func newFleet(t testing.TB, c *cluster, stages, width int) fleet {
	t.Helper()
	a, f := newAppOn(t, c), fleet{}
	var names []string
	for i := range stages * width {
		member := a.neighbour(fmt.Sprint("app-", i)).makeFast()
		member.applyObject(member.deployment)
		member.applyObject(member.canary)
		f.members, names = append(f.members, member), append(names, member.name)
	}
	var spec []string
	for stage := range slices.Chunk(names, width) {
		spec = append(spec, strings.Join(stage, ", "))
	}
	f.appGroup = a.applyGroup("fleet", spec...)
	f.awaitReady()
	return f
}

// release changes every member, and returns the controller's requests from then until it has been quiet for a time.
func (f fleet) release(quiet time.Duration) []sandbox.Request {
	f.app.t.Helper()
	f.app.awaitQuiet(time.Second)
	began := time.Now()
	f.sync(len(f.members), func() {
		for _, member := range f.members {
			member.push("2")
		}
	})
	for _, stage := range f.await("the spec", func(v1alpha1.CanaryGroupStatus) bool { return true }).Spec.Stages {
		// Each stage has the whole of a wait's limit.
		f.await("the promotion of "+stage.Canaries[0], func(s v1alpha1.CanaryGroupStatus) bool {
			return slices.ContainsFunc(s.Members,
				func(m v1alpha1.Member) bool { return m.Name == stage.Canaries[0] && m.InProduction })
		})
	}
	f.awaitRelease(1, v1alpha1.OutcomePromoted)
	f.awaitStates(strings.TrimSpace(strings.Repeat("Promoted ", len(f.members))))
	f.app.awaitQuiet(quiet)
	return f.app.requestsSince(began)
}

func (f fleet) perMember(requests []sandbox.Request) float64 {
	return float64(len(requests)) / float64(len(f.members))
}

func (a *app) requestsSince(since time.Time) []sandbox.Request {
	a.t.Helper()
	return a.requestsWhere(func(r sandbox.Request) bool { return r.Time.After(since) })
}

// awaitQuiet fails the test unless the controller comes to make no request, in any namespace, for a time.
func (a *app) awaitQuiet(period time.Duration) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		recent := a.requestsSince(time.Now().Add(-period))
		return assert.ErrorUnless(len(recent) == 0, "the controller is not at rest: %v", recent)
	})
}
