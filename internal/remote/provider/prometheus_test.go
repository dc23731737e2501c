package provider

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func result(kind, value string) string {
	return fmt.Sprintf(`{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, value)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func ask(t *testing.T, config Config, query Query) ([]Series, error) {
	t.Helper()
	config.Type = Prometheus
	provider, err := New(config)
	assert.Must(t, err)
	return provider.Query(t.Context(), httpclient.NewClients(httpclient.Policy{}), query)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func TestNewRefuses(t *testing.T) {
	for want, config := range map[string]Config{
		`provider type "nagios" is not known: use one of cloudwatch, `: {Type: "nagios"},
		"has no address":       {Type: Prometheus},
		"address is not a URL": {Type: Prometheus, Address: "prometheus:9090"},
	} {
		_, err := New(config)
		wantError(t, err, want)
	}
}

func TestPrometheusReplies(t *testing.T) {
	for name, tc := range map[string]struct {
		status  int
		body    string
		want    []Series
		wantErr string
	}{
		"vector": {
			body: result("vector",
				`[{"metric":{"pod":"a"},"value":[1.5,"0.25"]},{"value":[1.5,"NaN"]},{"value":[1.5,"+Inf"]}]`),
			want: []Series{{Labels: map[string]string{"pod": "a"}, Value: 0.25}, {Value: math.NaN()}, {
				Value: math.Inf(1),
			}},
		},
		"scalar":           {body: result("scalar", `[1,"7"]`), want: []Series{{Value: 7}}},
		"empty":            {body: result("vector", `[]`)},
		"null":             {body: result("vector", `null`)},
		"range":            {body: result("matrix", `[]`), wantErr: "a range of values"},
		"string":           {body: result("string", `[1,"7"]`), wantErr: "neither"},
		"native histogram": {body: result("vector", `[{"histogram":[1,{"count":"1"}]}]`), wantErr: "not a number"},
		"wrong shape":      {body: result("vector", `{}`), wantErr: "malformed"},
		"login page":       {body: "<html>", wantErr: "not a query result"},
		"other JSON":       {body: "{}", wantErr: "not a query result"},
		"bad query": {status: 400, body: `{"status":"error","error":"1:5: parse error"}`,
			wantErr: ": 1:5: parse error"},
		"outage": {status: 503, body: "no healthy\nupstream", wantErr: ": no healthy upstream"},
		"huge":   {body: strings.Repeat(" ", maxReplyBytes+1), wantErr: "larger than 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(cmp.Or(tc.status, http.StatusOK))
				_, _ = io.WriteString(w, tc.body)
			})
			got, err := ask(t, Config{Address: address}, Query{Text: "up"})
			if tc.wantErr != "" {
				wantError(t, err, tc.wantErr)
			} else if diff := gocmp.Diff(tc.want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); err != nil ||
				diff != "" {
				t.Errorf("error %v, diff:\n%s", err, diff)
			}
		})
	}
}

func TestPrometheusSendsTheQueryVerbatim(t *testing.T) {
	short := "sum( # a comment\n\tup{note=\"two  spaces\"}\n)"
	for method, text := range map[string]string{
		http.MethodGet: short, http.MethodPost: short + strings.Repeat(" + 1", 2000),
	} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			got := []string{r.Method, r.URL.Path, r.FormValue("query"), r.FormValue("dedup")}
			if diff := gocmp.Diff([]string{method, "/select/0/api/v1/query", text, "true"}, got); diff != "" {
				t.Error(diff)
			}
			_, _ = io.WriteString(w, result("vector", "[]"))
		})
		if _, err := ask(t, Config{Address: address + "/select/0/?dedup=true"}, Query{Text: text}); err != nil {
			t.Error(err)
		}
	}
}

func TestPrometheusCredentials(t *testing.T) {
	basic := map[string][]byte{"username": []byte("robot"), "password": []byte("hunter2")}
	token := map[string][]byte{"token": []byte("hunter2\n"), "username": []byte("robot"), "password": []byte("other")}
	for name, tc := range map[string]struct {
		userInfo, header string
		secret           map[string][]byte
		want             string
	}{
		"token before basic and header": {secret: token, header: "Bearer old", want: "Bearer hunter2"},
		"basic before user info":        {secret: basic, userInfo: "someone:else@", want: "Basic cm9ib3Q6aHVudGVyMg=="},
		"header":                        {header: "Bearer hunter2", want: "Bearer hunter2"},
		"user info":                     {userInfo: "robot:hunter2@", want: "Basic cm9ib3Q6aHVudGVyMg=="},
	} {
		t.Run(name, func(t *testing.T) {
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !slices.Equal(r.Header["Authorization"], []string{tc.want}) ||
					!slices.Equal(r.Header["X-Key"], []string{"key-1", "key-2"}) {
					t.Errorf("got headers %v", r.Header)
				}
				http.Error(w, fmt.Sprint("refused hunter2 ", r.Header), http.StatusUnauthorized)
			})
			config := Config{
				Address: strings.Replace(address, "://", "://"+tc.userInfo, 1),
				Headers: map[string][]string{"x-key": {"key-1", "key-2"}},
			}
			if tc.header != "" {
				config.Headers["Authorization"] = []string{tc.header}
			}
			for range 2 { // The second query would show headers that pile up.
				_, err := ask(t, config, Query{Text: "up", Secret: tc.secret})
				wantError(t, err, "refused [redacted]")
				if text := err.Error(); strings.Contains(text, "hunter2") || strings.Contains(text, "cm9ib3Q") ||
					strings.Contains(text, "key-1") {
					t.Errorf("a credential is in %q", text)
				}
			}
		})
	}
}

func TestPrometheusRefusesASecretWithoutCredentials(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	_, err := ask(t, Config{Address: address},
		Query{Text: "up", Secret: map[string][]byte{"username": []byte("robot")}})
	wantError(t, err, "add the key token, or both username and password")
}

func TestPrometheusVerifiesCertificatesUnlessTold(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, result("vector", "[]"))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	_, err := ask(t, Config{Address: server.URL}, Query{Text: "up"})
	wantError(t, err, "certificate")
	if _, err := ask(t, Config{Address: server.URL, InsecureSkipVerify: true}, Query{Text: "up"}); err != nil {
		t.Error(err)
	}
}

// hung is a transport that never answers.
type hung struct{}

func (hung) RoundTrip(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, context.Cause(req.Context())
}

func TestPrometheusGivesUpAfterFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, err := New(Config{Type: Prometheus, Address: "http://prometheus.test/"})
		assert.Must(t, err)
		start, clients := time.Now(), anywhere().Wrapped(func(http.RoundTripper) http.RoundTripper { return hung{} })
		_, err = provider.Query(t.Context(), clients, Query{Text: "up"})
		wantError(t, err, "no reply from prometheus.test within 5s")
		if took := time.Since(start); took != 5*time.Second {
			t.Errorf("gave up after %s", took)
		}
	})
}

func TestPrometheusObeysThePolicy(t *testing.T) {
	address := serve(t,
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, result("vector", "[]")) })
	provider, err := New(Config{Type: Prometheus, Address: address})
	assert.Must(t, err)
	policy, err := httpclient.ParsePolicy("prometheus.test")
	assert.Must(t, err)
	_, err = provider.Query(t.Context(), httpclient.NewClients(policy), Query{Text: "up"})
	wantError(t, err, "-allowed-hosts")
	if _, err := provider.Query(t.Context(), httpclient.NewClients(policy.Trust(address)),
		Query{Text: "up"}); err != nil {
		t.Error(err)
	}
}

func TestPrometheusHidesAKeyInItsAddress(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no route for "+r.RequestURI, http.StatusNotFound)
	})
	_, err := ask(t, Config{Address: address + "/t/hunter2?key=hunter3"}, Query{Text: "up"})
	wantError(t, err, "no route for [redacted]/api/v1/query?deny_partial_response=1&[redacted]&partial_response=")
}
