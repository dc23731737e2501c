package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/doctor"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// awaitDoctorResults runs doctor until it has each result, given as "verdict subject: part of the message".
func (a *app) awaitDoctorResults(args []string, wanted ...string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		results := inspectJSON[doctor.Report](a, append([]string{"doctor"}, args...)...).Results
		for _, want := range wanted {
			head, part, _ := strings.Cut(want, ": ")
			if !slices.ContainsFunc(results, func(r doctor.Result) bool {
				return string(r.Verdict)+" "+r.Subject == head && strings.Contains(r.Message, part)
			}) {
				return fmt.Errorf("no %q among %+v", want, results)
			}
		}
		return nil
	})
}

func TestDoctorAsksEachQuery(t *testing.T) {
	a := newFastApp(t)
	a.checkSuccessRate()
	trigger := func(name, query string) string {
		return strings.Replace(prometheusTrigger(a.PrometheusURL, query), "{", "{name: "+name+", ", 1)
	}
	requests := fmt.Sprintf(`sum(rate(traefik_service_requests_total{service="%s-web-canary-80@kubernetescrd"}[5s]))`,
		a.namespace)
	a.install(a.useScaledObject("minReplicaCount: 2, triggers: [" + trigger("requests", requests) + "]"))
	a.awaitDoctorResults(nil, "warn router: no IngressRoute",
		"fail metric request-success-rate: no data for the primary", "fail trigger requests: web-primary-80@")

	a.serve()
	a.awaitDoctorResults(nil, "pass CRDs", "pass router: traefik",
		"pass metric request-success-rate: 100% for the primary (min 99)", "pass trigger requests: for the primary")
	assert.Contains(t, a.inspect("doctor", "canary/web"), "✓ Canary", "0 failed", "exit 0")
	assert.Contains(t, a.inspect("doctor", "--strict"), "! controller", "exit 1")
	assert.Contains(t, a.inspect("doctor", "absent"), "absent not found", "exit 2")
	assert.Contains(t, a.inspect("doctor", "--as=nobody"), "you may not list Canaries", "exit 2")

	a.apply(a.useScaledObject("minReplicaCount: 2, triggers: [" + trigger("many", "up") + ", " +
		trigger("broken", "sum(") + "]"))
	a.awaitDoctorResults(nil, "fail trigger many: KEDA takes only one", "fail trigger broken: parse error")
	assert.Contains(t, a.inspect("doctor"), "✗ trigger many", "exit 1")
}

func TestDoctorFindsTheAdmissionPoliciesOfItsOwnNamespace(t *testing.T) {
	a := newApp(t)
	other := newAppOn(t, a.cluster)
	a.awaitDoctorResults(nil, "warn policies: not enforced here: command-sender, job-author, secret-reader")
	chart, err := haldane.Source("charts/haldane")
	assert.Must(t, err)
	policies, err := haldane.Helm(t.Context(), a.Sandbox, "template", a.namespace, chart,
		"--show-only=templates/policies.yaml", "--set=namespace="+a.namespace)
	assert.Must(t, err)
	a.apply(policies)
	a.awaitDoctorResults(nil, "pass policies: are enforced")
	other.awaitDoctorResults(nil, "warn policies: secret-reader")
}

func TestDoctorSendsCredentialsOnlyWhereItIsTold(t *testing.T) {
	a := newFastApp(t)
	host, tap := "prom."+a.namespace, a.startRequestRecorder("127.0.0.1")
	a.hookAt("load", v1beta1.RolloutHook, "http://tester."+a.namespace)
	a.install(opaqueSecret("token", "", "token: opensesame"),
		a.measureWith("open", `address: "http://`+host+`:9090"`),
		a.measureWith("guarded", `address: "http://`+host+`:9090", secretRef: {name: token}`))

	// These are the real API server's answers.
	a.awaitDoctorResults(nil, "fail metric open: Service "+a.namespace+"/prom not found",
		"skip metric guarded: --use-secrets", "warn webhook load: /tester not found")
	a.apply("{apiVersion: v1, kind: Service, metadata: {name: prom}, spec: {selector: {app: none}, ports: " +
		"[{port: 9090}]}}")
	a.awaitDoctorResults(nil, "fail metric open: Service "+a.namespace+"/prom")
	reader := a.asReader("canaries, metrictemplates, alertproviders, deployments, services, controllerrevisions, " +
		"secrets, traefikservices")
	a.awaitDoctorResults([]string{reader}, "skip metric open: you may not use services/proxy",
		"skip controller: you may not list", "skip router: IngressRoute")

	a.awaitDoctorResults([]string{"--use-secrets"}, "skip metric guarded: takes credentials")
	a.awaitDoctorResults([]string{"--use-secrets", "--prometheus", tap.url}, "pass metric open",
		"skip metric guarded: takes credentials")
	if heard := strings.Join(tap.matching(), ""); heard == "" || strings.Contains(heard, "Authorization") {
		t.Errorf("the forward for all hosts heard:\n%s", heard)
	}
	a.awaitDoctorResults([]string{"--use-secrets", "--prometheus", host + "=" + a.guardedPrometheus("opensesame")},
		"pass metric guarded: 0 for the canary")
}

// controllerDeployment stands for a controller that serves only the app's namespace, so that no other test finds it.
func (a *app) controllerDeployment(namespace, name, account string) {
	a.t.Helper()
	assert.Must(a.t,
		a.Apply(a.t.Context(), namespace,
			fmt.Sprintf(
				`{apiVersion: apps/v1, kind: Deployment,
			metadata: {name: %[1]s-%[2]s, labels: {app.kubernetes.io/name: %[1]s}},
		spec: {selector: {matchLabels: {for: %[1]s-%[2]s}}, template: {metadata: {labels: {for: %[1]s-%[2]s}},
			spec: {serviceAccountName: %[3]s,
		containers: [{name: %[1]s, image: "%[1]s:1", args: ["-namespace=$(SERVES)", -selector-labels=team],
			env: [{name: SERVES, value: %[2]s}]}]}}}}`, name, a.namespace, account)))
}

func TestDoctorExaminesTheController(t *testing.T) {
	a := newApp(t)
	a.controllerDeployment(sandbox.ControllerNamespace, "haldane", sandbox.ControllerAccount)
	a.awaitDoctorResults(nil, "pass controller: 1 of 1 pods ready", "pass rights: has all")
	a.applyObject(a.deployment)
	assert.Contains(t, a.inspect("plan", "-f", a.save(a.canary)), "has none of team",
		"Flags are from Deployment haldane-system/haldane-")

	a.controllerDeployment(a.namespace, "haldane", "powerless")
	a.controllerDeployment(a.namespace, "flagger", "default")
	a.awaitDoctorResults(nil, "fail rights: update canaries.flagger.app/status in namespace "+a.namespace,
		"fail controller: is Flagger")
}
