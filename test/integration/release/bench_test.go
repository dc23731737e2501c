package release

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// BenchmarkRelease gives the figures of docs/performance.md. Run it with -benchtime 1x, and -v to list the requests.
func BenchmarkRelease(b *testing.B) {
	c := privateCluster(b, sandbox.Options{})
	c.runController(b)
	b.Run("FirstWeight", func(b *testing.B) { measureFirstWeight(b, newAppOn(b, c)) })
	b.Run("FiveSteps", func(b *testing.B) { measureFiveSteps(b, newAppOn(b, c)) })
	b.Run("Rest", func(b *testing.B) { measureRest(b, newAppOn(b, c)) })
}

func measureFirstWeight(b *testing.B, a *app) {
	b.Helper()
	const samples = 15
	a.skipDrain().analysis().StepWeights = []int32{10}
	a.install()
	a.awaitNoTargetPods()
	var delays []time.Duration
	for run := int64(1); run <= samples; run++ {
		changed, requests := a.timeRelease(run)
		i := slices.IndexFunc(requests,
			func(r sandbox.Request) bool { return r.Resource == "traefikservices" && r.IsWrite() })
		delays = append(delays, requests[i].Time.Sub(changed))
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[samples/2].Seconds(), "median-s")
	b.ReportMetric(delays[samples-1].Seconds(), "max-s")
}

func measureFiveSteps(b *testing.B, a *app) {
	b.Helper()
	a.analysis().Interval, a.analysis().StepWeights = "10s", []int32{10, 20, 30, 40, 50}
	a.analysis().Metrics = []v1beta1.CanaryMetric{{Name: "up", Query: "max(up)", Threshold: 1}}
	a.install()
	a.awaitNoTargetPods()
	changed, requests := a.timeRelease(1)
	var succeeded time.Time
	var events float64
	for _, r := range requests {
		if testing.Verbose() {
			b.Log(r)
		}
		if r.Subresource == "status" {
			succeeded = r.Time
		} else if r.Resource == "events" {
			events++
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((succeeded.Sub(changed) - 50*time.Second).Seconds(), "added-s")
	b.ReportMetric(float64(len(requests)), "requests")
	b.ReportMetric(events, "of-which-events")
}

// measureRest counts for the whole controller, so the Canaries of the other benchmarks are included.
func measureRest(b *testing.B, a *app) {
	b.Helper()
	a.skipDrain().install()
	a.awaitNoTargetPods()
	a.timeRelease(1)
	rested := time.Now()
	<-time.After(time.Minute)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(a.requestsWhere(func(r sandbox.Request) bool { return r.Time.After(rested) }))),
		"requests/min")
}

// timeRelease changes the image, and returns when it did so and the controller's requests from then until rest.
func (a *app) timeRelease(run int64) (time.Time, []sandbox.Request) {
	a.t.Helper()
	patch := fmt.Appendf(nil,
		`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:%d"}]`, run+1)
	changed := time.Now()
	_, err := a.Client.AppsV1().Deployments(a.namespace).Patch(a.t.Context(), a.name, types.JSONPatchType, patch,
		metav1.PatchOptions{})
	assert.Must(a.t, err)
	a.awaitRun(run, v1beta1.OutcomePromoted)
	a.awaitNoTargetPods()
	return changed, a.requestsWhere(func(r sandbox.Request) bool { return r.Time.After(changed) })
}

// awaitNoTargetPods waits for terminating pods too, so that one sample does not run into the next.
func (a *app) awaitNoTargetPods() {
	a.t.Helper()
	a.awaitParked()
	assert.Eventually(a.t, waitLimit, func() error {
		pods, err := a.Client.CoreV1().Pods(a.namespace).List(a.t.Context(),
			metav1.ListOptions{LabelSelector: "app=" + a.name})
		assert.Must(a.t, err)
		return assert.ErrorUnless(len(pods.Items) == 0, "the target has %d pods", len(pods.Items))
	})
}
