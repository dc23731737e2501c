package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

var rangedQueries = []string{
	"// range(start: -1d)\nfrom(bucket: \"a\") |> range(stop: -1m, start: -1h30m) |> filter(fn: (r) => r.c =~ /5../)",
	`range(start: -2h, stop: now()) |> aggregateWindow(every: 1m, fn: sum) |> max()`,
	`SELECT sum(n) FROM e WHERE a = 'it\'s' AND time >= now()-2h AND time < now() GROUP BY time(1m) fill(0) -- c`,
	`SELECT count(*) FROM Log WHERE a = ' since 1 day ago' SINCE 2 hours ago UNTIL 2 minutes ago /* c */`,
}

func FuzzOnlyTheStartOfARangeMoves(f *testing.F) {
	fuzz.Text(f, 50, rangedQueries, func(t *testing.T, in string) {
		for _, syntax := range []rangeSyntax{fluxRanges, influxQLRanges, nrqlRanges} {
			r, found := syntax.find(in, false)
			if !found {
				continue
			}
			if r.lag < 0 || r.back <= r.lag || r.back > maxDuration {
				t.Errorf("the range is from %s to %s ago", r.back, r.lag)
			}
			out, _ := r.shorten(Query{Text: in, Since: testSince, Now: testNow}, time.Second, 0)
			if r.back <= testNow.Sub(testSince) {
				if out != in {
					t.Errorf("a range within the revision's time became %q", out)
				}
				continue
			}
			if !replacesOnePiece(in, out, syntax.format(testSince)) {
				t.Errorf("more than the start changed: %q", out)
			}
		}
	})
}

// replacesOnePiece reports whether out is in, with piece in place of some one part.
func replacesOnePiece(in, out, piece string) bool {
	for i := range len(out) {
		if after, ok := strings.CutPrefix(out[i:], piece); ok && strings.HasPrefix(in, out[:i]) &&
			strings.HasSuffix(in[i:], after) {
			return true
		}
	}
	return false
}

func FuzzEveryProviderReadsAnyQuery(f *testing.F) {
	seeds := append([]string{
		`target=movingAverage(summarize(transformNull(a.{b,c}.*, 0), "5min"), 10)&from=-1h`,
		`moving_rollup(sum:hits{app:web}.rollup(sum, 60).as_count(), 300, 'avg')`,
		`builtin:service.errors:default(0):rollup(avg,15m)`,
		`data('hits', extrapolation='zero').sum(over='5m').publish()`,
		`fetch k8s_container | align rate(1m) | every 1m | or_else(0)`,
		`[{"Id":"e","Expression":"FILL(METRICS('m'), 0)"},{"Id":"m","ReturnData":false,"MetricStat":{"Period":60,` +
			`"Stat":"Sum","Metric":{"Namespace":"a","MetricName":"b"}}}]`,
		"path: /stats?app=web\njsonPath: .a[?(@.b==1)].c",
		`analysis/shop/slo/1m/a=b;c=d`, `shop/hits?labelSelector=app%3Dweb`,
	}, rangedQueries...)
	all := []Provider{
		cloudWatch{}, datadog{}, dynatrace{}, externalMetrics{}, graphite{}, influxDB{}, jsonEndpoint{}, keptn{},
		newRelic{}, splunk{}, stackdriver{},
	}
	document := map[string]any{"a": []any{nil, int64(1), map[string]any{"b": int64(1), "c": 2.5}, []any{}}}
	fuzz.Text(f, 15, seeds, func(t *testing.T, text string) {
		for _, provider := range all {
			if Validate(provider, text) != nil {
				continue
			}
			if p, ok := provider.(bucketed); ok {
				if got := p.timing(text); min(got.settling, got.rolling, got.firstValue) < 0 ||
					DataDelay(provider, text) < got.firstValue {
					t.Errorf("%T has the timing %+v", provider, got)
				}
			}
		}
		if q, err := parseJSONQuery(text); err == nil {
			if series, _ := q.find(document); len(series) > 4 || !q.many && len(series) > 1 {
				t.Errorf("%s selects %d values", q.JSONPath, len(series))
			}
		}
	})
}
