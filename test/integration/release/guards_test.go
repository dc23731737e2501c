package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// guardFlags allow the loopback address on which test servers listen, and no other.
var guardFlags = []string{"-no-cross-namespace-refs", "-allowed-hosts", "127.0.0.1"}

func testCrossNamespaceRefsAreRefusedAfterAnEdit(a *app) {
	t, other := a.t, newAppOn(a.t, a.cluster)
	ours, theirs := a.startRequestRecorder("127.0.0.1"), a.startRequestRecorder("127.0.0.1")
	providers := func(x *app, w *requestRecorder) []string {
		address := fmt.Sprintf("address: %q", w.url)
		return []string{x.measureWith("check", address), x.alertThrough("chat", address)}
	}
	other.apply(providers(other, theirs)...)
	a.addSwitch(v1beta1.ConfirmPromotionHook)
	a.install(providers(a, ours)...)
	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitRecorded(ours, "/api/v1/query")

	a.analysis().Metrics[0].TemplateRef.Namespace, a.analysis().Alerts[0].ProviderRef.Namespace = other.namespace,
		other.namespace
	a.analysis().ErrorTimeout = "1s"
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitProblem("InvalidCheck").Message, "MetricTemplate "+other.namespace+"/check",
		"-no-cross-namespace-refs")
	assert.Contains(t, a.awaitProblem("CrossNamespaceRef").Message, "AlertProvider "+other.namespace+"/chat")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "-no-cross-namespace-refs")
	a.awaitStatus("an empty outbox", func(s v1beta1.CanaryStatus) bool { return len(s.Outbox) == 0 })
	assert.Equal(t, "requests to the other namespace's providers", len(theirs.matching()), 0)

	a.analysis().Metrics, a.analysis().Alerts = nil, nil
	a.applyObject(a.canary)
	a.push("3")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.canary.Spec.UpstreamRef = &v1beta1.UpstreamReference{
		APIVersion: "gloo.solo.io/v1", Kind: "Upstream", Name: "shared", Namespace: other.namespace,
	}
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitRun(2, v1beta1.OutcomeWithdrawn).Reason, "spec.upstreamRef", "-no-cross-namespace-refs")
}

func testOnlyAllowedHostsAreCalled(a *app) {
	t := a.t
	allowed, barred := a.startRequestRecorder("127.0.0.1"), a.startRequestRecorder("127.0.0.2")
	detour := httptest.NewServer(http.RedirectHandler(barred.url, http.StatusTemporaryRedirect))
	t.Cleanup(detour.Close)
	a.analysis().OnError = v1beta1.ErrorFail
	var manifests []string
	for name, url := range map[string]string{"allowed": allowed.url, "barred": barred.url, "detour": detour.URL} {
		a.hookAt(name, v1beta1.PostRolloutHook, url+"/hook")
		manifests = append(manifests, a.measureWith(name, fmt.Sprintf("address: %q", url)),
			a.alertThrough(name, fmt.Sprintf("address: %q", url+"/alert")))
	}
	a.install(manifests...)
	a.push("2")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "-allowed-hosts")
	for _, name := range []string{"barred", "detour"} {
		a.awaitEvent("Metric query failed for " + name)
		a.awaitEvent("Post-rollout hook " + name + " failed")
		a.awaitEvent("Alert " + name + " was not delivered")
	}
	for _, path := range []string{" /hook", " /api/v1/query", " /alert"} {
		a.awaitRecorded(allowed, path)
	}
	assert.Equal(t, "requests to the barred host", len(barred.matching()), 0)
}
