package calibration

import (
	"net/http/httptest"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	// proxyLag is how long a proxy takes to load a weight. It is Traefik's longest.
	proxyLag = 2 * time.Second
	// history is how long the primary has been scraped when the canary gets its first traffic.
	history = 3 * time.Minute
	// A release has five steps of a minute, of 10% each.
	stepLength, steps = time.Minute, 5
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// The ways to judge a release. A threshold of 99% stands for latency too, as the share of requests under its bound.
var (
	atLeast99   = &v1beta1.ThresholdRange{Min: new(99.0)}
	byCompare   = v1beta1.CanaryMetric{Compare: &v1beta1.MetricCompare{}}
	byThreshold = v1beta1.CanaryMetric{ThresholdRange: atLeast99}
	byBoth      = v1beta1.CanaryMetric{ThresholdRange: atLeast99, Compare: &v1beta1.MetricCompare{}}
)

// judge releases one service after another by one metric.
type judge struct {
	t          *testing.T
	canary     *v1beta1.Canary
	checks     []analysis.Check
	clients    *httpclient.Clients
	prometheus *prometheus
}

func newJudge(t *testing.T, metric v1beta1.CanaryMetric) judge {
	t.Helper()
	metric.Name = v1beta1.RequestSuccessRateMetric
	j := judge{t: t, prometheus: &prometheus{}, clients: httpclient.NewClients(httpclient.Policy{}),
		canary: &v1beta1.Canary{
			ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop"},
			Spec: v1beta1.CanarySpec{
				TargetRef: v1beta1.LocalObjectReference{Kind: "Deployment", Name: "web"},
				Service:   &v1beta1.CanaryService{Port: 80},
				Analysis: v1beta1.CanaryAnalysis{
					Interval: "1m", Threshold: 5, StepWeight: 10, MaxWeight: 10 * steps,
					Metrics: []v1beta1.CanaryMetric{metric},
				},
			},
			Status: v1beta1.CanaryStatus{Phase: v1beta1.PhaseInitialized, PromotedRevision: "v1", TakenRevision: "v1"},
		}}
	server := httptest.NewServer(j.prometheus)
	t.Cleanup(server.Close)
	traefik, err := registry.Lookup("traefik")
	assert.Must(t, err)
	j.prometheus.series, _ = traefik.Series(j.canary)
	j.checks = analysis.Compile(j.canary, analysis.Env{MetricsServer: server.URL, Router: traefik})
	return j
}

// outcome is how a release ended. One that is neither rolled back nor promoted waits for a person.
type outcome struct {
	rolledBack, promoted, steppedBack bool
	// throughSteps is true if it passed its last weight.
	throughSteps bool
	took         time.Duration
	// failed counts the canary's bad requests.
	failed int64
}

// shift is a weight, and when the proxy has it.
type shift struct {
	at     time.Time
	weight int32
}

// release is one run, in a cluster whose pods are ready and whose routes are written at once.
type release struct {
	judge
	service service
	now     time.Time
	served  reading
	phase   int
	weight  int32
	shifts  []shift
	answers map[rollout.TaskID]rollout.Result
}

// release ends when a promotion begins, when the traffic has left, or when a person is asked. Time is counted
// from the first traffic. The scrapes come phase seconds after whole intervals.
func (j judge) release(s service, phase int) (o outcome) {
	j.canary, j.prometheus.scrapes = j.canary.DeepCopy(), nil
	r := &release{judge: j, service: s, phase: phase, now: epoch.Add(-proxyLag), served: reading{
		at: epoch.Add(-history),
	}}
	for {
		r.pass()
		run := r.canary.Status.Run
		o.took = r.now.Sub(epoch)
		o.throughSteps = o.throughSteps || run != nil && (run.Step.Name == v1beta1.StepProve || rollout.Promoting(run))
		switch {
		case run == nil:
			r.serveUntil(r.now.Add(proxyLag))
			o.rolledBack = true
		case rollout.Promoting(run):
			o.promoted = true
		case run.Steering.Hold == "" && !run.HoldAlerted:
			o.steppedBack = o.steppedBack || run.StepBack != nil && run.StepBack.Weight < run.Weight
			continue
		}
		o.failed = r.served.canary.Bad
		return o
	}
}

// pass is one turn of the controller, at the time that the last one asked for.
func (r *release) pass() {
	pods := rollout.Side{Desired: 4, Pods: 4, Available: 4, RolledOut: true, Revision: "v1"}
	d := rollout.Decide(r.canary, rollout.Observation{
		Target: "Deployment/web", Source: rollout.Source{Revision: "v2", NewTemplate: true}, Stable: pods,
		Candidate: pods,
		Route:     rollout.Route{Features: rollout.Features{Splits: true}, Written: true, HandedOver: true},
		Results:   r.answers,
	}, rollout.Options{}, r.now)
	for i := range d.Status.Checks { // trails are for people, and copying them would be most of the work
		d.Status.Checks[i].Trail = nil
	}
	for i := range d.Status.Comparisons {
		d.Status.Comparisons[i].Trail = nil
	}
	rerouted := d.Status.RoutedWeight != r.canary.Status.RoutedWeight
	if r.canary.Status = d.Status; rerouted {
		r.shifts = append(r.shifts, shift{r.now.Add(proxyLag), d.Status.RoutedWeight})
	}
	if answered := r.answer(d.Tasks); answered || rerouted || d.Ended != nil || rollout.Promoting(d.Status.Run) {
		return
	}
	if d.WakeAt.IsZero() {
		r.t.Fatalf("the run is stuck: %s", d.Status.Message)
	}
	r.now = d.WakeAt
}

// answer reports whether any task was new.
func (r *release) answer(tasks []rollout.Task) (answered bool) {
	r.serveUntil(r.now)
	answers := map[rollout.TaskID]rollout.Result{}
	for _, task := range tasks {
		result, ok := r.answers[task.ID]
		switch {
		case ok:
		case task.Look != nil:
			result.Look = new(r.look(*task.Look))
		case task.Hook == rollout.LiveRead:
			result.Live.Confirmed = true
		case task.Measure:
			r.prometheus.now = r.now
			checks := analysis.During(task.Exposure, analysis.AsOf(r.now, r.checks))
			if result.Checks = analysis.Measure(r.t.Context(), r.clients, checks,
				nil); result.Checks[0].Result == v1beta1.CheckError {
				r.t.Fatal(result.Checks[0].Message)
			}
		}
		answers[task.ID], answered = result, answered || !ok
	}
	r.answers = answers
	return answered
}

func (r *release) look(look compare.Look) compare.Look {
	c := look.Comparisons[0]
	c.Above = r.service.edge
	from, to := compare.Span(c, look.At)
	canary := r.prometheus.counters(from, to, func(r reading) v1beta1.Tally { return r.canary })
	primary := r.prometheus.counters(from, to, func(r reading) v1beta1.Tally { return r.primary })
	return look.Answer([]v1beta1.Comparison{compare.Tests(r.canary)[0].Observe(c, canary, primary, look.At)})
}

// serveUntil serves whole seconds of requests, and scrapes when that is due.
func (r *release) serveUntil(end time.Time) {
	for s := &r.served; !s.at.Add(time.Second).After(end); {
		for len(r.shifts) > 0 && !r.shifts[0].at.After(s.at.Add(time.Second/2)) {
			r.weight, r.shifts = r.shifts[0].weight, r.shifts[1:]
		}
		second := int(s.at.Sub(epoch) / time.Second)
		canary, primary, pastBound := r.service.serve(second, int(r.weight))
		s.at, s.pastBound = s.at.Add(time.Second), s.pastBound+pastBound
		add(&s.canary, canary)
		if add(&s.primary, primary); (second-r.phase)%*scrape == 0 {
			r.prometheus.scrapes = append(r.prometheus.scrapes, *s)
		}
	}
}

func add(sum *v1beta1.Tally, t v1beta1.Tally) { sum.Total, sum.Bad = sum.Total+t.Total, sum.Bad+t.Bad }
