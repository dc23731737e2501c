package job

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const revisionPod = `
metadata:
  labels: {app: web-primary, tier: front}
  annotations: {vault.example/role: web, prometheus.io/scrape: "true", haldane.dev/restart: x}
spec:
  serviceAccountName: web
  restartPolicy: Always
  subdomain: web
  topologySpreadConstraints: [{maxSkew: 1}]
  affinity: {nodeAffinity: {a: b}, podAntiAffinity: {a: b}}
  volumes: [{name: certs, secret: {secretName: certs}}]
  initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]
  containers:
    - {name: logs, image: logs, volumeMounts: [{name: data}]}
    - {name: app, image: "app:2", command: [app], args: [serve], env: [{name: A, value: b}],
       volumeMounts: [{name: certs}], ports: [{containerPort: 80}], livenessProbe: {}, lifecycle: {}}`

func inRevision(t *testing.T, wanted string) (Template, error) {
	t.Helper()
	hook := v1beta1.CanaryWebhook{Job: &v1beta1.HookJob{}}
	var pod map[string]any
	assert.Must(t, yaml.UnmarshalStrict([]byte(wanted), &hook.Job.FromRevision))
	assert.Must(t, yaml.Unmarshal([]byte(revisionPod), &pod))
	template, err := FromRevision(hook)
	if err != nil {
		return template, err
	}
	return template.WithPod(pod)
}

func TestARevisionsPodKeepsWhatACommandNeedsAndServesNothing(t *testing.T) {
	template, err := inRevision(t, "{container: app, args: [migrate], labels: {role: migration}}")
	assert.Must(t, err)
	assert.EqualYAML(t, fields.Map(template.fields, "spec", "template"), `
metadata: {labels: {role: migration}, annotations: {vault.example/role: web}}
spec:
  serviceAccountName: web
  restartPolicy: Never
  affinity: {nodeAffinity: {a: b}}
  volumes: [{name: certs, secret: {secretName: certs}}]
  initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]
  containers:
    - {name: app, image: "app:2", command: [app], args: [migrate], env: [{name: A, value: b}],
       volumeMounts: [{name: certs}], terminationMessagePolicy: FallbackToLogsOnError}`)
}

func TestARevisionsPodThatCannotRunSaysWhy(t *testing.T) {
	for wanted, want := range map[string]string{
		"{command: [x]}":                                     "logs, app: name one",
		"{command: [x], container: ap}":                      "logs, app: name one",
		"{command: [x], container: logs}":                    "mounts data",
		"{command: [x], container: app, labels: {a: 'b c'}}": "no valid label",
	} {
		_, err := inRevision(t, wanted)
		assert.ErrorContains(t, err, want)
	}
}
