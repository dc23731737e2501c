package calibration

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// reading is the counters of a proxy at some time.
type reading struct {
	at              time.Time
	canary, primary v1beta1.Tally
	// pastBound counts the canary's requests that a threshold takes for bad.
	pastBound int64
}

// prometheus holds the scrapes of one proxy, and answers the built-in success rate's queries from them.
type prometheus struct {
	series  promql.Series
	scrapes []reading
	now     time.Time
}

func (p *prometheus) between(from, to time.Time) []reading {
	after := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(p.scrapes, t.Add(1),
			func(r reading, t time.Time) int { return r.at.Compare(t) })
		return i
	}
	return p.scrapes[after(from):after(to)]
}

// counters returns raw samples. As in a proxy, a series is born with its first request.
func (p *prometheus) counters(from, to time.Time, side func(reading) v1beta1.Tally) compare.Counters {
	labels := model.Metric{model.InstanceLabel: "proxy"}
	total, bad := &model.SampleStream{Metric: labels}, &model.SampleStream{Metric: labels}
	for _, r := range p.between(from, to) {
		for series, count := range map[*model.SampleStream]int64{total: side(r).Total, bad: side(r).Bad} {
			if count > 0 {
				at := model.TimeFromUnixNano(r.at.UnixNano())
				series.Values = append(series.Values, model.SamplePair{Timestamp: at, Value: model.SampleValue(count)})
			}
		}
	}
	return compare.Counters{Total: model.Matrix{total}, Bad: model.Matrix{bad}}
}

var rangeOfQuery = regexp.MustCompile(`\[(\d+[ms])\]`)

func (p *prometheus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.FormValue("query")
	for _, match := range rangeOfQuery.FindAllStringSubmatch(query, -1) {
		if value, ok := p.evaluate(query, match[1]); ok {
			_, _ = fmt.Fprintf(w, `{"status":"success","data":{"resultType":"scalar","result":[0,"%v"]}}`, value)
			return
		}
	}
	http.Error(w, "the model does not know this query", http.StatusBadRequest)
}

// evaluate reports false unless the query is one of the check's over that window.
func (p *prometheus) evaluate(query, window string) (float64, bool) {
	length, _ := time.ParseDuration(window)
	var first, last reading
	if in := p.between(p.now.Add(-length), p.now); len(in) > 0 {
		first, last = in[0], in[len(in)-1]
	}
	requests := float64(last.canary.Total - first.canary.Total)
	switch primary, _ := p.series.PrimaryRequests(window); query {
	case p.series.CanaryRequests(window):
		return requests, true
	case primary:
		return float64(last.primary.Total - first.primary.Total), true
	case p.series.SuccessRate(window):
		return 100 - 100*float64(last.pastBound-first.pastBound)/requests, true
	default:
		return 0, false
	}
}
