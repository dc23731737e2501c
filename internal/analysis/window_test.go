package analysis

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

func measureDuring(t *testing.T, e compare.Exposure, check Check) v1beta1.CheckStatus {
	t.Helper()
	return Measure(t.Context(), nil, During(e, AsOf(now, []Check{check})), nil)[0]
}

func TestAQueryCoversOnlyItsRevisionsTime(t *testing.T) {
	// The revision has had traffic for 20 s, and the one before had it until 100 s ago.
	e := compare.Exposure{Since: ago(20), PrecededUntil: ago(100)}
	for _, c := range []struct{ more, query, want string }{
		{"", "rate(x[{{ interval }}])", "rate(x[20s])"},
		{"interval: 10s", "rate(x[{{ interval }}])", "rate(x[10s])"},
		{"", "rate( x[90s] )", "rate( x[90s] )"},
		{"", "rate(x[5m]) / rate(x[5m] offset 1d)", "rate(x[20s]) / rate(x[5m] offset 1d)"},
		{"", `rate(x{app="web"}[5m]) / rate(x{app="web-primary"}[5m])`,
			`rate(x{app="web"}[20s]) / rate(x{app="web-primary"}[5m])`},
		{"", `rate(x{app!~"web-primary.*"}[5m])`, `rate(x{app!~"web-primary.*"}[20s])`},
		{"", "max_over_time(rate(x[1m])[5m:1s])", "max_over_time(rate(x[10s])[10s:1s])"},
		{"thresholdRange: {max: 1}", "increase(errors[1h])", "increase(errors[20s])"},
		{"thresholdRange: {min: 1}", "increase(orders[1h])", "increase(orders[1h])"},
		{"thresholdRange: {min: 1}", "increase(good[1h]) / increase(all[1h])",
			"increase(good[20s]) / increase(all[20s])"},
		{"thresholdRange: {min: 1}", "increase(orders[{{ interval }}])", "increase(orders[1m])"},
		{"thresholdRange: {min: 1}", "increase(orders[1h]) / 3600", "increase(orders[1h]) / 3600"},
		{"thresholdRange: {min: 1}", "increase(x[1h]) / increase(x[1h] offset 1w)",
			"increase(x[20s]) / increase(x[20s] offset 1w)"},
		{"", "increase(x[{{ interval }}]) / increase(x[1d])", "increase(x[1m]) / increase(x[1d])"},
		{"", "WITH (y = x) rate(y[{{ interval }}])", "WITH (y = x) rate(y[20s])"},
	} {
		var got string
		measureDuring(t, e, checkWith(t, fmt.Sprintf("{name: m, query: %q, %s}", c.query, c.more),
			func(q provider.Query) ([]provider.Series, error) {
				got = q.Text
				return nil, nil
			}))
		if got != c.want {
			t.Errorf("%s was asked as %s, want %s", c.query, got, c.want)
		}
	}
}

func TestAResultThatIsNotTheRevisionsOwnYetIsPending(t *testing.T) {
	const ranged, gauge = `{name: m, query: "rate(x[{{ interval }}])"`, `{name: m, query: x`
	afterPromotion := func(age int) compare.Exposure {
		return compare.Exposure{Since: ago(age), PrecededUntil: ago(age + 10)}
	}
	afterFailure := func(age int) compare.Exposure {
		return compare.Exposure{Since: ago(age), PrecededUntil: ago(age + 10), AfterFailure: true}
	}
	for name, c := range map[string]struct {
		metric   string
		exposure compare.Exposure
		values   []float64
		want     v1beta1.CheckResult
	}{
		"in the warm-up":              {ranged + "}", afterFailure(-5), []float64{0}, v1beta1.CheckPending},
		"a pass in a short window":    {ranged + "}", afterFailure(10), []float64{0}, v1beta1.CheckPass},
		"a failure in one":            {ranged + "}", afterFailure(10), []float64{1}, v1beta1.CheckFail},
		"no data in one":              {ranged + "}", afterFailure(10), nil, v1beta1.CheckPending},
		"no data that is let pass":    {ranged + ", onNoData: pass}", afterFailure(10), nil, v1beta1.CheckNoData},
		"no data in the whole window": {ranged + "}", afterFailure(60), nil, v1beta1.CheckNoData},
		"no data after two scrapes":   {ranged + ", interval: 1h}", afterFailure(150), nil, v1beta1.CheckNoData},
		"no data, and no window":      {gauge + "}", afterFailure(10), nil, v1beta1.CheckNoData},
		"a rule on the failure before": {gauge + ", interval: 5m}", afterFailure(10), []float64{1},
			v1beta1.CheckPending},
		"a rule that has left it": {gauge + ", interval: 5m}", afterFailure(290), []float64{1}, v1beta1.CheckFail},
		"a rule's pass, inherited": {gauge + ", interval: 5m}", afterPromotion(10), []float64{0},
			v1beta1.CheckPending},
		"the same after a failure": {gauge + ", interval: 5m}", afterFailure(10), []float64{0},
			v1beta1.CheckPending},
		"a rule's own pass": {gauge + ", interval: 5m}", afterPromotion(290), []float64{0},
			v1beta1.CheckPass},
		"one long after the last run": {gauge + ", interval: 5m}",
			compare.Exposure{Since: ago(10), PrecededUntil: ago(300)}, []float64{0}, v1beta1.CheckPass},
		"a gauge's pass": {gauge + "}", afterPromotion(10), []float64{0}, v1beta1.CheckPass},
		"a pass in a range of its own": {`{name: m, query: "rate(x[10s])", interval: 5m}`, afterPromotion(10),
			[]float64{0}, v1beta1.CheckPass},
		"a sum's pass, inherited": {`{name: m, query: "increase(x[5m])", interval: 5m, thresholdRange: {min: 1}}`,
			afterPromotion(10), []float64{9}, v1beta1.CheckPending},
		"a rule after a promotion": {gauge + ", interval: 5m}", afterPromotion(10), []float64{1},
			v1beta1.CheckFail},
	} {
		if got := measureDuring(t, c.exposure, checkWith(t, c.metric, answer(c.values...))); got.Result != c.want {
			t.Errorf("%s: got %s, want %s", name, summary(got), c.want)
		}
	}
}

// traffic is a Prometheus in which each side has had a steady number of requests a minute.
type traffic struct {
	canary, primary float64
	// failed counts the canary's failures, which are in every window.
	failed float64
}

var someRange = regexp.MustCompile(`\[(\d+[ms])\]`)

func (f traffic) answer(check Check, query string) []provider.Series {
	for _, match := range someRange.FindAllStringSubmatch(query, -1) {
		window, _ := time.ParseDuration(match[1])
		requests := f.canary * window.Minutes()
		switch primary, _ := check.requests.series.PrimaryRequests(match[1]); query {
		case check.requests.series.CanaryRequests(match[1]):
			return []provider.Series{{Value: requests}}
		case primary:
			return []provider.Series{{Value: f.primary * window.Minutes()}}
		case check.requests.series.SuccessRate(match[1]):
			return []provider.Series{{Value: 100 - 100*f.failed/requests}}
		}
	}
	return nil
}

func TestABuiltInCheckNeedsEnoughRequests(t *testing.T) {
	step := func(seconds int, weight int32) compare.Exposure {
		return compare.Exposure{Since: ago(seconds), GatherSince: ago(seconds), Weight: weight, Random: weight > 0}
	}
	waived := step(60, 5)
	waived.Waived = true
	sticky := step(60, 5)
	sticky.Random = false
	for name, c := range map[string]struct {
		more     string
		exposure compare.Exposure
		traffic  traffic
		want     string
	}{
		"enough at once": {"", step(600, 5), traffic{canary: 20}, "Pass on 20"},
		"too few": {"", step(60, 5), traffic{
			canary: 3, primary: 57,
		}, "Pending on 3 metric request-success-rate has 3 of the 20 requests that it needs; " +
			"the rest take about 5m40s"},
		"gathered over the step": {"", step(420, 5), traffic{canary: 3, primary: 57}, "Pass on 21"},
		"and failing":            {"", step(420, 5), traffic{canary: 3, failed: 2}, "Fail on 21"},
		"fewer are asked for":    {"minRequests: 3", step(60, 5), traffic{canary: 3}, "Pass on 3"},
		"none, by chance": {"", step(60, 5), traffic{
			primary: 57,
		}, "Pending on 0 metric request-success-rate has 0 of the 20 requests that it needs; " +
			"the rest take about 6m40s"},
		"none, though due":      {"", step(60, 5), traffic{primary: 400}, "NoData on 0"},
		"none over a long step": {"", step(420, 5), traffic{primary: 57}, "NoData on 0"},
		"none, before a scrape": {"", step(10, 5), traffic{primary: 4000}, "Pending on 0"},
		"none, with affinity":   {"", sticky, traffic{primary: 57}, "Pending on 0"},
		"none in blue/green":    {"", step(60, 0), traffic{primary: 20}, "NoData on 0"},
		"none for either side": {"", step(3600, 50), traffic{},
			"Pending on 0 metric request-success-rate has 0 of the 20 requests that it needs, and none are coming"},
		"none, where that fails": {"onNoData: fail", step(60, 5), traffic{}, "NoData on 0"},
		"one failure": {"", step(60, 5), traffic{canary: 30, failed: 1},
			"Pending on 30 metric request-success-rate has one failure in 30"},
		"one in a longer time": {"", step(240, 5), traffic{canary: 30, failed: 1}, "Pass on 120"},
		"few, and approved":    {"", waived, traffic{canary: 3, failed: 3}, "Fail on 3"},
	} {
		check := checkWith(t, "{name: request-success-rate, threshold: 99, "+c.more+"}", nil)
		check.provider = providerFunc(func(q provider.Query) ([]provider.Series, error) {
			return c.traffic.answer(check, q.Text), nil
		})
		s := measureDuring(t, c.exposure, check)
		if got := fmt.Sprint(s.Result, " on ", *s.Requests, " ", s.Message); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAFailureOfTheQueryForNativeHistogramsIsAnError(t *testing.T) {
	check := checkWith(t, "{name: request-success-rate, threshold: 99}",
		func(q provider.Query) ([]provider.Series, error) {
			if strings.Contains(q.Text, "histogram_count") {
				return nil, errors.New("timeout")
			}
			return nil, nil
		})
	if got := measureDuring(t, compare.Exposure{Since: ago(60)}, check); got.Result != v1beta1.CheckError {
		t.Errorf("got %s", summary(got))
	}
}
