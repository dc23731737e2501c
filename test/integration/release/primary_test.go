package release

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// elaborateSpec is a Deployment's spec in which SELF stands for the label value that differs by side.
const elaborateSpec = `
minReadySeconds: 1
revisionHistoryLimit: 4
progressDeadlineSeconds: 321
strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}
selector: {matchLabels: {app: SELF}}
template:
  metadata: {labels: {app: SELF, team: web}, annotations: {prometheus.io/scrape: "true"}}
  spec:
    nodeSelector: {pool: web}
    serviceAccountName: web
    tolerations: [{key: spot, operator: Exists}]
    securityContext: {runAsNonRoot: true}
    initContainers:
    - {name: migrate, image: "migrate:1", args: [web]}
    - {name: proxy, image: "proxy:1", restartPolicy: Always}
    containers:
    - name: app
      image: app:1
      ports: [{name: http, containerPort: 8080}]
      env: [{name: NAME, value: web}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      readinessProbe: {httpGet: {path: /ready, port: http}}
      resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}
      volumeMounts: [{name: scratch, mountPath: /tmp}]
    - {name: logs, image: "logs:1"}
    volumes:
    - {name: scratch, emptyDir: {}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token, audience: web}}]}}
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [
          {topologyKey: zone, labelSelector: {matchLabels: {app: cache}}}]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, podAffinityTerm: {topologyKey: host,
          labelSelector: {matchExpressions: [{key: app, operator: In, values: [SELF]}]}}}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway,
      labelSelector: {matchLabels: {app: SELF}}}]
`

func TestThePrimaryIsAFaithfulClone(t *testing.T) {
	a := newFastApp(t)
	assert.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(elaborateSpec, "SELF", "web")), &a.deployment.Spec))
	a.install()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)

	// The server's defaults for the clone that a person would have written.
	twin := a.neighbour("twin").deployment
	assert.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(elaborateSpec, "SELF", "web-primary")), &twin.Spec))
	twin.Spec.Template.Spec.Containers[0].Image = "app:2"
	twin, err := a.Client.AppsV1().Deployments(a.namespace).Create(t.Context(), twin,
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	assert.Must(t, err)
	assert.Equal(t, "the primary", a.awaitPrimary("2", 2).Spec, twin.Spec)
}

func TestADeletedPrimaryComesBackWithTheLastGoodRevisionAtItsSize(t *testing.T) {
	a := newFastApp(t)
	a.checkSuccessRate()
	a.analysis().Metrics[0].OnNoData, a.analysis().Threshold = v1beta1.NoDataFail, 1
	a.deployment.Spec.Replicas = new(int32(3))
	a.install()
	a.push("bad")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	old := a.awaitPrimary("1", 3)

	a.deleteObject(deploymentKind, "web-primary")
	a.awaitObject(deploymentKind, "web-primary", uidIsNot(old.UID))
	a.awaitPrimary("1", 3)
	a.awaitParked()
	a.assertRunCount(1)
}

func TestADeletedPrimaryComesBackAtTheSizeThatItsScalerGaveIt(t *testing.T) {
	a := newFastApp(t)
	a.install(a.useHPA(1, 10))
	a.patchObject(deploymentKind, "web-primary", "spec: {replicas: 6}", "scale")
	old := a.awaitPrimary("1", 6)
	a.setSuspended(true) // a pass, so the controller has seen that size
	a.setSuspended(false)

	a.deleteObject(deploymentKind, "web-primary")
	a.awaitObject(deploymentKind, "web-primary", uidIsNot(old.UID))
	a.awaitPrimary("1", 6)
	a.awaitObject(hpaKind, "web-primary", fieldIs("spec.minReplicas", "1"))
}

func TestTwoInstancesOfAChartKeepToTheirOwnPods(t *testing.T) {
	a := newFastApp(t)
	b := a.neighbour("other").makeFast()
	selector := func(name, instance string) string {
		return "{app.kubernetes.io/name: " + name + ", app.kubernetes.io/instance: " + instance + "}"
	}
	for _, each := range []*app{a, b} {
		labels := map[string]string{"app.kubernetes.io/name": "chart", "app.kubernetes.io/instance": each.name}
		each.deployment.Spec.Selector.MatchLabels, each.deployment.Spec.Template.Labels = labels, labels
		each.container().Env = []corev1.EnvVar{{Name: "MESSAGE", Value: each.name}}
		each.install()
	}
	a.awaitObject(deploymentKind, "web-primary", fieldIs("spec.selector.matchLabels", selector("chart-primary", "web")))
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", selector("chart-primary", "web")))
	a.awaitObject(serviceKind, "web-primary", fieldIs("spec.selector", selector("chart-primary", "web")))
	a.awaitObject(serviceKind, "web-canary", fieldIs("spec.selector", selector("chart", "web")))

	a.apply(a.ingressRoute("TraefikService"))
	a.awaitServing("1")
	if served := a.send(20).ByMessage(); served["web"] != 20 {
		t.Errorf("requests for web were served by %v", served)
	}
}
