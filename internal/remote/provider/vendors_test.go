package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// vendorCase is a reply that only one dialect can give.
type vendorCase struct {
	dialect, text, reply string
	want                 []float64
	wantErr              string
}

func runVendorCases(t *testing.T, cases map[string]vendorCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(tc.dialect+" "+name, func(t *testing.T) {
			d := dialects()[tc.dialect]
			d.text = cmp.Or(tc.text, d.text)
			series, err := d.ask(t, answer(tc.reply))
			if tc.wantErr == "" {
				wantNumbers(t, series, err, tc.want...)
			} else if wantError(t, err, tc.wantErr); strings.Contains(err.Error(), planted) {
				t.Errorf("%q repeats what it must not", err)
			}
		})
	}
}

func TestFailuresInA200Reply(t *testing.T) {
	const bad = "bad query " + planted
	running := event("metadata", `{"tsId": "a"}`)
	runVendorCases(t, map[string]vendorCase{
		"status error": {dialect: "datadog", reply: `{"status": "error", "error": "` + bad + `", "series": []}`,
			wantErr: "bad query"},
		"other JSON": {dialect: "datadog", reply: `{}`, wantErr: "not a query result"},
		"errors": {dialect: "nerdgraph", reply: `{"errors": [{"message": "` + bad + `"}], "data": null}`,
			wantErr: "bad query"},
		"no account": {dialect: "nerdgraph", reply: `{"data": {"actor": {"account": null}}}`,
			wantErr: "not a query result"},
		"error":     {dialect: "insights", reply: `{"error": "` + bad + `"}`, wantErr: "bad query"},
		"statement": {dialect: "influxql", reply: `{"results": [{"error": "` + bad + `"}]}`, wantErr: "bad query"},
		"row limit": {dialect: "influxql", reply: `{"results": [{"series": [{"partial": true}]}]}`,
			wantErr: "cut the result short"},
		"late error": {dialect: "flux", reply: fluxCSV([]track{one("a", "1")}, "") +
			"#datatype,string,string\n,error,reference\n," + bad + ",\n", wantErr: "bad query"},
		"partial": {dialect: "stackdriver", reply: `{"partialErrors": [{"message": "a zone is down"}]}`,
			wantErr: "a zone is down"},
		"too many": {dialect: "cloudwatch", reply: `{"MetricDataResults": [], "Messages": [{"Code": ` +
			`"MaxMetricsExceeded"}]}`, wantErr: "MaxMetricsExceeded"},
		"forbidden": {dialect: "cloudwatch", reply: `{"MetricDataResults": [{"Id": "m", "StatusCode": ` +
			`"Forbidden"}]}`, wantErr: "not complete: Forbidden"},
		"no next page": {dialect: "cloudwatch",
			reply: `{"MetricDataResults": [{"Id": "m", "StatusCode": "PartialData"}]}`, wantErr: "not complete"},
		"uneven": {dialect: "cloudwatch", reply: `{"MetricDataResults": [{"StatusCode": "Complete", ` +
			`"Values": [1]}]}`, wantErr: "not a query result"},
		"too wide": {dialect: "dynatrace", reply: `{"result": [{"dimensionCountRatio": 1.5, "data": []}]}`,
			wantErr: "narrow its filter"},
		"too long": {dialect: "dynatrace", reply: `{"result": [{"dataPointCountRatio": 1.5, "data": []}]}`,
			wantErr: "narrow its filter"},
		"job error": {dialect: "splunk", reply: event("error", `{"errors": ["`+bad+`"]}`), wantErr: "bad query"},
		"abort": {dialect: "splunk", reply: running + event("control-message", `{"event": "CHANNEL_ABORT"}`),
			wantErr: "CHANNEL_ABORT"},
		"no end": {dialect: "splunk", reply: running, wantErr: "the job did not end"},
		"series limit": {dialect: "splunk", reply: event("message",
			`{"message": {"messageCode": "FIND_LIMITED_RESULT_SET"}}`), wantErr: "narrow its filter"},
		"its own error": {dialect: "keptn", reply: `{"status": {"value": "0", "errMsg": "Prometheus is down"}}`,
			wantErr: "Prometheus is down"},
	})
}

func TestShapesOfValues(t *testing.T) {
	at := sample{minute: 9}
	mql := func(value string) string {
		return fmt.Sprintf(`{"timeSeriesData": [{"pointData": [{"values": [%s], "timeInterval": {"endTime": %q}}]}]}`,
			value, stamp(at.end()))
	}
	quantity := func(value string) string {
		return `{"kind": "ExternalMetricValueList", "items": [{"value": "` + value + `"}]}`
	}
	const counts = "#datatype,string,long,long,string\n#default,_result,,,\n,result,table,"
	runVendorCases(t, map[string]vendorCase{
		"result":      {dialect: "insights", reply: `{"results": [{"result": 2.5}]}`, want: []float64{2.5}},
		"percentiles": {dialect: "insights", reply: `{"results": [{"percentiles": {"95": 3}}]}`, want: []float64{3}},
		"two results": {dialect: "insights", reply: `{"results": [{"count": 1}, {"sum": 2}]}`, wantErr: "select one"},
		"apdex": {dialect: "nerdgraph",
			reply: nerdGraphResults(`{"count": 9, "s": 8, "t": 1, "f": 0, "score": 0.94}`), want: []float64{0.94}},
		"number facet": {dialect: "nerdgraph", reply: nerdGraphResults(`{"facet": "500", "pod": 500, "count": 2}`),
			want: []float64{2}},
		"two fields": {dialect: "nerdgraph", reply: nerdGraphResults(`{"count": 1, "sum.n": 2}`),
			wantErr: "select one"},
		"integer": {dialect: "stackdriver", reply: mql(`{"int64Value": "7"}`), want: []float64{7}},
		"boolean": {dialect: "stackdriver", reply: mql(`{"boolValue": true}`), want: []float64{1}},
		"distribution": {dialect: "stackdriver", reply: mql(`{"distributionValue": {"count": "3"}}`),
			wantErr: "percentile"},
		"nothing": {dialect: "stackdriver", reply: `{}`},
		"infinity": {dialect: "graphite", reply: graphitePage([]track{one("a", "1e9999")}, ""),
			want: []float64{math.Inf(1)}},
		"no times":  {dialect: "flux", reply: counts + "_value,pod\n,,0,4,a\n,,0,2,a\n", want: []float64{2, 4}},
		"no _value": {dialect: "flux", reply: counts + "n,pod\n,,0,4,a\n", wantErr: "no column _value"},
		"suffix":    {dialect: "external metrics", reply: quantity("2Ki"), want: []float64{2048}},
		"vast":      {dialect: "external metrics", reply: quantity("1e-999999999"), wantErr: "not a number"},
		"milliseconds": {
			dialect: "datadog", want: []float64{1},
			reply: strings.Replace(datadogPage([]track{{"a", []sample{{9, "1"}, {10, "2"}}}}, ""), `"interval": 60`,
				`"interval": 60000`, 1),
		},
	})
}

func TestJSONPaths(t *testing.T) {
	const reply = `{"rate": 0.5, "text": "12", "ok": false, "name": "` + planted +
		`", "none": [], "pods": [{"n": 1, "app": "web"}, {"n": 7, "app": "api"}]}`
	cases := map[string]vendorCase{}
	for path, tc := range map[string]vendorCase{
		".rate":                      {want: []float64{0.5}},
		"{$.text}":                   {want: []float64{12}},
		".ok":                        {want: []float64{0}},
		".pods[-1].n":                {want: []float64{7}},
		`.pods[?(@.app == "web")].n`: {want: []float64{1}},
		".pods[?(@.n > 1)].n":        {want: []float64{7}},
		".absent.deeper":             {},
		".none[0].n":                 {},
		".none[*].n":                 {},
		".name":                      {wantErr: "not a number"},
		".pods":                      {wantErr: "selects an object or a list"},
		".name[0]":                   {wantErr: "does not fit"},
	} {
		tc.dialect, tc.text, tc.reply = "json", "jsonPath: '"+path+"'", reply
		cases[path] = tc
	}
	runVendorCases(t, cases)
}

func TestJSONPostsABody(t *testing.T) {
	d := dialects()["json"]
	d.text = "path: search/\nbody: '{\"app\": \"web\"}'\njsonPath: .n"
	series, err := d.ask(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, dump(r), "POST /v1/search/ ", "Content-Type: application/json", `{"app": "web"}`)
		answer(`{"n": 3}`)(w, r)
	})
	wantNumbers(t, series, err, 3)
}

func TestJSONGainsNothingFromATrustedAddress(t *testing.T) {
	address := serve(t,
		func(http.ResponseWriter, *http.Request) { t.Error("another path of the operator's server was asked") })
	policy, err := httpclient.ParsePolicy("elsewhere.test")
	assert.Must(t, err)
	provider, query := dialects()["json"].at(t, address)
	_, err = provider.Query(t.Context(), httpclient.NewClients(policy.Trust(address+"/v1")), query)
	wantError(t, err, "-allowed-hosts")
}

func TestQueriesThatAreInvalidAtRest(t *testing.T) {
	for _, tc := range []struct{ provider, text, want string }{
		{"graphite", "sum(errors)", "no target"},
		{"cloudwatch", `{"Id": "m"}`, "not a JSON array"},
		{"cloudwatch", `[]`, "from 1 to 500"},
		{"json", ".rate", "must be YAML"},
		{"json", "jsonpth: .a", "jsonpth not found"},
		{"json", "path: /stats", "needs a jsonPath"},
		{"json", "jsonPath: .a[", "malformed"},
		{"json", "jsonPath: ..a", "too general"},
		{"json", "jsonPath: .a[0,0]", "too general"},
		{"json", "jsonPath: .a[*].b[*]", "too general"},
		{"json", "jsonPath: '{.a}{.b}'", "too general"},
		{"json", "{jsonPath: .a, path: /%2e%2e/admin}", "not below the address"},
		{"json", "{jsonPath: .a, path: //other.test/}", "not below the address"},
		{"keptn", "secrets/shop/a", "malformed"},
		{"keptn", "keptnmetric/shop", "malformed"},
		{"keptn", "keptnmetric/../a", "not the name of one"},
		{"keptn", "analysis/shop/a/soon", "duration"},
		{"keptn", "analysis/shop/a/1m/b", "arguments"},
		{"externalmetrics", "shop/..", "malformed"},
		{"externalmetrics", "shop/../bank/lag", "malformed"},
		{"externalmetrics", "shop/%2e%2e", "malformed"},
		{"externalmetrics", "shop/a%2Fb", "malformed"},
		{"externalmetrics", "shop/%252e", "malformed"},
		{"externalmetrics", "shop/lag?labelSelector=a%20b", "labelSelector"},
	} {
		provider, err := New(Config{Type: tc.provider, Address: "http://vendor.test", Region: "eu-west-1"})
		assert.Must(t, err)
		if err := Validate(provider, tc.text); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s %q: got %v, want %q", tc.provider, tc.text, err, tc.want)
		}
	}
}

func TestALongRunLooksBackTenWindows(t *testing.T) {
	period := Query{Window: 10 * time.Second, Since: testSince, Now: testNow}.period()
	if got := period.to.Sub(period.from); got != 100*time.Second {
		t.Errorf("it looks back %s", got)
	}
}

func TestSplunkAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"https://api.eu0.signalfx.com":                  "https://stream.eu0.signalfx.com",
		"wss://stream.us1.signalfx.com/v2/signalflow":   "https://stream.us1.signalfx.com",
		"https://api.us1.observability.splunkcloud.com": "https://stream.us1.observability.splunkcloud.com",
		"https://api.proxy.test/splunk/":                "https://api.proxy.test/splunk",
	} {
		provider, err := New(Config{Type: "splunk", Address: address, HasSecret: true})
		if s, ok := provider.(splunk); err != nil || !ok || s.address.String() != want {
			t.Errorf("%s gave %v, %v", address, s.address, err)
		}
	}
}

func TestSplunkDoesNotWaitForAHangUp(t *testing.T) {
	series, err := dialects()["splunk"].ask(t, func(w http.ResponseWriter, r *http.Request) {
		dump(r)
		answer(splunkStream([]track{one("a", "1")}, ""))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	wantNumbers(t, series, err, 1)
}

func TestCloudWatchJudgesAnExpressionAndNotItsInputs(t *testing.T) {
	queries, err := parseMetricDataQueries(
		`[{"Id": "e", "Expression": "m1 / m2"}, {"Id": "m1", "MetricStat": {"Period": 300}},
		{"Id": "m2", "ReturnData": true, "MetricStat": {"Period": 60}}, {"Id": "m", "MetricStat": {"Period": 60}}]`)
	assert.Must(t, err)
	got := join(queries, func(q metricDataQuery) string {
		return fmt.Sprint(q.ID, " ", q.ReturnData == nil || *q.ReturnData, " ", queries.step(q.ID))
	})
	if want := "e true 5m0s, m1 false 5m0s, m2 true 1m0s, m true 1m0s"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCloudWatchDropsOnlyWhatAnExpressionUses(t *testing.T) {
	for expression, want := range map[string]string{
		`SUM(METRICS())`:                              "[errors latency]",
		`SUM(METRICS("err"))`:                         "[errors]",
		`SUM(METRICS('err')) / latency`:               "[errors latency]",
		`SEARCH('{Shop} MetricName="errors"', 'Sum')`: "[]",
		`SELECT MAX(latency) FROM Shop`:               "[]",
	} {
		queries, err := parseMetricDataQueries(fmt.Sprintf(
			`[{"Id": "e", "Expression": %q}, {"Id": "errors", "MetricStat": {}}, {"Id": "latency", "MetricStat": {}}]`,
			expression))
		assert.Must(t, err)
		var dropped []string
		for _, q := range queries {
			if q.ReturnData != nil {
				dropped = append(dropped, q.ID)
			}
		}
		if got := fmt.Sprint(dropped); got != want {
			t.Errorf("%s: %s are not judged, want %s", expression, got, want)
		}
	}
}

func TestCloudWatchJudgesARatioThatHadAnIdleMinute(t *testing.T) {
	partial := func(code string) string {
		return strings.Replace(cloudWatchPage([]track{one("a", "1")}, ""), `"Complete"`,
			`"PartialData", "Messages": [{"Code": "`+code+`"}]`, 1)
	}
	runVendorCases(t, map[string]vendorCase{
		"arithmetic":    {dialect: "cloudwatch", reply: partial("ArithmeticError"), want: []float64{1}},
		"another cause": {dialect: "cloudwatch", reply: partial("MaxMetricsExceeded"), wantErr: "not complete"},
	})
}

func TestInfluxQLKnowsTheLengthOfSparseBuckets(t *testing.T) {
	const grouped = "SELECT sum(n) FROM e WHERE time > now() - 5m GROUP BY time(1m), pod fill(none)\n"
	rows := func(samples ...sample) string { return influxQLPage([]track{{"a", samples}}, "") }
	runVendorCases(t, map[string]vendorCase{
		"one, unfinished": {dialect: "influxql", text: grouped, reply: rows(sample{10, "1"})},
		"far apart": {dialect: "influxql", text: grouped, reply: rows(sample{6, "1"}, sample{9, "2"}),
			want: []float64{2}},
		"in a subquery": {dialect: "influxql", text: "SELECT max(sum) FROM (" + grouped + ")",
			reply: rows(sample{10, "1"}), want: []float64{1}},
	})
}

func TestExternalMetricNames(t *testing.T) {
	for text, want := range map[string]string{
		"lag":               "default/lag",
		"/lag":              "default/lag",
		"shop/pubsub|lag":   "shop/pubsub%7Clag",
		"shop/pubsub%7Clag": "shop/pubsub%7Clag",
	} {
		if r, _, err := parseExternalMetric(text); err != nil || !strings.HasSuffix(r.path, "/namespaces/"+want) {
			t.Errorf("%s gave %s, %v", text, r.path, err)
		}
	}
}

func TestCloudWatchJoinsASeriesAcrossPages(t *testing.T) {
	series, err := dialects()["cloudwatch"].ask(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(dump(r), "page-two") {
			answer(cloudWatchPage([]track{{"a", []sample{{7, "99"}}}}, ""))(w, r)
		} else {
			answer(strings.Replace(cloudWatchPage([]track{one("a", "1")}, "page-two"), "Complete", "PartialData", 1))(w,
				r)
		}
	})
	wantNumbers(t, series, err, 1)
}

// The real API server has the other outcomes, in test/integration/release.
func TestAnAnalysisOnOldKeptnIsDeletedWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var created, deleted atomic.Value
	d := dialects()["keptn"]
	d.text = "analysis/shop/slo"
	provider, query := d.at(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		var analysis keptnAnalysis
		switch {
		case !strings.Contains(r.URL.Path, "/v1beta1/"):
			http.NotFound(w, r)
		case r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&analysis) == nil:
			created.Store(r.URL.Path + "/" + analysis.Name)
		case r.Method == http.MethodDelete:
			deleted.Store(r.URL.Path)
		default:
			cancel()
			answer(`{"status": {"state": "Progressing"}}`)(w, r)
		}
	}))
	_, err := provider.Query(ctx, nil, query)
	wantError(t, err, "context canceled")
	if created.Load() == nil || created.Load() != deleted.Load() {
		t.Errorf("created %v, and deleted %v", created.Load(), deleted.Load())
	}
}
