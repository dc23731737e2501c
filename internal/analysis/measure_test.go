package analysis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

type providerFunc func(provider.Query) ([]provider.Series, error)

func (f providerFunc) Query(_ context.Context, _ *httpclient.Clients, q provider.Query) ([]provider.Series, error) {
	return f(q)
}

func answer(values ...float64) providerFunc {
	return func(provider.Query) (series []provider.Series, _ error) {
		for _, value := range values {
			series = append(series, provider.Series{Value: value})
		}
		return series, nil
	}
}

func checkWith(t *testing.T, metric string, provider providerFunc) Check {
	t.Helper()
	check := Compile(canaryWith(t, metric), testEnv())[0]
	check.provider = provider
	return check
}

// summary writes a status as "result value [min, max]unit message".
func summary(s v1beta1.CheckStatus) string {
	number := func(n *float64) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprint(*n)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s [%s, %s]%s %s", s.Result, number(s.Value), number(s.Min), number(s.Max),
		s.Unit, s.Message))
}

func TestVerdicts(t *testing.T) {
	const (
		success  = `{name: request-success-rate, threshold: 99}`
		duration = `{name: request-duration, thresholdRange: {max: 500.9}}`
		inline   = `{name: lag, query: q, threshold: 1, thresholdRange: {min: 2, max: 10}}`
		template = `{name: errors, templateRef: {name: errors}}`
		halt     = "Halt release.shop advancement "
		noValues = "Halt advancement no values found for "
	)
	nan, inf := math.NaN(), math.Inf(1)
	for _, tc := range []struct {
		metric string
		values []float64
		want   string
	}{
		{success, []float64{99}, "Pass 99 [99, -]%"},
		{success, []float64{98.99999999999999}, "Pass 99 [99, -]%"},
		{success, []float64{0}, "Fail 0 [99, -]% " + halt + "success rate 0.00% < 99%"},
		{success, []float64{200.0 / 3}, "Fail 66.6667 [99, -]% " + halt + "success rate 66.67% < 99%"},
		{success, []float64{98.9999999}, "Fail 98.9999999 [99, -]% " + halt + "success rate 99.00% < 99%"},
		{success, nil, "NoData - [99, -]% " + noValues +
			"traefik metric request-success-rate probably web.shop is not receiving traffic"},
		{duration, []float64{500.95}, "Pass 500 [-, 500]ms"},
		{duration, []float64{1200.4}, "Fail 1200 [-, 500]ms " + halt + "request duration 1.2s > 500ms"},
		{duration, []float64{inf}, "Fail - [-, 500]ms " + halt + "request duration +Inf > 500ms"},
		{inline, []float64{2, 10}, "Pass 10 [2, 10]"},
		{inline, []float64{2.5, 6, 9}, "Pass 2.5 [2, 10]"},
		{inline, []float64{11, -3, 5}, "Fail -3 [2, 10] " + halt + "lag -3.00 < 2"},
		{inline, []float64{1234567.8, 5}, "Fail 1.234568e+06 [2, 10] " + halt + "lag 1234567.80 > 10"},
		{inline, []float64{nan, 5}, "Pass 5 [2, 10]"},
		{inline, []float64{nan, 11}, "Fail 11 [2, 10] " + halt + "lag 11.00 > 10"},
		{inline, []float64{-inf, 5}, "Fail - [2, 10] " + halt + "lag -Inf < 2"},
		{inline, []float64{nan}, "NoData - [2, 10] " + noValues + "metric: lag"},
		{template, []float64{0}, "Pass 0 [-, 0]"},
		{template, []float64{1e-9}, "Fail 1e-09 [-, 0] " + halt + "errors 0.00 > 0"},
		{template, nil, "NoData - [-, 0] " + noValues + "custom metric: errors: the query matched no series"},
		{template, []float64{nan, nan},
			"NoData - [-, 0] " + noValues + "custom metric: errors: the query gave only NaN"},
		{`{name: any, query: q, thresholdRange: {}}`, []float64{-1, 7}, "Pass 7 [-, -]"},
		{`{name: request-success-rate, query: q, threshold: 0.9}`, []float64{0.5},
			"Fail 0.5 [0.9, -] " + halt + "request-success-rate 0.50 < 0.9"},
	} {
		for range 2 { // The order of the series must not matter.
			if got := summary(Measure(t.Context(), nil, []Check{checkWith(t, tc.metric, answer(tc.values...))},
				nil)[0]); got != tc.want {
				t.Errorf("%s with %v:\n got %s\nwant %s", tc.metric, tc.values, got, tc.want)
			}
			slices.Reverse(tc.values)
		}
	}
}

func TestOneBadCheckSpoilsNoOther(t *testing.T) {
	down := func(provider.Query) ([]provider.Series, error) { return nil, errors.New("status 503") }
	checks := []Check{
		checkWith(t, `{name: request-duration}`, down),
		checkWith(t, `{name: b, templateRef: {name: errors}}`, down),
		checkWith(t, `{name: c, query: q}`, func(provider.Query) ([]provider.Series, error) { panic("oops") }),
		checkWith(t, `{name: d, templateRef: {name: gone}}`, answer(0)),
		checkWith(t, `{name: e, templateRef: {name: errors, namespace: ops}}`, answer(0)),
		checkWith(t, `{name: f, query: q}`, answer(0)),
	}
	noSecret := func(context.Context, types.NamespacedName) (map[string][]byte, error) {
		return nil, errors.New("not found")
	}
	var got []string
	for _, status := range Measure(t.Context(), nil, checks, noSecret) {
		got = append(got, status.Name+" "+summary(status))
	}
	want := []string{
		"request-duration Error - [-, 0]ms Prometheus query failed for request-duration: status 503",
		"b Error - [-, 0] Metric query failed for b: status 503",
		"c Error - [-, 0] Prometheus query failed for c: internal error: oops",
		"d Error - [-, 0] Metric query failed for d: metric d: MetricTemplate shop/gone not found: create it, " +
			"or correct templateRef",
		"e Error - [-, 0] Metric template of e needs Secret ops/key: not found",
		"f Pass 0 [-, 0]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestChecksRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := checkWith(t, `{name: m, query: q}`, func(provider.Query) ([]provider.Series, error) {
			time.Sleep(time.Second) // The bubble's clock: no real time passes.
			return nil, nil
		})
		start := time.Now()
		Measure(t.Context(), nil, slices.Repeat([]Check{slow}, 2*maxConcurrent), nil)
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("two batches of one-second checks took %s", took)
		}
	})
}

func TestEachCheckGoesToItsOwnServerWithItsOwnCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path + " " + r.Header.Get("Authorization") + " " + r.Header.Get("X-Org") {
		case "/spec/api/v1/query  ", "/template/api/v1/query Bearer hunter2 team":
			_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"scalar","result":[0,"0"]}}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	c := canaryWith(t, `{name: request-duration}`, `{name: m, templateRef: {name: t}}`)
	c.Spec.MetricsServer = server.URL + "/spec"
	env := testEnv()
	env.MetricsServer = server.URL + "/flag"
	env.Template = func(string, string) (*v1beta1.MetricTemplate, error) {
		return &v1beta1.MetricTemplate{ObjectMeta: c.ObjectMeta,
			Spec: v1beta1.MetricTemplateSpec{Query: "q", Provider: v1beta1.MetricTemplateProvider{
				Type: "prometheus", Address: server.URL + "/template",
				Headers: map[string][]string{"X-Org": {"team"}}, SecretRef: &v1beta1.SecretReference{Name: "key"},
			}}}, nil
	}
	clients := httpclient.NewClients(httpclient.Policy{})
	secret := map[string][]byte{"token": []byte("hunter2")}
	read := func(context.Context, types.NamespacedName) (map[string][]byte, error) { return secret, nil }

	for _, status := range Measure(t.Context(), clients, Compile(c, env), read) {
		if status.Result != v1beta1.CheckPass {
			t.Error(summary(status))
		}
	}
	secret = nil
	if status := Measure(t.Context(), clients, Compile(c, env), read)[1]; !strings.Contains(status.Message,
		"the Secret holds no credentials") {
		t.Errorf("with an empty Secret: %s", summary(status))
	}
}
