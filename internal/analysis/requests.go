package analysis

import (
	"context"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// conclusiveRequests is so many expected requests that a canary cannot miss them all by chance.
	conclusiveRequests = 20
	// maxRequestWindow bounds what a query reads while a step waits for a person.
	maxRequestWindow = 3 * time.Hour
)

// requests is how a built-in check counts the requests that it rests on.
type requests struct {
	series promql.Series
	needed int32
}

// measureRequests judges the shortest window that has enough requests, from the given one up to the whole step.
func (m measurer) measureRequests(ctx context.Context, window time.Duration) (status v1beta1.CheckStatus, err error) {
	needed, longest := float64(m.requests.needed), max(window, min(m.since(m.exposure.GatherSince), maxRequestWindow))
	if m.exposure.Waived {
		needed = 1
	}
	for ; ; window = min(4*window, longest) {
		var count, due float64
		if count, err = m.count(ctx, promql.Series.CanaryRequests, window); err == nil && count == 0 {
			due, err = m.expected(ctx, window)
		}
		switch last := window == longest; {
		case err != nil:
			return status, err
		case count >= needed:
			if status, err = m.measureOver(ctx, window); err == nil && m.failsByOne(status, count) {
				if !last {
					continue
				}
				status.Result = v1beta1.CheckPending
				status.Message = fmt.Sprintf("metric %s has one failure in %.0f requests, and needs more to judge by",
					m.Name, count)
			}
		case count == 0 && m.missesTraffic(due, last):
			status = m.status(v1beta1.CheckNoData, m.noDataMessage(0))
		case last:
			status = m.status(v1beta1.CheckPending, m.tooFewMessage(count, due, window))
		default:
			continue
		}
		status.Requests, status.MinRequests = new(int64(count)), m.requests.needed
		return status, err
	}
}

// failsByOne is true of a success rate that a single request has failed. One in 20 is no sign of more than one in 100.
func (m measurer) failsByOne(status v1beta1.CheckStatus, count float64) bool {
	if m.source != fromSuccessRate || status.Result != v1beta1.CheckFail || status.Value == nil || count < 2 {
		return false
	}
	return *status.Value < m.bounds.min && m.bounds.min < 100 && math.Round((100-*status.Value)*count/100) == 1
}

// count gives 0 where there are no series.
func (m measurer) count(
	ctx context.Context, query func(promql.Series, string) string, window time.Duration,
) (count float64, err error) {
	of, over := m.requests.series, promDuration(window)
	series, err := m.fetchEither(ctx, query(of, over), query(of.Native(), over))
	for _, s := range series {
		if s.Value > 0 { // and so not NaN
			count += s.Value
		}
	}
	return math.Round(min(count, 1e15)), err
}

// expected returns how many requests the canary should have had, by the primary's. With no weight, that is as many.
func (m measurer) expected(ctx context.Context, window time.Duration) (float64, error) {
	if _, ok := m.requests.series.PrimaryRequests(promDuration(window)); !ok {
		return 0, nil
	}
	count, err := m.count(ctx, func(series promql.Series, window string) string {
		query, _ := series.PrimaryRequests(window)
		return query
	}, window)
	if weight := float64(m.exposure.Weight); weight > 0 && weight < 50 {
		count *= weight / (100 - weight)
	}
	return count, err
}

// missesTraffic reports whether a window with none of the canary's requests shows a broken route or query.
func (m measurer) missesTraffic(due float64, wholeStep bool) bool {
	if m.age() < min(m.query.Window, twoScrapes) { // its series may have yet to be scraped
		return false
	}
	return due >= conclusiveRequests && (wholeStep || m.exposure.Random) ||
		wholeStep && m.onNoData == v1beta1.NoDataFail
}

func (m measurer) tooFewMessage(count, due float64, window time.Duration) string {
	text := fmt.Sprintf("metric %s has %.0f of the %d requests that it needs", m.Name, count, m.requests.needed)
	if count == 0 && due > 0 && m.exposure.Random {
		return text + estimate(float64(m.requests.needed), due, window)
	}
	if count == 0 && m.ofPrimary {
		return text
	}
	if count == 0 {
		return text + ", and none are coming: send the canary requests, as with a load test"
	}
	return text + estimate(float64(m.requests.needed)-count, count, window)
}

// estimate says how long some more requests take, if so many come in each window.
func estimate(more, each float64, window time.Duration) string {
	const longest = 1000 * time.Hour
	seconds := min(math.Ceil(window.Seconds()*more/each), longest.Seconds())
	return "; the rest take about " + duration.HumanDuration(time.Duration(seconds)*time.Second) + " at this rate"
}
