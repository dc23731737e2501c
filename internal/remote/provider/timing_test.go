package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func minute(n int) time.Time { return sample{minute: n}.start() }

// askAt puts a query to a dialect at a time, about a revision whose traffic began at testSince.
func askAt(t *testing.T, name, text string, now time.Time, handler http.HandlerFunc) ([]Series, error) {
	t.Helper()
	d := dialects()[name]
	d.text, d.settles = cmp.Or(text, d.text), now.Sub(testNow)
	return d.ask(t, handler)
}

// filled has 9 errors a minute up to a minute, and then zeros for what has not arrived, up to another.
func filled(arrived, last int) []track {
	var samples []sample
	for n := 6; n <= last; n++ {
		samples = append(samples, sample{n, map[bool]string{true: "9", false: "0"}[n <= arrived]})
	}
	return []track{{"a", samples}}
}

func TestAZeroThatStandsForLateDataIsNotJudged(t *testing.T) {
	for _, tc := range []struct {
		dialect, text string
		// late is how many of the minutes that are over have not arrived.
		late int
	}{
		{"cloudwatch", `[{"Id": "m", "Expression": "FILL(e, 0)"}, {"Id": "e", "MetricStat": {"Period": 60}}]`, 3},
		{"datadog", "default_zero(sum:errors{*})", 2},
		{"datadog", "sum:aws.elb.httpcode_elb_5xx{*}.as_count()", 20},
		{"datadog", "sum:errors{*}.as_count()/sum:gcp.loadbalancing.https.request_count{*}.as_count()", 8},
		{"nerdgraph", "", 2},
		{"insights", "", 2},
		{"splunk", "data('errors', extrapolation='zero').publish()", 2},
		{"stackdriver", "fetch k8s_container | value or_else(val(), 0)", 4},
		{"graphite", "target=transformNull(errors)", 1},
		{"influxql", "SELECT sum(n) FROM e GROUP BY time(1m) fill(0)", 1},
		{"influxql", "SELECT count(n) FROM e GROUP BY time(1m)", 1},
		{"flux", "from(bucket: b) |> aggregateWindow(every: 1m, fn: count)", 1},
	} {
		t.Run(tc.dialect+" "+tc.text, func(t *testing.T) {
			tracks, now := filled(39-tc.late, 39), minute(40).Add(5*time.Second)
			reply := dialects()[tc.dialect].reply(tracks, "")
			if tc.dialect == "flux" {
				reply = fluxWindows(tracks[0].samples)
			}
			series, err := askAt(t, tc.dialect, tc.text, now, answer(reply))
			wantNumbers(t, series, err, 9)
		})
	}
}

func TestNothingIsAskedUntilAPeriodHasSettled(t *testing.T) {
	for _, tc := range []struct {
		dialect, text string
		after         time.Duration
	}{
		{"cloudwatch", "", 3 * time.Minute},
		{"cloudwatch", `[{"Id": "m", "MetricStat": {"Period": 300}}]`, 10 * time.Minute},
		{"datadog", "", 2*time.Minute + 59*time.Second},
		{"datadog", "avg:aws.elb.latency{*}", 20 * time.Minute},
		{"datadog", "moving_rollup(sum:errors{*}, 600, 'sum')", 12 * time.Minute},
		{"nerdgraph", "", 2 * time.Minute},
		{"dynatrace", "errors:default(0)", 2 * time.Minute},
		{"dynatrace", "errors:avg:rollup(avg,15m)", 15 * time.Minute},
		{"splunk", "data('errors').mean(over='10m').publish()", 10 * time.Minute},
		{"keptn", "analysis/shop/slo", 0},
	} {
		t.Run(tc.dialect+" "+tc.text, func(t *testing.T) {
			series, err := askAt(t, tc.dialect, tc.text, testSince.Add(tc.after),
				func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
			wantNumbers(t, series, err)
		})
	}
}

func TestDatadogJudgesTheMeanOfTheInterval(t *testing.T) {
	// Buckets of 20 seconds, of which the last is not over at testNow.
	var points []string
	for i, value := range []string{"500", "30", "null", "0", "700"} {
		at := minute(9).Add(time.Duration(i) * 20 * time.Second)
		points = append(points, fmt.Sprintf("[%d, %s]", at.UnixMilli(), value))
	}
	reply := `{"status": "ok", "series": [{"interval": 20, "pointlist": [` + strings.Join(points, ",") + `]}]}`
	series, err := dialects()["datadog"].ask(t, answer(reply))
	wantNumbers(t, series, err, 15)
}

func TestDatadogsRange(t *testing.T) {
	for _, tc := range []struct {
		text          string
		now, from, to time.Time
	}{
		{"avg:aws.elb.latency{*}", minute(40), minute(5), minute(15)},
		{"avg:latency{service:aws.lambda}", minute(40), minute(28), minute(38)},
		{"sum:errors{*}.as_count()", minute(10), minute(-2), minute(8)},
		{"cumsum(sum:errors{*}.as_count())", minute(10), testSince, minute(8)},
	} {
		var got string
		_, err := askAt(t, "datadog", tc.text, tc.now, func(w http.ResponseWriter, r *http.Request) {
			got = r.FormValue("from") + " " + r.FormValue("to")
			answer(datadogPage(nil, ""))(w, r)
		})
		if want := fmt.Sprint(tc.from.Unix(), tc.to.Unix()); err != nil || got != want {
			t.Errorf("%s: asked for %s, want %s (%v)", tc.text, got, want, err)
		}
	}
}

func TestDelayAndSettling(t *testing.T) {
	for _, tc := range []struct {
		dialect, text   string
		delay, settling float64 // In minutes.
	}{
		{"prometheus", "", 0, 0}, {"sigv4", "", 0, 0}, {"json", "", 0, 0}, {"keptn", "", 15, 0},
		{"external metrics", "", 15, 0}, {"google", "", 8, 5},
		{"cloudwatch", "", 15, 0}, {"datadog", "", 15, 0}, {"dynatrace", "", 15, 0}, {"graphite", "", 15, 0},
		{"flux", "", 15, 0}, {"influxql", "", 15, 0}, {"nerdgraph", "", 15, 0}, {"splunk", "", 15, 0},
		{"stackdriver", "", 15, 0},
		{"cloudwatch", `[{"Id": "m", "MetricStat": {"Period": 300}}]`, 25, 0},
		{"datadog", "avg:aws.elb.latency{*}", 35, 0},
		{"datadog", "avg:azure.vm.percentage_cpu{*}", 20, 0},
		{"datadog", "avg:shop.aws.calls{host:aws.example}", 15, 0},
		{"datadog", "avg:errors{*}.rollup(sum, 600)", 27, 0},
		{"nerdgraph", "SELECT count(*) FROM Log SINCE 30 MINUTES ago", 15, 0},
		{"nerdgraph", "SELECT count(*) FROM Log SINCE 30 MINUTES ago COMPARE WITH 1 day ago", 35, 0},
		{"flux", "from(bucket: b) |> range(start: -1h) |> mean()", 15, 0},
		{"flux", "from(bucket: b) |> range(start: -1h) |> timeShift(duration: 1h) |> mean()", 65, 0},
		{"influxql", "SELECT mean(n) FROM e WHERE time > now() - 20m", 15, 0},
		{"influxql", "SELECT mean(n) FROM e WHERE time > now() - 20m AND time < now() - 10m", 25, 0},
		{"graphite", "target=movingAverage(errors, '20min')", 25, 0},
		{"graphite", "target=movingAverage(errors, '99999999999999999999w')", 365*24*60 + 5, 0},
	} {
		d := dialects()[tc.dialect]
		provider, _ := d.at(t, "http://vendor.test")
		delay, settling := DataDelay(provider, cmp.Or(tc.text, d.text)), SettlingTime(provider)
		if delay.Minutes() != tc.delay || settling.Minutes() != tc.settling {
			t.Errorf("%s %s: the delay is %s, and the settling %s", tc.dialect, tc.text, delay, settling)
		}
	}
}

func TestNRQLGetsAWindow(t *testing.T) {
	young := Query{Window: time.Hour, Since: testSince, Now: testNow}
	since := fmt.Sprintf("\nSINCE %d", minute(6).UnixMilli())
	both := fmt.Sprintf("%s UNTIL %d", since, testNow.UnixMilli())
	for text, want := range map[string]string{
		"SELECT 1 FROM a SINCE 5 minutes ago":     "",
		"SELECT 1 FROM a UNTIL 1 minute ago":      since,
		"SELECT 1 FROM a WHERE b = 'ever since '": both,
		"SELECT 1 FROM a -- since it is slow":     both,
	} {
		young.Text = text
		if got, begun := withNRQLWindow(young, young.period()); !begun || got != text+want {
			t.Errorf("got %q, want %q", got, text+want)
		}
	}
}

// fluxRows is one table, whose columns of times are filled in by cells.
func fluxRows(columns string, samples []sample, cells func(sample) string) string {
	text := "#datatype,long" + strings.Repeat(",dateTime:RFC3339", strings.Count(columns, ",")+1) + ",double\n"
	text += ",table," + columns + ",_value\n"
	for _, s := range samples {
		text += ",0," + cells(s) + "," + s.value + "\n"
	}
	return text
}

func fluxWindows(samples []sample) string {
	return fluxRows("_time", samples, func(s sample) string { return stamp(s.end()) })
}

// Each reply is about the time from a minute on. Minute 5 began before the revision's traffic, and minute 6 after.
func TestAValueThatCoversEarlierTimeIsNoData(t *testing.T) {
	flux := func(columns string, from int, after ...time.Time) string {
		cells := stamp(minute(from))
		for _, at := range after {
			cells += "," + stamp(at)
		}
		return fluxRows(columns, []sample{{value: "7"}}, func(sample) string { return cells })
	}
	// The server's clock is a little ahead.
	stop := testNow.Add(time.Second)
	minutes := func(format string, n int) string { return fmt.Sprintf(format, n) }
	graphite := graphitePage([]track{{"a", []sample{{8, "null"}, {9, "7"}}}}, "")

	for name, reply := range map[string]func(from int) (text, reply string){
		"flux: an aggregate": func(from int) (string, string) {
			return "range(start: v) |> mean()", flux("_start,_stop", from, stop)
		},
		"flux: an aggregate stamped with its stop": func(from int) (string, string) {
			return "range(start: v) |> mean() |> duplicate()", flux("_start,_stop,_time", from, stop, stop)
		},
		"flux: an aggregate with no times": func(from int) (string, string) {
			return minutes("range(start: -%dm30s) |> mean() |> join(range(start: -1d))", 10-from), flux("other", 0)
		},
		"flux: the last window, which the range cut short": func(from int) (string, string) {
			return "aggregateWindow(every: 1d, fn: mean) |> last()", flux("_start,_stop,_time", from, stop, stop)
		},
		"flux: a window": func(from int) (string, string) {
			return minutes("aggregateWindow(every: %dm, fn: sum)", 10-from), flux("_start,_time", 0, minute(10))
		},
		"flux: a window dated by its start": func(from int) (string, string) {
			return `aggregateWindow(every: 2m, fn: sum, timeSrc: "_start")`, flux("_time", from)
		},
		"flux: a window whose length is a variable": func(from int) (string, string) {
			return "aggregateWindow(every: v, fn: sum)", fluxWindows([]sample{{from - 1, "1"}, {from, "7"}})
		},
		"nerdgraph: its own SINCE": func(from int) (string, string) {
			window := fmt.Sprintf(`"timeWindow": {"begin": %d}, "facets"`, minute(from).UnixMilli())
			reply := strings.Replace(nerdGraphResults(`{"count": 7}`), `"facets"`, window, 1)
			return "SELECT count(*) FROM Log SINCE today", reply
		},
		"insights: its own SINCE": func(from int) (string, string) {
			return "SELECT count(*) FROM Log SINCE today",
				fmt.Sprintf(`{"results": [{"count": 7}], "metadata": {"beginTimeMillis": %d}}`,
					minute(from).UnixMilli())
		},
		"graphite: a moving window of time": func(from int) (string, string) {
			return minutes(`target=movingAverage(scale(a.{b,c}, 60), "%dmin")`, 9-from), graphite
		},
		"graphite: a moving window of points": func(from int) (string, string) {
			return minutes("target=a|movingSum(windowSize=%d)", 9-from), graphite
		},
		"graphite: an integral": func(from int) (string, string) {
			return "target=integral(a)&from=-5min",
				graphitePage([]track{{"a", []sample{{from, "1"}, {from + 1, "7"}}}}, "")
		},
		"splunk: a rolling window": func(from int) (string, string) {
			return minutes("data('a').sum(over='%dm').publish()", 9-from), splunkStream([]track{one("a", "7")}, "")
		},
		"stackdriver: an aligned gauge": func(from int) (string, string) {
			const point = `{"values": [{"doubleValue": 7}], "timeInterval": {"startTime": %q, "endTime": %[1]q}}`
			return minutes("fetch a | align rate(%dm) | every 1m", 10-from),
				`{"timeSeriesData": [{"pointData": [` + fmt.Sprintf(point, stamp(minute(10))) + `]}]}`
		},
		"external metrics: a rate": func(from int) (string, string) {
			window := `"window": ` + strconv.Itoa((10-from)*60) + `, "value"`
			return "", strings.Replace(externalMetricsPage([]track{one("a", "7")}, ""), `"value"`, window, 1)
		},
		"keptn: a range": func(from int) (string, string) {
			spec := minutes(`"spec": {"range": {"interval": "%dm"}}, "status"`, 10-from)
			return "", strings.Replace(keptnMetricObject([]track{one("a", "7")}, ""), `"status"`, spec, 1)
		},
	} {
		for from, want := range map[int][]float64{5: nil, 6: {7}} {
			t.Run(fmt.Sprint(name, " from minute ", from), func(t *testing.T) {
				dialect, _, _ := strings.Cut(name, ":")
				text, body := reply(from)
				series, err := askAt(t, dialect, text, testNow, answer(body))
				wantNumbers(t, series, err, want...)
			})
		}
	}
}

func TestALoneBucketThatIsNotOverIsNoData(t *testing.T) {
	open := []track{{"a", []sample{{10, "1"}}}}
	runVendorCases(t, map[string]vendorCase{
		"summary": {dialect: "graphite", text: "target=summarize(a, '1min')", reply: graphitePage(open, "")},
	})
}

func TestAFluxWindowThatIsCutShortIsJudgedOnlyIfItIsAlone(t *testing.T) {
	const last = "range(start: v) |> aggregateWindow(every: %s, fn: mean) |> last()"
	rows := func(samples ...sample) string { return fluxCSV([]track{{"a", samples}}, "") }
	open := sample{10, "1"}
	runVendorCases(t, map[string]vendorCase{
		"alone":       {dialect: "flux", text: fmt.Sprintf(last, "1m"), reply: rows(open), want: []float64{1}},
		"too long":    {dialect: "flux", text: fmt.Sprintf(last, "1d"), reply: rows(open)},
		"after whole": {dialect: "flux", reply: rows(sample{9, "2"}, open), want: []float64{2}},
	})
}

func TestKeptnReadsTheLastStoredResult(t *testing.T) {
	metric := func(stored int, results ...string) string {
		const text = `{"spec": {"range": {"interval": "1m", "storedResults": %d}},
			"status": {"value": "1", "lastUpdated": %q, "intervalResults": [%s]}}`
		return fmt.Sprintf(text, stored, stamp(testNow), strings.Join(results, ","))
	}
	result := func(n int, value, failure string) string {
		return fmt.Sprintf(`{"value": %q, "errMsg": %q, "lastUpdated": %q}`, value, failure, stamp(minute(n)))
	}
	good, failed := result(9, "7", ""), result(8, "", "Prometheus is down")
	runVendorCases(t, map[string]vendorCase{
		"the last":         {dialect: "keptn", reply: metric(3, result(7, "2", ""), failed, good), want: []float64{7}},
		"its error":        {dialect: "keptn", reply: metric(3, good, failed), wantErr: "Prometheus is down"},
		"too early":        {dialect: "keptn", reply: metric(3, result(6, "2", ""))},
		"none yet":         {dialect: "keptn", reply: metric(3)},
		"no longer stored": {dialect: "keptn", reply: metric(0, good), want: []float64{1}},
	})
}

func TestAKeptnAnalysisReachesNoFurtherBackThanTheTraffic(t *testing.T) {
	for duration, want := range map[string]string{"2m": "2m0s", "1h": "5m20s"} {
		var created keptnAnalysis
		series, err := askAt(t, "keptn", "analysis/shop/slo/"+duration, testNow,
			func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&created) != nil {
					t.Error("the Analysis is malformed")
				}
				answer(`{"status": {"state": "Completed", "pass": true}}`)(w, r)
			})
		wantNumbers(t, series, err, 1)
		if got := created.Spec.Timeframe.Recent; got != want {
			t.Errorf("an Analysis of %s covers %s, want %s", duration, got, want)
		}
	}
}
