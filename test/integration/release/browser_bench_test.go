//go:build browser

package release

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const fleetSize = 1000

// painted is a script's prelude. It resolves once test is true and the next frame has been drawn.
const painted = `const painted = async (test) => {
	while (!test()) await new Promise(requestAnimationFrame);
	await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
};
const rows = () => document.querySelectorAll('.rows li');`

// BenchmarkBrowser gives the figures of docs/dashboard.md. No controller runs: the statuses are written here.
func BenchmarkBrowser(b *testing.B) {
	window := openBrowser(b)
	a := newAppOn(b, privateCluster(b, sandbox.Options{ControlPlaneOnly: true}))
	a.makeFleet()
	p, d := tab{window, a}, a.startDashboard(b)
	d.awaitFrame("", `"rows"`)
	assert.Must(b, p.Open(d.address))

	filter := func(text string, want int) {
		assert.Must(b, p.Run(nil, painted+`const input = document.querySelector('[type=search]');
			input.value = arguments[0];
			input.dispatchEvent(new Event('input'));
			await painted(() => rows().length === arguments[1])`, text, want))
	}
	narrow, widen := func(int) { filter("/app-04", 100) }, func(int) { filter("", fleetSize) }
	p.measure(b, "load", widen, func(i int) {
		assert.Must(b, p.Open(fmt.Sprint(d.root, "?", i)))
		assert.Must(b, p.Run(nil, painted+`await painted(() => rows().length === arguments[0])`, fleetSize))
	})
	p.measure(b, "filter", widen, narrow)
	p.measure(b, "unfilter", narrow, widen)
	p.measure(b, "change", widen, func(i int) {
		name := fmt.Sprintf("app-%04d", fleetSize-1-i*2)
		patch := []byte(`{"status": {"problems": [{"reason": "Odd", "message": "odd", "effect": "Halt"}]}}`)
		_, err := a.canaries.FlaggerV1beta1().Canaries(a.namespace).Patch(b.Context(), name, types.MergePatchType,
			patch, metav1.PatchOptions{}, "status")
		assert.Must(b, err)
		assert.Must(b, p.Run(nil, painted+`await painted(() => rows()[0].textContent.includes(arguments[0]))`, name))
	})
	b.ReportMetric(0, "ns/op")
}

// measure reports the medians of the time that act takes, by the clock and on the page's main thread.
func (p tab) measure(b *testing.B, name string, prepare, act func(i int)) {
	b.Helper()
	const samples = 7
	var elapsed, used []time.Duration
	for i := range samples {
		prepare(i)
		before, err := p.CPUTime()
		assert.Must(b, err)
		start := time.Now()
		act(i)
		elapsed = append(elapsed, time.Since(start))
		after, err := p.CPUTime()
		assert.Must(b, err)
		if name == "load" { // the count begins again with each document
			before = 0
		}
		assert.Must(b, assert.ErrorUnless(after > before, "the CPU time went from %s to %s", before, after))
		used = append(used, after-before)
	}
	for unit, times := range map[string][]time.Duration{"-ms": elapsed, "-cpu-ms": used} {
		slices.Sort(times)
		b.ReportMetric(times[samples/2].Seconds()*1000, name+unit)
	}
}

func (a *app) makeFleet() {
	config := rest.CopyConfig(a.Config)
	config.QPS = -1
	client := versioned.NewForConfigOrDie(config).FlaggerV1beta1().Canaries(a.namespace)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range fleetSize {
		group.Go(func() error {
			c := a.canary.DeepCopy()
			c.Name = fmt.Sprintf("app-%04d", i)
			c, err := client.Create(a.t.Context(), c, metav1.CreateOptions{})
			if err == nil {
				c.Status = fleetStatus(i, c.Name)
				_, err = client.UpdateStatus(a.t.Context(), c, metav1.UpdateOptions{})
			}
			return err
		})
	}
	assert.Must(a.t, group.Wait())
}

// fleetStatus has one Canary in ten in mid-run.
func fleetStatus(i int, name string) v1beta1.CanaryStatus {
	now, images := metav1.Now(), []string{"registry.example/shop/" + name + ":1.4.2"}
	s := v1beta1.CanaryStatus{
		ObservedGeneration: 1, Phase: v1beta1.PhaseSucceeded, Revision: "5b7f49cd86", LastTransitionTime: &now,
		Message: "revision 5b7f49cd86 was promoted: it passed its analysis",
		History: []v1beta1.RunRecord{{ID: 1, Revision: "5b7f49cd86", Images: images, Outcome: v1beta1.OutcomePromoted,
			StartedAt: now, EndedAt: now}},
	}
	if i%10 == 0 {
		s.Phase, s.RoutedWeight, s.Message = v1beta1.PhaseProgressing, 25, "analysing at 25% of traffic"
		s.Run = &v1beta1.Run{
			ID: 2, Revision: "7c9d5f6b48", Images: images, StartedAt: metav1.NowMicro(),
			Step: v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: 25},
		}
	}
	return s
}
