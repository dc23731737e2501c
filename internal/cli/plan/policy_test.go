package plan

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	app = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1"}]}}}}`
	policy = `{apiVersion: haldane.dev/v1alpha1, kind: CanaryPolicy, metadata: {name: standard},
  spec: {analysis: {iterations: 3}}}`
	canary = `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web, namespace: shop, uid: a,
  generation: 1}, spec: {provider: kubernetes, targetRef: {apiVersion: apps/v1, kind: Deployment, name: web},
  service: {port: 80}, policyRef: {name: standard}, analysis: {webhooks: [{name: own, url: "http://own"}]}}`
	// The list is locked, so a stand-in that kept the Canary's own hook would be reported as overruling it.
	status = `, status: {plan: {id: a, generation: 1, policy: standard, locked: [webhooks],
  analysis: {iterations: 3, webhooks: [{name: theirs, url: "http://theirs"}, {name: own, url: "http://own"}]},
  origins: [{field: iterations, from: CanaryPolicy}, {field: webhooks, name: theirs, from: CanaryPolicy},
    {field: webhooks, name: own, from: Canary}]}}`
)

func parse(t *testing.T, text string) *manifest.Set {
	t.Helper()
	files := &manifest.Set{}
	assert.Must(t, files.Parse("in.yaml", []byte(text)))
	return files
}

// clusterWith holds only a Canary, and answers every request for a policy with a code.
func clusterWith(t *testing.T, canary string, code int) dynamic.Interface {
	t.Helper()
	stored := parse(t, canary).Documents[0].Object
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		items, last := []any{}, r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
		switch {
		case strings.Contains(r.URL.Path, "/canarypolicies"):
			w.WriteHeader(code)
			return
		case last == "canaries":
			items = append(items, stored)
		case !strings.HasSuffix(last, "s"): // a name
			w.WriteHeader(http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}))
	t.Cleanup(server.Close)
	return dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1})
}

func TestAPlanWithAPolicyThatCannotBeRead(t *testing.T) {
	controllers, err := discover.Assume(nil)
	assert.Must(t, err)
	for name, test := range map[string]struct {
		code          int
		status, files string
		want          string
	}{
		"no CRD":               {http.StatusNotFound, "", app, "Blocked PolicyNotFound"},
		"no right":             {http.StatusForbidden, "", app, "Unknown you may not get CanaryPolicy standard"},
		"no right, and a file": {http.StatusForbidden, "", app + "\n---\n" + policy, "Initialize standard"},
		"no right, and a plan": {http.StatusForbidden, status, app, "Initialize standard from the status"},
	} {
		o := Options{
			Cluster: clusterWith(t, canary+test.status+"}", test.code), Controllers: controllers,
			Canaries: []types.NamespacedName{{Namespace: "shop", Name: "web"}},
		}
		_, err := o.AddFiles(t.Context(), parse(t, test.files), "shop")
		assert.Must(t, err)
		p := Make(t.Context(), o).Canaries[0]
		cause, _, _ := strings.Cut(p.Error, ":")
		got := []string{string(p.Action), cause, p.Policy}
		for _, problem := range p.Problems {
			got = append(got, problem.Reason)
		}
		if p.PolicyFromStatus {
			got = append(got, "from the status")
		}
		assert.Equal(t, "the plan with "+name, strings.Join(strings.Fields(strings.Join(got, " ")), " "), test.want)
	}
}

func TestAReleaseListsItsStepsUnlessItIsInTheRollbackWindow(t *testing.T) {
	c := &v1beta1.Canary{Spec: v1beta1.CanarySpec{Analysis: v1beta1.CanaryAnalysis{
		Interval: "30s", Watch: "30m",
		Webhooks: []v1beta1.CanaryWebhook{{Name: "migrate", Type: v1beta1.PreStartHook, Job: &v1beta1.HookJob{}}},
		Steps:    []v1beta1.CanaryStep{{Mirror: true, Approve: true}, {Weight: new(int32(50)), Duration: "20m"}},
	}}}
	result := dryrun.Result{Before: dryrun.View{Snapshot: &snapshot.Snapshot{Canary: c}}}
	result.Status.Run = &v1beta1.Run{}
	assert.Equal(t, "the release", releaseOf(result), &Release{
		Strategy: v1beta1.StrategyWeighted, Weights: []int32{50}, PreStart: []string{"migrate"}, Watch: "30m",
		Steps: []string{"mirrored traffic for 30s, and then until it is approved", "50% of traffic for 20m"},
	})
	result.Status.Run.Steering.Override = v1beta1.ByRollbackWindow
	assert.Equal(t, "the return", releaseOf(result), &Release{Strategy: v1beta1.StrategyWeighted, RollbackWindow: true})
}
