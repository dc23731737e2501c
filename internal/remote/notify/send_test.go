package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// outcome is one attempt's error without the destination in front, and whether another attempt would follow.
type outcome struct {
	Error string
	Again bool
}

func sendNow(t *testing.T, policy httpclient.Policy, d Destination) (got outcome) {
	t.Helper()
	alert := Delivery{Message: messages["failed"], To: func(context.Context) (Destination, error) { return d, nil }}
	if err := NewSender(httpclient.NewClients(policy)).attempt(t.Context(), alert, time.Second); err != nil {
		failure, _ := errors.AsType[*httpclient.Failure](err)
		got = outcome{strings.TrimPrefix(err.Error(), d.String()+": "), failure != nil && failure.Transient}
	}
	return got
}

func TestRequests(t *testing.T) {
	for _, tc := range []struct{ name, path, want string }{
		{"slack", "/a", "/a Bearer hunter2"},
		{"msteams", "/a?sp=%2Frun&sig=b", "/a?sp=%2Frun&sig=b "},
		{"gchat", "/a?token=b%3D&key=c", "/a?token=b%3D&key=c "},
		{"rocket", "/a", "/a "},
		{"discord", "/a", "/a?wait=true "},
		{"discord", "/a/slack?thread_id=1", "/a?thread_id=1&wait=true "},
	} {
		requests, body := make(chan string, 1), render(t, tc.name, messages["failed"])
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if got, _ := io.ReadAll(r.Body); !bytes.Equal(got, body) {
				t.Errorf("%s was sent %s", tc.name, got)
			}
			requests <- fmt.Sprintf("%s %s %s %s", r.Method, r.Header.Get("Content-Type"), r.RequestURI,
				r.Header.Get("Authorization"))
			w.WriteHeader(http.StatusAccepted)
		})
		d := Destination{
			Type: tc.name, Address: address + tc.path, Token: "hunter2", Channel: "releases", Username: "flagger",
		}
		if got := sendNow(t, httpclient.Policy{}, d); got != (outcome{}) {
			t.Fatalf("%s: %+v", tc.name, got)
		}
		if diff := cmp.Diff("POST application/json "+tc.want, <-requests); diff != "" {
			t.Error(diff)
		}
	}
}

func TestReplies(t *testing.T) {
	const refused, teams = "the message was refused: ", "Microsoft Teams endpoint returned HTTP error "
	for name, tc := range map[string]struct {
		format, body string
		statuses     []int // The last one repeats.
		want         outcome
	}{
		"webhook": {format: "slack", statuses: []int{200}, body: "ok"},
		"bot":     {format: "slack", statuses: []int{200}, body: `{"ok":true}`},
		"bot refused": {format: "slack", statuses: []int{200}, body: `{"ok":false,"error":"not_in_channel"}`,
			want: outcome{Error: refused + "not_in_channel"}},
		"bot busy": {format: "slack", statuses: []int{200}, body: `{"ok":false,"error":"ratelimited"}`,
			want: outcome{refused + "ratelimited", true}},
		"echo in a 200": {format: "slack", statuses: []int{200}, body: `{"ok":false,"error":"hunter2 /hook/hunter3"}`,
			want: outcome{Error: refused + "[redacted] [redacted]"}},
		"echo in a 404": {format: "slack", statuses: []int{404}, body: "hunter2 /hook/hunter3",
			want: outcome{Error: "[redacted] [redacted]"}},
		"rocket": {format: "rocket", statuses: []int{200}, body: `{"success":true}`},
		"rocket refused": {format: "rocket", statuses: []int{200}, body: `{"success":false,"error":"no room"}`,
			want: outcome{Error: refused + "no room"}},
		"teams": {format: "msteams", statuses: []int{200}, body: "1"},
		"teams busy": {format: "msteams", statuses: []int{200}, body: teams + "429 with ContextId",
			want: outcome{refused + teams + "429", true}},
		"teams refused": {format: "msteams", statuses: []int{200}, body: teams + "413",
			want: outcome{Error: refused + teams + "413"}},
		"down":  {format: "gchat", statuses: []int{500}, want: outcome{"status 500", true}},
		"moved": {format: "slack", statuses: []int{308, 200}},
		"sent to a page": {format: "slack", statuses: []int{302, 200},
			want: outcome{Error: "the request was redirected in a way that drops the message: check the address"}},
	} {
		var calls atomic.Int32
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(tc.statuses[min(int(calls.Add(1)), len(tc.statuses))-1])
			_, _ = io.WriteString(w, tc.body)
		})
		got := sendNow(t, httpclient.Policy{},
			Destination{Type: tc.format, Address: address + "/hook/hunter3", Token: "hunter2"})
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAProxyIsUsedCheckedAndKeptSecret(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the proxy was bypassed") })
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "denied "+r.Header.Get("Proxy-Authorization"), http.StatusProxyAuthRequired)
	})
	policy, err := httpclient.ParsePolicy(strings.TrimPrefix(address, "http://"))
	assert.Must(t, err)
	d := Destination{Type: "gchat", Address: address, Proxy: strings.Replace(proxy, "://", "://robot:hunter2@", 1)}
	if got := sendNow(t, policy, d); !strings.HasPrefix(got.Error,
		"host "+strings.TrimPrefix(proxy, "http://")+" is refused") || got.Again {
		t.Errorf("with a proxy that is not listed: %+v", got)
	}
	if got := sendNow(t, policy.TrustProxies(d.Proxy), d); got != (outcome{Error: "denied Basic [redacted]"}) {
		t.Errorf("with the operator's proxy: %+v", got)
	}
}
