package provider

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// sentAs returns the text that a provider sends for a query at a time, or "" if it asks nothing yet.
func sentAs(t *testing.T, name, text string, now time.Time, hasMin bool) (sent string) {
	t.Helper()
	d := dialects()[name]
	d.text, d.settles, d.config.HasMin = text, now.Sub(testNow), hasMin
	_, err := d.ask(t, func(w http.ResponseWriter, r *http.Request) {
		var body fluxRequest
		_ = json.NewDecoder(r.Body).Decode(&body) // only Flux has one
		sent = body.Query + r.FormValue("q") + r.FormValue("nrql")
		answer(d.reply([]track{one("a", "7")}, ""))(w, r)
	})
	assert.Must(t, err)
	return sent
}

func TestARangeIsShortenedToTheRevisionsTraffic(t *testing.T) {
	since, whole, millis := stamp(testSince), stamp(minute(6)), formatInt(minute(6).UnixMilli())
	for _, tc := range []struct{ dialect, text, old, new string }{
		{"flux", `range(start: -2h) |> filter(fn: (r) => r.code =~ /5../) |> count()`, "-2h", since},
		{"flux", "// range(start: -1d)\nrange(stop: -1m, start: -1h30m) |> mean()", "-1h30m", since},
		{"flux", `range(start: -2h, stop: now()) |> aggregateWindow(every: 1m, fn: sum) |> max()`, "-2h", whole},
		{"influxql", `SELECT count(n) FROM e WHERE "time" > now() - 2h`, "> now() - 2h", ">= '" + since + "'"},
		{
			"influxql", `SELECT sum(n) FROM e WHERE time >= now()-2h AND time < now() GROUP BY time(1m)`,
			">= now()-2h", ">= '" + whole + "'",
		},
		{"insights", `SELECT count(*) FROM Log WHERE a = ' since 1 day ago' SINCE 2 hours ago`, "2 hours ago", millis},
		{"insights", `SELECT count(*) FROM Log since 1 HOUR ago UNTIL 2 minutes ago`, "1 HOUR ago", millis},
	} {
		want := strings.Replace(tc.text, tc.old, tc.new, 1)
		if got := sentAs(t, tc.dialect, tc.text, testNow, false); got != want {
			t.Errorf("sent %q, want %q", got, want)
		}
		if got := sentAs(t, tc.dialect, tc.text, testSince.Add(20*time.Second), false); got != "" {
			t.Errorf("sent %q before any data could have come", got)
		}
		if got := sentAs(t, tc.dialect, tc.text, testSince.Add(3*time.Hour), false); got != tc.text {
			t.Errorf("sent %q for a revision that is older than the range", got)
		}
	}
}

func TestARangeWhoseMeaningWouldChangeIsSentAsItIs(t *testing.T) {
	for dialect, texts := range map[string][]string{
		"flux": {
			"a = range(start: -2h)\nb = range(start: -1d)", "range(start: -25h, stop: -24h)", "range(start: -2mo)",
			"range(start: -2h, stop: v)", "range(start: -2h) |> timeShift(duration: 1h)",
			"range(start: -2h) |> filter(fn: (r) => r._time < v)", "range(start: -2h) |> window(every: v)",
		},
		"influxql": {
			"SELECT mean(n) FROM e WHERE time > now() - 2h AND time < now() - 1h",
			"SELECT mean(n) FROM e WHERE time > now() - 2h - 1d",
			"SELECT mean(n) FROM (SELECT n FROM e WHERE time > now() - 1d) WHERE time > now() - 2h",
		},
		"insights": {
			"SELECT count(*) FROM Log SINCE 2 hours ago COMPARE WITH 1 day ago",
			"SELECT count(*) FROM Log SINCE 2 hours ago UNTIL 1 hour ago",
			"SELECT count(*) FROM Log SINCE 2 hours ago TIMESERIES",
		},
	} {
		for _, text := range texts {
			if got := sentAs(t, dialect, text, testNow, false); got != text {
				t.Errorf("sent %q for %q", got, text)
			}
		}
	}
}

func TestACountWithAMinimumKeepsItsRange(t *testing.T) {
	for _, tc := range []struct {
		dialect, text string
		kept          bool
	}{
		{"flux", `range(start: -2h) |> filter(fn: (r) => r.a == "/" and r.b =~ /2../) |> count()`, true},
		{"flux", "range(start: -2h) |> mean()", false},
		{"influxql", "SELECT sum(n) FROM e WHERE time > now() - 2h", true},
		{"influxql", "SELECT sum(ok) / sum(n) FROM e WHERE time > now() - 2h", false},
		{"insights", "SELECT count(*) FROM Log SINCE 2 hours ago", true},
		{"insights", "SELECT percentage(count(*), WHERE ok) FROM Log SINCE 2 hours ago", false},
	} {
		if got := sentAs(t, tc.dialect, tc.text, testNow, true); (got == tc.text) != tc.kept || got == "" {
			t.Errorf("sent %q for %q", got, tc.text)
		}
		d := dialects()[tc.dialect]
		d.config.HasMin = true
		provider, _ := d.at(t, "http://vendor.test")
		if delay := DataDelay(provider, tc.text); (delay > 2*time.Hour) != tc.kept {
			t.Errorf("%s has a delay of %s", tc.text, delay)
		}
	}
}

func TestFlaggersFluxTemplateIsJudgedEarlyInARun(t *testing.T) {
	reply := fluxRows("_start,_stop", []sample{{value: "7"}}, func(sample) string {
		return stamp(testSince) + "," + stamp(testNow)
	})
	series, err := askAt(t, "flux", `from(bucket: "default") |> range(start: -2h) |> count()`, testNow, answer(reply))
	wantNumbers(t, series, err, 7)
}
