package component

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// Each history has scrapes 0 to lastScrape, 15 s apart. Counting begins at scrape 4, so 36 increases count.
const (
	scrapeEvery           = 15 * time.Second
	firstScrape           = 4
	lastScrape            = 40
	counted         int64 = lastScrape - firstScrape
	requestsAScrape       = 200
	absent                = -1
	// stale is the mark that a failed scrape leaves.
	stale        = -2
	countSeries  = "http_request_duration_seconds_count"
	bucketSeries = "http_request_duration_seconds_bucket"
)

// counter is one series of an app's pod. at gives its value at a scrape, or absent.
type counter struct {
	side   string
	labels model.Metric
	offset time.Duration
	at     func(scrape int) int
}

func rising(by int) func(int) int { return func(scrape int) int { return 1_000_000 + by*scrape } }

func requests(side, status string, at func(int) int) counter {
	return counter{side: side, labels: model.Metric{
		model.MetricNameLabel: countSeries, "status": model.LabelValue(status),
	}, at: at}
}

func served(side string) counter { return requests(side, "200", rising(requestsAScrape)) }

func bucket(side, le string, by int) counter {
	return counter{side: side, labels: model.Metric{
		model.MetricNameLabel: bucketSeries, "le": model.LabelValue(le),
	}, at: rising(by)}
}

func (c counter) with(label model.LabelName, value model.LabelValue, offset time.Duration) counter {
	c.labels, c.offset = c.labels.Clone(), offset
	c.labels[label] = value
	return c
}

// missing leaves out the scrapes from one to another, both included.
func (c counter) missing(from, to int) counter {
	at := c.at
	c.at = func(scrape int) int {
		if from <= scrape && scrape <= to {
			return absent
		}
		return at(scrape)
	}
	return c
}

// failing has one scrape fail.
func (c counter) failing(failed int) counter {
	at := c.at
	c.at = func(scrape int) int {
		if scrape == failed {
			return stale
		}
		return at(scrape)
	}
	return c
}

// restarting counts from 0 again just before scrape 20.
func restarting(by int) func(int) int {
	return func(scrape int) int {
		if scrape >= 20 {
			return by * (scrape - 19)
		}
		return rising(by)(scrape)
	}
}

func tally(total, bad int64) v1beta1.Tally { return v1beta1.Tally{Total: total, Bad: bad} }

var steadyTally = tally(counted*requestsAScrape, 0)

var histories = map[string]struct {
	metric          string
	counters        []counter
	canary, primary v1beta1.Tally
	// harm ends the counting early. The tallies are then those of one scrape.
	harm  bool
	words string
}{
	"zero-errors": {
		counters: []counter{served("canary"), served("primary")},
		canary:   steadyTally, primary: steadyTally, words: "less than 3 times worse, or under 0.1%",
	},
	"counter-reset": {
		counters: []counter{requests("canary", "200", restarting(199)), requests("canary", "500",
			restarting(1)), served("primary"), requests("primary", "503", rising(1))},
		canary: tally(counted*200, counted), primary: tally(counted*201, counted), words: "less than 3 times worse",
	},
	"series-born-with-its-first-errors": {
		counters: []counter{served("canary"), requests("canary", "500", func(int) int { return 2 }).missing(0,
			29), served("primary")},
		canary: tally(counted*200+2, 2), primary: steadyTally,
	},
	"old-pod-found-late": { // its million errors are from before
		counters: []counter{served("canary"), served("primary"), requests("primary", "500", rising(0)).with("instance",
			"other", 0).missing(0, 29)},
		canary: steadyTally, primary: steadyTally,
	},
	"scrape-gap": { // the increase across the gap is left out
		counters: []counter{served("canary").missing(10, 14), served("primary")},
		canary:   tally((counted-6)*200, 0), primary: steadyTally,
	},
	"failed-scrape": {
		counters: []counter{
			served("canary").failing(10), requests("canary", "500", rising(0)).failing(10), served("primary"),
		},
		canary: steadyTally, primary: steadyTally,
	},
	"prometheus-down": {
		counters: []counter{served("canary").missing(8, 33), served("primary").missing(8, 33)},
		canary:   tally((counted-27)*200, 0), primary: tally((counted-27)*200, 0), words: "too few to decide",
	},
	"duplicate-replicas": {
		counters: []counter{
			served("canary").with("prometheus_replica", "a", 0), served("canary").with("prometheus_replica", "b", 0),
			served("primary").with("job", "annotations", 0), served("primary").with("job", "monitor", 0),
		},
		canary: steadyTally, primary: steadyTally,
	},
	"first-replica-dies": { // the second, 7 s out of step, takes over once the first has been silent for 2.5 scrapes
		counters: []counter{served("canary").with("replica", "a", 0).missing(21, 40), served("canary").with("replica",
			"b", -7*time.Second), served("primary")},
		canary: tally((counted-3)*200, 0), primary: steadyTally,
	},
	"failing": {
		counters: []counter{served("canary"), requests("canary", "500", rising(50)), served("primary")},
		canary:   tally(250, 50), primary: tally(200, 0), harm: true, words: "20% of the canary's",
	},
	"slow": {
		metric: v1beta1.RequestDurationMetric,
		counters: []counter{
			bucket("canary", "0.1", 50), bucket("canary", "1.0", 150), bucket("canary", "5", 200),
			bucket("canary", "+Inf", 200),
			bucket("primary", "0.1", 150), bucket("primary", "1", 198), bucket("primary", "5", 200),
			bucket("primary", "+Inf", 200),
		},
		canary: tally(200, 50), primary: tally(200, 2), harm: true, words: "requests were above 1s, against 1%",
	},
	"other-buckets-in-the-slow-series": {
		metric: v1beta1.RequestDurationMetric,
		counters: []counter{
			bucket("canary", "1", 200), bucket("canary", "+Inf", 200),
			bucket("canary", "+Inf", 50).with("path", "/a", 0),
			bucket("primary", "1", 200), bucket("primary", "+Inf", 200),
		},
		words: "has no bucket that ends at 1",
	},
	"other-buckets": {
		metric: v1beta1.RequestDurationMetric,
		counters: []counter{bucket("canary", "2", 200), bucket("canary", "+Inf", 200), bucket("primary", "1",
			200), bucket("primary", "+Inf", 200)},
		words: "has no bucket that ends at 1",
	},
}

func (c counter) stream(namespace string, start time.Time) *model.SampleStream {
	pod := map[string]model.LabelValue{
		"canary": "web-5f7b86d9c4-x2k9z", "primary": "web-primary-7c9d5b6f4-q8w2z",
	}[c.side]
	labels := model.Metric{
		"kubernetes_namespace": model.LabelValue(namespace), "kubernetes_pod_name": pod, "instance": pod,
	}
	maps.Copy(labels, c.labels)
	return c.samples(labels, start)
}

func (c counter) samples(labels model.Metric, start time.Time) *model.SampleStream {
	stream := &model.SampleStream{Metric: labels}
	for scrape := range lastScrape + 1 {
		if value := c.at(scrape); value != absent {
			at := start.Add(time.Duration(scrape)*scrapeEvery + c.offset)
			sample := model.SamplePair{
				Timestamp: model.TimeFromUnixNano(at.UnixNano()), Value: model.SampleValue(value),
			}
			if value == stale {
				sample.Value = model.SampleValue(math.Float64frombits(0x7ff0000000000002))
			}
			stream.Values = append(stream.Values, sample)
		}
	}
	return stream
}

// The counts must be the same whether the controller looks after each scrape, or comes back when all is over.
func TestEvidenceFromAwkwardHistories(t *testing.T) {
	start := time.Now().Add(-15 * time.Minute).Truncate(time.Second)
	namespace := func(name string) string { return fmt.Sprint(name, "-", start.Unix()) }
	var matrix model.Matrix
	for name, h := range histories {
		for _, c := range h.counters {
			matrix = append(matrix, c.stream(namespace(name), start))
		}
	}
	for _, store := range stores() {
		store.record(t, matrix)
		for name, h := range histories {
			t.Run(store.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				canary := comparing(t, namespace(name), cmp.Or(h.metric, v1beta1.RequestSuccessRateMetric))
				for _, every := range []int{1, int(counted)} {
					c := gatherHistory(t, canary, store.compile(canary, lookUp(t, "kubernetes")), start, every)
					if h.harm && every == 1 {
						n := c.Primary.Total / h.primary.Total
						if c.Verdict != v1beta1.VerdictWorse || n > counted/4 {
							t.Errorf("after %d scrapes, the verdict is %q", n, c.Verdict)
						}
						h.canary = tally(n*h.canary.Total, n*h.canary.Bad)
						h.primary = tally(n*h.primary.Total, n*h.primary.Bad)
					}
					if c.Canary != h.canary || c.Primary != h.primary || !strings.Contains(c.Message+c.Error, h.words) {
						t.Errorf("looking every %d scrapes gives %+v %+v, %q %s; want %+v %+v, %q",
							every, c.Canary, c.Primary, c.Message, c.Error, h.canary, h.primary, h.words)
					}
				}
			})
		}
	}
}

func comparing(t *testing.T, namespace, metric string) *v1beta1.Canary {
	t.Helper()
	return parseCanary(t, namespace, `
spec:
  targetRef: {kind: Deployment, name: web}
  ingressRef: {name: web}
  service: {port: 80}
  analysis: {metrics: [{name: `+metric+`, compare: {warmup: 0s}}]}`)
}

func gatherHistory(
	t *testing.T, canary *v1beta1.Canary, checks []analysis.Check, start time.Time, every int,
) v1beta1.Comparison {
	t.Helper()
	clients := httpclient.NewClients(httpclient.Policy{})
	assert.Must(t, checks[0].Invalid)
	look := compare.Look{
		Comparisons: []v1beta1.Comparison{compare.Tests(canary)[0].Begin(0, start.Add(firstScrape*scrapeEvery))},
	}
	for scrape := firstScrape + every; scrape <= lastScrape; scrape += every {
		for look.At, look.Next = start.Add(time.Duration(scrape)*scrapeEvery+time.Second),
			(time.Time{}); !look.Next.After(look.At); {
			look = analysis.Gather(t.Context(), clients, checks, nil, look)
		}
	}
	return look.Comparisons[0]
}
