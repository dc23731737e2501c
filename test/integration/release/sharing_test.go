package release

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var shareCommand = regexp.MustCompile("`kubectl ([^`]+)`")

// awaitUnshared returns the commands that the status gives, once there are so many.
func (a *app) awaitUnshared(count int) (commands []string) {
	a.t.Helper()
	a.awaitStatus(fmt.Sprint(count, " objects that are not shared"), func(s v1beta1.CanaryStatus) bool {
		commands = nil
		for _, p := range s.Problems {
			if found := shareCommand.FindStringSubmatch(p.Message); found != nil && p.Reason == "NotShared" {
				commands = append(commands, found[1])
			}
		}
		return len(commands) == count
	})
	return commands
}

func (a *app) runKubectl(commands []string) {
	a.t.Helper()
	for _, command := range commands {
		cmd := a.KubectlCommand(a.t.Context(), a.t.TempDir(), strings.Fields(command)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			a.t.Fatalf("kubectl %s: %v: %s", command, err, out)
		}
	}
}

// useProvidersIn has the app measure and alert through providers with credentials in a namespace.
func (a *app) useProvidersIn(namespace string, tap *requestRecorder) {
	a.t.Helper()
	name := a.namespace
	template := a.measureWith(name, fmt.Sprintf("address: %q, secretRef: {name: %s}", tap.url, name))
	assert.Must(a.t, a.Apply(a.t.Context(), namespace, strings.Join([]string{
		opaqueSecret(name, "", "token: opensesame"),
		strings.Replace(template, `"vector(0)"`, `'up{app="{{ variables.app }}"}'`, 1),
		a.alertThrough(name, fmt.Sprintf("address: %q", tap.url+"/chat")),
	}, "\n---\n")))
	metric := &a.analysis().Metrics[0]
	metric.TemplateRef.Namespace, metric.TemplateVariables = namespace, map[string]string{"app": "my-web"}
	a.analysis().Alerts[0].ProviderRef.Namespace = namespace
}

func TestAnotherTeamsCredentialsAreUsedOnlyOnceShared(t *testing.T) {
	a := newFastApp(t)
	owner, tap := newAppOn(t, a.cluster), a.startRequestRecorder("127.0.0.1")
	a.useProvidersIn(owner.namespace, tap)
	a.applyObject(a.deployment)
	planned := a.inspect("plan", "-f", a.save(a.canary))

	a.install()
	a.push("2")
	commands := a.awaitUnshared(2)
	assert.Contains(t, planned, commands...)
	a.awaitDoctorResults(nil, "fail NotShared: label metrictemplate", "warn NotShared: label alertprovider")
	a.awaitStatus("an empty outbox and no run",
		func(s v1beta1.CanaryStatus) bool { return len(s.Outbox) == 0 && s.Run == nil })
	assert.Equal(t, "the requests before consent", tap.matching(), nil)

	a.runKubectl(commands)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitRecorded(tap, "Bearer opensesame", "my-web")
	a.awaitRecorded(tap, "POST /chat")

	a.analysis().Metrics[0].TemplateVariables["app"] = `x"} or balance{a="`
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitProblem("InvalidCheck").Message, "variable app must stay in its place")

	a.runKubectl([]string{strings.Replace(commands[0], "=true", "-", 1), strings.Replace(commands[1], "=true", "-", 1)})
	a.awaitUnshared(2)
	assert.Equal(t, "the queries that broke out", len(tap.matching("balance")), 0)
}

func TestProvidersBesideTheControllerServeEveryNamespace(t *testing.T) {
	a := newFastApp(t)
	tap := a.startRequestRecorder("127.0.0.1")
	a.useProvidersIn(sandbox.ControllerNamespace, tap)
	a.install()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitRecorded(tap, "Bearer opensesame")
	a.awaitRecorded(tap, "POST /chat")
}

func TestAnotherNamespacesMetricsAreReadOnlyOnceShared(t *testing.T) {
	a := newFastApp(t)
	a.serveProviderKinds()
	owner := newAppOn(t, a.cluster)
	owner.checkWith("external", "{type: externalmetrics}", owner.namespace+"/backlog")
	owner.apply(
		`{apiVersion: external.metrics.k8s.io/v1beta1, kind: ExternalMetricValue, metadata: {name: a}, value: "5"}`,
		`{apiVersion: metrics.keptn.sh/v1, kind: KeptnMetric, metadata: {name: errors}, spec: {provider: {name: p}, `+
			`query: q, fetchIntervalSeconds: 5}}`,
		`{apiVersion: metrics.keptn.sh/v1, kind: AnalysisDefinition, metadata: {name: slo}, spec: {totalScore: `+
			`{passPercentage: 90, warningPercentage: 50}}}`)
	a.analysis().Metrics = slices.Clone(owner.analysis().Metrics)
	a.analysis().Metrics[0].TemplateRef.Namespace = owner.namespace
	a.checkWith("keptn", "{type: keptn}", "keptnmetric/"+owner.namespace+"/errors")
	a.checkWith("slo", "{type: keptn}", "analysis/"+owner.namespace+"/slo")
	a.install()
	commands := a.awaitUnshared(3)
	assert.Contains(t, a.inspect("plan"), commands...)

	a.runKubectl(commands)
	a.awaitUnshared(0)
	a.analysis().Metrics = a.analysis().Metrics[:2] // no Keptn is there to complete an Analysis
	a.applyObject(a.canary)
	a.push("2")
	assert.Eventually(a.t, waitLimit, func() error {
		assert.Must(t, owner.setStatus(keptnMetrics, "errors",
			fmt.Sprintf(`{"value": "3", "lastUpdated": %q}`, time.Now().Format(time.RFC3339))))
		return assert.ErrorUnless(len(a.status().History) > 0, "the run goes on")
	})
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Equal(t, "the values", a.checkValues(), []float64{5, 3})
}

func TestAnotherNamespacesClientCertificateReachesAnUpstreamOnlyOnceShared(t *testing.T) {
	a := newFastApp(t)
	upstreams := schema.GroupVersion{Group: "gloo.solo.io", Version: "v1"}
	providerKindsMu.Lock()
	err := a.EnsureCRDs(t.Context(), []sandbox.Kind{
		{GroupVersionKind: upstreams.WithKind("Upstream"), Resource: "upstreams"},
		{GroupVersionKind: schema.GroupVersionKind{Group: "gateway.solo.io", Version: "v1", Kind: "RouteTable"},
			Resource: "routetables"},
	})
	providerKindsMu.Unlock()
	assert.Must(t, err)
	owner := newAppOn(t, a.cluster)
	settings := func(spec string) {
		owner.apply(`{apiVersion: gloo.solo.io/v1, kind: Upstream, metadata: {name: settings}, spec: {` + spec + `}}`)
	}
	settings("useHttp2: true")
	a.canary.Spec.Provider = "gloo"
	a.canary.Spec.UpstreamRef = &v1beta1.UpstreamReference{
		APIVersion: "gloo.solo.io/v1", Kind: "Upstream", Name: "settings", Namespace: owner.namespace,
	}
	a.install()
	certified := func() error {
		list, err := a.dynamic.Resource(upstreams.WithResource("upstreams")).Namespace(a.namespace).List(t.Context(),
			metav1.ListOptions{})
		assert.Must(t, err)
		assert.Equal(t, "the app's Upstreams", len(list.Items), 2)
		return assert.ErrorUnless(strings.Contains(fmt.Sprint(list.Items), "their-certificate"),
			"no Upstream names the certificate")
	}

	settings("sslConfig: {secretRef: {name: their-certificate, namespace: " + owner.namespace + "}}")
	commands := a.awaitUnshared(1)
	assert.Equal(t, "whether it was copied with no consent", certified() == nil, false)
	a.runKubectl(commands)
	assert.Eventually(a.t, waitLimit, certified)
}
