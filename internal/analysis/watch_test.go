package analysis

import (
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestChecksThatFollowThePrimary(t *testing.T) {
	for metric, want := range map[string][2]string{
		`{name: request-success-rate, threshold: 99}`:              {"shop-web-canary", "shop-web-primary"},
		`{name: request-duration, threshold: 500, compare: {}}`:    {"shop-web-canary", "shop-web-primary"},
		`{name: m, query: "a{w='{{ workload }}',s='{{ side }}'}"}`: {"'web',s='canary'", "'web-primary',s='primary'"},
		`{name: m, query: "a{pod=~'{{ pods }}'}"}`:                 {"'web-[0-9", "'web-primary-[0-9"},
	} {
		c := canaryWith(t, metric)
		inRun, inWatch := Compile(c, testEnv())[0], ForWatch(c, testEnv())[0]
		assert.Must(t, inWatch.Unwatched)
		assert.Contains(t, inRun.Query(), want[0])
		assert.Contains(t, inWatch.Query(), want[1])
		assert.Equal(t, "whether the watch of "+metric+" names the canary", strings.Contains(inWatch.Query(), want[0]),
			false)
	}
}

func TestACheckThatCannotFollowIsOnlyShown(t *testing.T) {
	apisix, knative := testEnv(), testEnv()
	knative.Provider = "knative"
	apisix.Router, _ = registry.Lookup("apisix")
	for _, c := range []struct {
		env          Env
		metric, want string
	}{
		{testEnv(), `{name: m, query: "a{app='{{ target }}'}"}`, "{{ workload }} or {{ pods }}"},
		{testEnv(), `{name: request-duration, compare: {}}`, "no bounds"},
		{knative, `{name: m, query: "{{ workload }}"}`, "Knative"},
		{apisix, `{name: request-success-rate}`, "does not count the primary's requests apart"},
	} {
		canary := canaryWith(t, c.metric)
		canary.Spec.RouteRef = &v1beta1.LocalObjectReference{Name: "web"}
		status := Measure(t.Context(), nil, ForWatch(canary, c.env), nil)[0] // with no client, so no query
		assert.Equal(t, c.metric, []any{status.Result, status.DryRun}, []any{v1beta1.CheckPending, true})
		assert.Contains(t, status.Message, c.want)
	}
}

func TestAWatchCoversNoTimeOfTheRevisionBefore(t *testing.T) {
	const query = `rate(errors{app="web-primary"}[1h])`
	assert.Equal(t, "a baseline in a run", shortenRanges(query, false, time.Minute, time.Minute), query)
	assert.Contains(t, shortenRanges(query, true, time.Minute, time.Minute), "[1m]")
}
