package provider

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// marked is an empty result of a type, with one more field in its envelope.
func marked(kind, field string) string {
	return strings.Replace(result(kind, "[]"), "{", "{"+field+",", 1)
}

func warned(text string) string { return fmt.Sprintf(`"warnings": ["deprecated flag", %q]`, text) }

func TestAPartialResultIsAnError(t *testing.T) {
	const store = "Addr: 10.0.0.7:10901 LabelSets: {replica=\"a\"} MinTime: 0 MaxTime: 9"
	for field, partial := range map[string]bool{
		`"isPartial": true`:  true,
		`"isPartial": false`: false,

		warned("fetch series for {replica=\"a\"} " + store + ": rpc error: code = Unavailable"):   true,
		warned("receive series from " + store + ": rpc error: code = Aborted"):                    true,
		warned("failed to receive any data in 10s from " + store + ": context canceled"):          true,
		warned("remote query error (eu:10901): rpc error: code = Unavailable"):                    true,
		warned("remote query warning (eu:10901): receive series from " + store + ": EOF"):         true,
		warned("remote_read: error sending request: connection refused"):                          true,
		warned("results truncated due to limit"):                                                  true,
		warned("No StoreAPIs matched for this query"):                                             false,
		warned(`PromQL warning: encountered a mix of histograms and floats for "partial"`):        false,
		warned(`remote query warning (eu:10901): PromQL info: might not be a counter: "partial"`): false,
		`"infos": ["PromQL info: metric might not be a counter"]`:                                 false,
	} {
		_, queryErr := ask(t, Config{Address: serve(t, answer(marked("vector", field)))}, Query{Text: "up"})
		provider, err := New(Config{Type: Prometheus, Address: serve(t, answer(marked("matrix", field)))})
		assert.Must(t, err)
		history, _ := provider.(HistoryProvider)
		_, samplesErr := history.Samples(t.Context(), anywhere(), Query{Text: "up", Window: time.Minute})
		for _, err := range []error{queryErr, samplesErr} {
			if (err != nil) != partial || partial && !strings.Contains(err.Error(), "is partial") {
				t.Errorf("%s: got error %v", field, err)
			}
		}
	}
}

func TestPrometheusAsksForAWholeResult(t *testing.T) {
	const workspace = "https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-12ab"
	for _, tc := range []struct{ dialect, address, want string }{
		{"prometheus", "https://thanos.test", "[false] [1]"},
		{"prometheus", "https://thanos.test?partial_response=true", "[true] [1]"},
		{"prometheus", "https://victoria.test?deny_partial_response=0", "[false] [0]"},
		{"sigv4", "https://thanos.test", "[false] [1]"},
		{"sigv4", workspace, "[] []"},
		{"google", "https://proxy.test", "[] []"},
	} {
		provider, query := dialects()[tc.dialect].at(t, tc.address)
		var got string
		_, err := provider.Query(t.Context(), anywhere().Wrapped(func(http.RoundTripper) http.RoundTripper {
			return roundTrip(func(r *http.Request) string {
				got = fmt.Sprint(r.URL.Query()["partial_response"], r.URL.Query()["deny_partial_response"])
				return result("vector", "[]")
			})
		}), query)
		if err != nil || got != tc.want {
			t.Errorf("%s at %s: sent %s, want %s (%v)", tc.dialect, tc.address, got, tc.want, err)
		}
	}
}

func TestAProxyInFrontOfGoogleIsAskedAgainWithoutTheParameters(t *testing.T) {
	series, err := dialects()["prometheus"].ask(t, func(w http.ResponseWriter, r *http.Request) {
		for name := range r.URL.Query() {
			if name != "query" && name != "time" {
				http.Error(w, `{"error": {"code": 400, "message": "Unknown name `+name+`"}}`, http.StatusBadRequest)
				return
			}
		}
		answer(prometheusPage([]track{one("a", "1")}, ""))(w, r)
	})
	wantNumbers(t, series, err, 1)
}
