package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func anywhere() *httpclient.Clients { return httpclient.NewClients(httpclient.Policy{}) }

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// hang answers nothing until the caller hangs up, which a server sees only once it has read the request.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// outcome is what a call returned, and the pauses that it asked for.
type outcome struct {
	Error, Pauses string
}

func callNow(t *testing.T, hook v1beta1.CanaryWebhook) outcome {
	t.Helper()
	var pauses []string
	client := &Client{clients: anywhere(), after: func(d time.Duration) <-chan time.Time {
		pauses = append(pauses, d.String())
		return time.After(0)
	}}
	var got outcome
	if err := client.Call(t.Context(), hook, Payload{}, nil); err != nil {
		got.Error = err.Error()
	}
	got.Pauses = strings.Join(pauses, " ")
	return got
}

func TestWireFormat(t *testing.T) {
	const envelope = `POST /gate?a=b application/json ` +
		`{"name":"web","namespace":"shop","phase":"Progressing","checksum":"5f7b","revision":"5f7b","images":["web:2"]`
	requests := make(chan string, 1)
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %s %s", r.Method, r.URL, r.Header.Get("Content-Type"), body)
	})
	for _, tc := range []struct {
		hook, payload map[string]string
		want          string
	}{
		{want: `}`},
		{
			hook:    map[string]string{"cmd": "{{ name }}", "eventType": "mine"},
			payload: map[string]string{"eventType": "Normal"},
			want:    `,"metadata":{"cmd":"{{ name }}","eventType":"Normal"}}`,
		},
	} {
		payload := Payload{
			Name: "web", Namespace: "shop", Phase: v1beta1.PhaseProgressing, Checksum: "5f7b", Revision: "5f7b",
			Images: []string{"web:2"}, Metadata: tc.payload,
		}
		if err := NewClient(anywhere()).Call(t.Context(),
			v1beta1.CanaryWebhook{URL: address + "/gate?a=b", Metadata: tc.hook}, payload, nil); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(envelope+tc.want, <-requests); diff != "" {
			t.Error(diff)
		}
		if tc.payload["cmd"] != "" || tc.hook["eventType"] == "Normal" {
			t.Error("the caller's maps were changed")
		}
	}
}

func TestStatusesAndRetries(t *testing.T) {
	for name, tc := range map[string]struct {
		statuses         []int // The last one repeats.
		body, retryAfter string
		retries          int32
		want             outcome
	}{
		"200":          {statuses: []int{200}},
		"204":          {statuses: []int{204}},
		"299":          {statuses: []int{299}},
		"304":          {statuses: []int{304}, want: outcome{Error: "status 304"}},
		"403 is final": {statuses: []int{403}, body: "Forbidden\n", retries: 3, want: outcome{Error: "Forbidden"}},
		"501 is final": {statuses: []int{501}, retries: 3, want: outcome{Error: "status 501"}},
		"500 keeps body": {statuses: []int{500}, body: "2 tests\nfailed\xff",
			want: outcome{Error: "status 500: 2 tests failed\uFFFD"}},
		"long body": {statuses: []int{400}, body: strings.Repeat("x", 1<<20),
			want: outcome{Error: strings.Repeat("x", 512) + "..."}},
		"recovers": {statuses: []int{502, 429, 200}, retries: 5, want: outcome{Pauses: "1s 2s"}},
		"gives up": {statuses: []int{500}, retries: 7,
			want: outcome{"status 500 (after 8 attempts)", "1s 2s 4s 8s 16s 30s 30s"}},
		"Retry-After": {statuses: []int{429, 503, 500, 200}, retryAfter: "45", retries: 3,
			want: outcome{Pauses: "45s 45s 4s"}},
		"Retry-After a day": {statuses: []int{429, 200}, retryAfter: "86400", retries: 1,
			want: outcome{Pauses: "5m0s"}},
		"final after retry": {statuses: []int{500, 403}, body: "no", retries: 3,
			want: outcome{"no (after 2 attempts)", "1s"}},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); len(body) == 0 {
					t.Error("an attempt had no payload")
				}
				w.Header().Set("Retry-After", tc.retryAfter)
				w.WriteHeader(tc.statuses[min(int(calls.Add(1)), len(tc.statuses))-1])
				_, _ = io.WriteString(w, tc.body)
			})
			if diff := cmp.Diff(tc.want,
				callNow(t, v1beta1.CanaryWebhook{URL: address, Retries: tc.retries})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTimeoutIsPerAttempt(t *testing.T) {
	address := serve(t, hang)
	want := outcome{"no reply from " + strings.TrimPrefix(address, "http://") + " within 10ms (after 2 attempts)", "1s"}
	if diff := cmp.Diff(want,
		callNow(t, v1beta1.CanaryWebhook{URL: address, Timeout: "10ms", Retries: 1})); diff != "" {
		t.Error(diff)
	}
}

func TestCancelEndsARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		hang(w, r)
	})
	if err := NewClient(anywhere()).Call(ctx, v1beta1.CanaryWebhook{URL: address, Timeout: "60m", Retries: 9},
		Payload{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCancelEndsAPause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	client := &Client{clients: anywhere(), after: func(time.Duration) <-chan time.Time {
		cancel()
		return nil
	}}
	if err := client.Call(ctx, v1beta1.CanaryWebhook{URL: address, Retries: 9}, Payload{}, nil); !errors.Is(err,
		context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDisableTLSSkipsOnlyVerification(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	if got := callNow(t, v1beta1.CanaryWebhook{URL: server.URL, Retries: 3}); !strings.Contains(got.Error,
		"certificate") || got.Pauses != "" {
		t.Errorf("want one attempt and a certificate error, got %+v", got)
	}
	if got := callNow(t, v1beta1.CanaryWebhook{URL: server.URL, DisableTLS: true}); got.Error != "" {
		t.Error(got.Error)
	}
}

func TestErrorsHideTheURL(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"Cannot POST": func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			http.Error(w, fmt.Sprintln("Cannot POST", r.URL, user, password), http.StatusNotFound)
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusTemporaryRedirect)
		},
		"Location": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", r.URL.Path+"%zz")
			w.WriteHeader(http.StatusFound)
		},
	} {
		address := strings.Replace(serve(t, handler), "://", "://secret-user:secret-password@", 1) +
			"/secret-path?key=secret-query"
		if got := callNow(t, v1beta1.CanaryWebhook{URL: address}); !strings.Contains(got.Error, want) ||
			strings.Contains(got.Error, "secret") {
			t.Errorf("got %q, want %q and no secret", got.Error, want)
		}
	}
}

func TestInvalidURL(t *testing.T) {
	want := outcome{Error: "the hook's url is not a URL of the form http://host or https://host"}
	if diff := cmp.Diff(want,
		callNow(t, v1beta1.CanaryWebhook{URL: "http://hook.test/secret%zz", Retries: 3})); diff != "" {
		t.Error(diff)
	}
}

func TestARefusalIsNotRetried(t *testing.T) {
	policy, err := httpclient.ParsePolicy("hooks.test")
	assert.Must(t, err)
	address := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	client := &Client{clients: httpclient.NewClients(policy), after: func(time.Duration) <-chan time.Time {
		t.Error("another attempt was planned")
		return time.After(0)
	}}
	err = client.Call(t.Context(), v1beta1.CanaryWebhook{URL: address, Retries: 3}, Payload{}, nil)
	if want := "host " + strings.TrimPrefix(address, "http://") + " is refused: it is not in the controller's " +
		"-allowed-hosts"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRepliesWithNoEnd(t *testing.T) {
	flood := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("x", 4096))
		}
	})
	if got := callNow(t, v1beta1.CanaryWebhook{URL: flood, Timeout: "1h"}); len(got.Error) != 515 {
		t.Errorf("a flood gave %q", got.Error)
	}
	stall := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusForbidden)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if got := callNow(t, v1beta1.CanaryWebhook{URL: stall, Timeout: "50ms"}); got.Error == "" {
		t.Error("a stalled refusal passed")
	}
	headers := serve(t,
		func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Big", strings.Repeat("x", 1<<20)) })
	if got := callNow(t, v1beta1.CanaryWebhook{URL: headers}); !strings.Contains(got.Error, "headers exceeded") {
		t.Errorf("huge headers gave %q", got.Error)
	}
}

func TestASignInPageIsNoApproval(t *testing.T) {
	page := strings.Replace(serve(t, func(http.ResponseWriter, *http.Request) {}), "127.0.0.1", "localhost", 1)
	gate := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, page, http.StatusFound) })
	if got := callNow(t, v1beta1.CanaryWebhook{URL: gate}); !strings.Contains(got.Error, "sign-in page") {
		t.Errorf("got %+v, want a refusal", got)
	}
}
