package component

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// A check's minute holds the scrapes 37 to 40 of a history, and so three rises.
const risesAMinute = 3

// pastSamples is the recorded history of one app.
type pastSamples struct {
	namespace string
	start     time.Time
	matrix    model.Matrix
}

var pasts atomic.Int32

func newPastSamples() *pastSamples {
	return &pastSamples{
		namespace: fmt.Sprint("past", pasts.Add(1)),
		start:     time.Now().Add(-15 * time.Minute).Truncate(time.Second),
	}
}

// add takes a series as PromQL would select it. Unless it names others, it has the app's own job and instance.
func (p *pastSamples) add(t *testing.T, series string, c counter) *model.SampleStream {
	t.Helper()
	series = strings.ReplaceAll(series, "NS", p.namespace)
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(series)
	assert.Must(t, err)
	labels := model.Metric{"instance": model.LabelValue(p.namespace), "job": "recorded"}
	for _, m := range matchers {
		labels[model.LabelName(m.Name)] = model.LabelValue(m.Value)
	}
	stream := c.samples(labels, p.start)
	p.matrix = append(p.matrix, stream)
	return stream
}

// values measures at the end of the history. It gives NaN for no data.
func (p *pastSamples) values(
	t *testing.T, s store, provider string, metrics ...v1beta1.CanaryMetric,
) (values []float64) {
	t.Helper()
	canary := comparing(t, p.namespace, "unused")
	canary.Spec.Analysis.Metrics = metrics
	end := p.start.Add(lastScrape*scrapeEvery + time.Second)
	checks := analysis.AsOf(end, s.compile(canary, lookUp(t, provider)))
	for _, status := range analysis.Measure(t.Context(), httpclient.NewClients(httpclient.Policy{}), checks, nil) {
		switch {
		case status.Result == v1beta1.CheckNoData:
			values = append(values, math.NaN())
		case status.Value == nil:
			t.Fatal(describe(status))
		default:
			values = append(values, *status.Value)
		}
	}
	return values
}

var (
	successRate = v1beta1.CanaryMetric{Name: v1beta1.RequestSuccessRateMetric}
	duration    = v1beta1.CanaryMetric{Name: v1beta1.RequestDurationMetric}
)

func inline(query string) v1beta1.CanaryMetric { return v1beta1.CanaryMetric{Name: "m", Query: query} }

func assertNear(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	for i := range want {
		if math.IsNaN(got[i]) != math.IsNaN(want[i]) || math.Abs(got[i]-want[i]) > 0.01 {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestEachInstallationsRequestsAreCountedOnce(t *testing.T) {
	recorded := map[string]*pastSamples{}
	var all model.Matrix
	for name, in := range installations {
		p := newPastSamples()
		for series, by := range in.series {
			p.add(t, series, counter{at: rising(by)})
		}
		recorded[name], all = p, append(all, p.matrix...)
	}
	for _, store := range stores() {
		store.record(t, all)
		for name, in := range installations {
			t.Run(store.name+"/"+name, func(t *testing.T) {
				p, r := recorded[name], lookUp(t, in.provider)
				canary := comparing(t, p.namespace, v1beta1.RequestSuccessRateMetric)
				series, _ := r.Series(canary)
				primary, _ := series.PrimaryRequests("1m")
				got := p.values(t, store, in.provider, successRate,
					inline(series.CanaryRequests("1m")), inline(primary), inline("sgn("+series.Present()+")"))
				assertNear(t, got, 100-100*float64(in.failed)/float64(in.canary),
					float64(risesAMinute*in.canary), float64(risesAMinute*in.primary), 1)

				// A comparison stops at its verdict, so only its proportions are known.
				c := gatherHistory(t, canary, store.compile(canary, r), p.start, int(counted))
				scrapes := c.Primary.Total / int64(in.primary)
				if scrapes == 0 || c.Canary != tally(scrapes*int64(in.canary), scrapes*int64(in.failed)) {
					t.Errorf("compare counts %+v and %+v %s", c.Canary, c.Primary, c.Error)
				}
			})
		}
	}
}

func TestAnAppWithNoSeriesHasNoSamples(t *testing.T) {
	p := newPastSamples()
	for _, provider := range []string{"gatewayapi:v1", "istio", "nginx", "linkerd", "skipper"} {
		series, _ := lookUp(t, provider).Series(comparing(t, p.namespace, "unused"))
		for _, store := range stores() {
			none := math.NaN()
			assertNear(t, p.values(t, store, provider, successRate, duration,
				inline(series.CanaryRequests("1m")), inline(series.Present())), none, none, none, none)
		}
	}
}

func constant(value int) counter { return counter{at: func(int) int { return value }} }

// stepping has one value before a scrape, and another from then on.
func stepping(before, scrape, after int) counter {
	return counter{at: func(at int) int {
		if at < scrape {
			return before
		}
		return after
	}}
}

func TestOnlyTheWindowsOwnErrorsCount(t *testing.T) {
	const ok, bad = traefikCanary + `code="200"}`, traefikCanary + `code="500"}`
	const appOK, appBad = appCanary + `status="200"}`, appCanary + `status="500"}`
	const envoy = `envoy_cluster_upstream_rq{envoy_cluster_name="NS_web-canary_80",envoy_response_code=`
	steady, up := counter{at: rising(10)}, constant(1)
	for name, c := range map[string]struct {
		provider         string
		series           map[string]counter
		requests, failed float64
	}{
		"born in the window": {"traefik", map[string]counter{
			traefikUp: up, ok: steady, bad: constant(2).missing(0, 38),
		}, 32, 2},
		"born at the last scrape": {"traefik", map[string]counter{
			traefikUp: up, ok: steady, bad: constant(2).missing(0, 39),
		}, 32, 2},
		"all born together": {"kubernetes", map[string]counter{
			appUp: up, appOK: constant(8).missing(0, 38), appBad: constant(2).missing(0, 38),
		}, 10, 2},
		"born in a sidecar": {"istio", map[string]counter{
			`istio_build{kubernetes_namespace="NS"}`:                    up,
			istioCanary + `reporter="destination",response_code="200"}`: steady,
			istioCanary + `reporter="destination",response_code="500"}`: constant(2).missing(0, 38),
		}, 32, 2},
		"born in a gateway of another namespace": {"istio", map[string]counter{
			istioPrimary + `namespace="gateways",reporter="source",response_code="200"}`: steady,
			istioCanary + `namespace="gateways",reporter="source",response_code="200"}`:  steady,
			istioNoPod + `namespace="gateways",reporter="source",response_code="503"}`:   constant(2).missing(0, 38),
		}, 32, 2},
		"born in Envoy": {"contour", map[string]counter{
			`envoy_server_live{}`: up, envoy + `"200"}`: steady, envoy + `"503"}`: constant(2).missing(0, 38),
		}, 32, 2},
		"born in ingress-nginx": {"nginx", map[string]counter{
			`nginx_ingress_controller_config_hash{}`: constant(12345), nginx + `canary="c",status="200"}`: steady,
			nginx + `canary="c",status="502"}`: constant(2).missing(0, 38),
		}, 32, 2},
		"born with nothing to tell the scrapes by": {"contour", map[string]counter{
			envoy + `"200"}`: steady, envoy + `"503"}`: stepping(2, 40, 5).missing(0, 38),
		}, 33, 3},
		"born before the first scrape": {"traefik", map[string]counter{
			traefikUp: up, ok: steady, bad: constant(2).missing(0, 36),
		}, 30, 0},
		"the last revision's errors": {"traefik", map[string]counter{
			traefikUp: up, ok: steady, bad: stepping(5, 37, 50),
		}, 30, 0},
		"a new Prometheus": {"traefik", map[string]counter{
			traefikUp: up.missing(0, 38), ok: steady.missing(0, 38), bad: constant(50).missing(0, 38),
		}, 10, 0},
		"a new Prometheus and a failed scrape": {"kubernetes", map[string]counter{
			appUp: stepping(0, 38, 1).missing(0, 36), appOK: steady.missing(0, 37), appBad: constant(50).missing(0, 37),
		}, 20, 0},
		"a failed scrape before the window": {"traefik", map[string]counter{
			traefikUp: up.failing(36), ok: steady.failing(36), bad: constant(50).failing(36),
		}, 30, 0},
		"a sample that comes late": {"traefik", map[string]counter{
			traefikUp: up, ok: steady, bad: constant(50).missing(40, 40),
		}, 30, 0},
		"a pod that is labelled anew": {"kubernetes", map[string]counter{
			appUp: up.missing(40, 40), appOK: steady.missing(40, 40),
			`up{namespace="NS",a="b"}`:        up.missing(0, 39),
			appCanary + `status="500",a="b"}`: constant(50).missing(0, 39),
		}, 20, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPastSamples()
			for series, samples := range c.series {
				p.add(t, series, samples)
			}
			series, _ := lookUp(t, c.provider).Series(comparing(t, p.namespace, "unused"))
			for _, store := range stores() {
				t.Run(store.name, func(t *testing.T) {
					store.record(t, p.matrix)
					got := p.values(t, store, c.provider, successRate, inline(series.CanaryRequests("1m")))
					assertNear(t, got, 100-100*c.failed/c.requests, c.requests)
				})
			}
		})
	}
}

func TestErrorsBeforeACrashCount(t *testing.T) {
	p := newPastSamples()
	p.add(t, appCanary+`status="200"}`, counter{at: func(scrape int) int { return 10 * (scrape % 39) }})
	p.add(t, appCanary+`status="500"}`, counter{at: func(scrape int) int { return map[int]int{38: 20}[scrape] }})
	for _, store := range stores() {
		store.record(t, p.matrix)
		if got := p.values(t, store, "kubernetes", successRate)[0]; !(45 <= got && got <= 65) {
			t.Errorf("%s gives %v%% for about 20 errors and 20 successes", store.name, got)
		}
	}
}

func TestDurationIsTheWindowsOwnHoweverEdgesAreSpelled(t *testing.T) {
	const bucket = `traefik_service_request_duration_seconds_bucket{service="NS-web-canary-80@kubernetescrd",`
	p := newPastSamples()
	for _, one := range []string{"1", "1.0"} {
		p.add(t, bucket+`instance="`+one+`",le="`+one+`"}`, counter{at: rising(100)})
		// The last revision's slow requests came just before the window.
		slow := func(scrape int) int { return rising(100)(scrape) + stepping(0, 37, 500).at(scrape) }
		p.add(t, bucket+`instance="`+one+`",le="5"}`, counter{at: slow})
		p.add(t, bucket+`instance="`+one+`",le="+Inf"}`, counter{at: slow})
	}
	for _, store := range stores() {
		store.record(t, p.matrix)
		if got := p.values(t, store, "traefik", duration)[0]; !(989 <= got && got <= 990) {
			t.Errorf("%s gives %v ms, want 990", store.name, got)
		}
	}
}

// addBuckets adds a histogram whose requests all take from 0.1 to 1 s, or from 1 to 5 s if they are slow.
func (p *pastSamples) addBuckets(t *testing.T, series string, c counter, slow bool) {
	t.Helper()
	series = strings.NewReplacer("_count{", "_bucket{", `le="+Inf",`, "").Replace(series)
	none := counter{at: func(scrape int) int { return min(c.at(scrape), 0) }}
	buckets := map[string]counter{"0.1": none, "1": c, "5": c, "+Inf": c}
	if slow {
		buckets["1"] = none
	}
	for le, samples := range buckets {
		p.add(t, series+`le="`+le+`"}`, samples)
	}
}

func TestRequestsThatASeriesIsBornWithAreTimed(t *testing.T) {
	for provider, of := range map[string]struct{ up, series string }{
		"traefik": {traefikUp, traefikCanary}, "kubernetes": {appUp, appCanary},
	} {
		first, slow := newPastSamples(), newPastSamples()
		first.add(t, of.up, constant(1))
		first.addBuckets(t, of.series+`code="200",`, constant(25).missing(0, 39), false)
		slow.add(t, of.up, constant(1))
		slow.addBuckets(t, of.series+`code="200",`, counter{at: rising(30)}, false)
		slow.addBuckets(t, of.series+`code="504",`, constant(10).missing(0, 38), true)
		for _, store := range stores() {
			t.Run(provider+"/"+store.name, func(t *testing.T) {
				store.record(t, slices.Concat(first.matrix, slow.matrix))
				assertNear(t, first.values(t, store, provider, duration), 991)
				assertNear(t, slow.values(t, store, provider, duration), 4600)
			})
		}
	}
}

func TestProbesAloneAreNoRequests(t *testing.T) {
	p := newPastSamples()
	p.add(t, appCanary+`status="200",path="/healthz"}`, counter{at: rising(30)})
	p.addBuckets(t, appCanary+`status="200",path="/healthz",`, counter{at: rising(30)}, false)
	p.add(t, appPrimary+`status="200",path="/healthz"}`, counter{at: rising(30)})
	series, _ := lookUp(t, "gatewayapi:v1").Series(comparing(t, p.namespace, "unused"))
	for _, store := range stores() {
		store.record(t, p.matrix)
		none := math.NaN()
		assertNear(t, p.values(t, store, "gatewayapi:v1", successRate, duration,
			inline(series.CanaryRequests("1m")), inline(series.Present())), none, none, none, 1)
	}
}

func TestALoadTestThatBypassesTheGatewayIsMeasuredByTheApp(t *testing.T) {
	p, r := newPastSamples(), lookUp(t, "gatewayapi:v1")
	p.addBuckets(t, gatewayCanary+`code="200",`, constant(50), true) // from an earlier run
	p.addBuckets(t, gatewayPrimary+`code="200",`, counter{at: rising(20)}, true)
	p.add(t, appCanary+`status="200"}`, counter{at: rising(9)})
	p.add(t, appCanary+`status="500"}`, counter{at: rising(1)})
	p.addBuckets(t, appCanary, counter{at: rising(10)}, false)
	p.add(t, appPrimary+`status="200"}`, counter{at: rising(20)})
	canary := comparing(t, p.namespace, v1beta1.RequestSuccessRateMetric)
	canary.Spec.Analysis.Iterations = 10
	series, _ := r.Series(canary)
	for _, store := range stores() {
		t.Run(store.name, func(t *testing.T) {
			store.record(t, p.matrix)
			got := p.values(t, store, "gatewayapi:v1", successRate, duration, inline(series.CanaryRequests("1m")))
			assertNear(t, got, 90, 991, 30)
			c := gatherHistory(t, canary, store.compile(canary, r), p.start, int(counted))
			if c.Canary.Bad == 0 || c.Canary.Total != 10*c.Canary.Bad {
				t.Errorf("compare counts %+v %s", c.Canary, c.Error)
			}
		})
	}
}

func TestTheLongestNamesAreMeasuredInTheirOwnNamespace(t *testing.T) {
	name, p := strings.Repeat("w", 55), newPastSamples()
	p.namespace += strings.Repeat("n", 63-len(p.namespace))
	for namespace, errors := range map[string]int{"NS": 1, "not-NS": 50} {
		pod := countSeries + `{namespace="` + namespace + `",pod="` + name + `-5fx2k9z",`
		p.add(t, pod+`status="200"}`, counter{at: rising(9)})
		p.add(t, pod+`status="500"}`, counter{at: rising(errors)})
	}
	canary := comparing(t, p.namespace, "unused")
	canary.Spec.TargetRef.Name = name
	series, _ := lookUp(t, "gatewayapi:v1").Series(canary)
	for _, store := range stores() {
		store.record(t, p.matrix)
		assertNear(t, p.values(t, store, "gatewayapi:v1", inline(series.SuccessRate("1m"))), 90)
	}
}
