package job

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func inline(t *testing.T, hook v1beta1.CanaryWebhook, spec string) (Template, error) {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(spec))
	assert.Must(t, err)
	hook.Job = &v1beta1.HookJob{Spec: &runtime.RawExtension{Raw: raw}}
	return Inline(hook)
}

func pod(fields string) string {
	return "{template: {spec: {containers: [{name: a, image: b}], " + fields + "}}}"
}

func container(fields string) string {
	return "{template: {spec: {containers: [{name: a, image: b, " + fields + "}]}}}"
}

func TestAnInlineJobIsRefusedWhatItsAuthorMayLack(t *testing.T) {
	for spec, want := range map[string]string{
		pod("serviceAccountName: admin"): "job.spec.template.spec.serviceAccountName",
		pod("serviceAccount: admin"):     "spec.serviceAccount:",
		pod("ServiceAccountName: admin"): "spec.ServiceAccountName",
		pod("automountServiceAccountToken: true"): "automountServiceAccountToken " +
			"other than false",
		pod("hostNetwork: true, hostPID: true"): "hostNetwork, " +
			"template.spec.hostPID",
		pod("nodeName: control"):                                                  "nodeName",
		pod("tolerations: [{operator: Exists}]"):                                  "tolerations",
		pod("priorityClassName: system-node-critical"):                            "priorityClassName",
		pod("imagePullSecrets: [{name: s}]"):                                      "imagePullSecrets",
		pod("volumes: [{name: v, emptyDir: {}}, {name: w, hostPath: {path: /}}]"): "volumes[1].hostPath",
		pod("volumes: [{name: v, secret: {secretName: s}}]"):                      "volumes[0].secret",
		pod("volumes: [{name: v, projected: {sources: []}}]"):                     "volumes[0].projected",
		pod("volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"):        "persistentVolumeClaim",
		pod("securityContext: {seccompProfile: {type: Unconfined}}"):              "type other than RuntimeDefault",
		pod("initContainers: [{name: i, securityContext: " +
			"{privileged: true}}]"): "initContainers[0].securityContext.privileged",
		container("envFrom: [{secretRef: {name: s}}]"):                              "containers[0].envFrom",
		container("env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]"): "valueFrom.secretKeyRef",
		container("env: [{name: A, valueFrom: {configMapKeyRef: {key: k}}}]"):       "valueFrom.configMapKeyRef",
		container("ports: [{containerPort: 1, hostPort: 1}]"):                       "containers[0].ports",
		container("lifecycle: {postStart: {httpGet: {host: node, port: 1}}}"):       "containers[0].lifecycle",
		container("securityContext: {capabilities: {add: [SYS_ADMIN]}}"):            "capabilities.add",
		"{template: {metadata: {labels: {app: web}}}}":                              "metadata.labels.app",
		"{template: {metadata: {annotations: {vault.example/role: admin}}}}":        "annotations.vault.example/role",
		"{template: {metadata: {annotations: {linkerd.io/inject: enabled}}}}":       "other than disabled",
		"{manualSelector: true}": "job.spec.manualSelector",
		container("comand: [x]"): `unknown field "comand"`,
		container("command: x"):  "containers.command",
		"{template: null}":       "add a container",
	} {
		if _, err := inline(t, v1beta1.CanaryWebhook{}, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want it to name %q", spec, err, want)
		}
	}
}

func render(t *testing.T, template Template, env ...corev1.EnvVar) (job batchv1.Job) {
	t.Helper()
	c := &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	assert.Must(t, fields.Decode(template.Job(c, v1beta1.JobRecord{Name: "j"}, env), &job))
	return job
}

func TestWhatIsMadeOfAnInlineJob(t *testing.T) {
	template, err := inline(t, v1beta1.CanaryWebhook{Timeout: "90s", Retries: 2}, `
ttlSecondsAfterFinished: 0
template:
  metadata: null
  spec:
    containers:
      - {name: a, image: b, env: [{name: URL, value: "http://$(HALDANE_IMAGES)"},
        {name: HALDANE_IMAGES, value: mine}]}`)
	assert.Must(t, err)
	var want batchv1.JobSpec
	assert.Must(t, yaml.UnmarshalStrict([]byte(`
activeDeadlineSeconds: 120
backoffLimit: 2
template:
  metadata: {labels: {haldane.dev/job-of: web}}
  spec:
    automountServiceAccountToken: false
    restartPolicy: Never
    securityContext: {seccompProfile: {type: RuntimeDefault}}
    containers:
      - name: a
        image: b
        env: [{name: HALDANE_IMAGES, value: "app:$$(PASSWORD)"}, {name: URL, value: "http://$(HALDANE_IMAGES)"}]
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        terminationMessagePolicy: FallbackToLogsOnError`), &want))
	if diff := cmp.Diff(want, render(t, template, corev1.EnvVar{Name: "HALDANE_IMAGES", Value: "app:$(PASSWORD)"}).
		Spec); diff != "" {
		t.Error(diff)
	}
}

func TestACronJobsTemplateIsKeptButForHaldanesOwnKeys(t *testing.T) {
	u := &unstructured.Unstructured{}
	assert.Must(t,
		yaml.Unmarshal([]byte(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {
  metadata: {labels: {team: a, haldane.dev/canary: other}},
  spec: {backoffLimit: 4, activeDeadlineSeconds: 20,
    template: {spec: {serviceAccountName: tester, newField: kept, containers: [{name: a}]}}}}}}`), u))
	template, err := FromCronJob(v1beta1.CanaryWebhook{Timeout: "1m"}, SourceCronJobs.Trim(u).Meta())
	assert.Must(t, err)
	job := render(t, template)
	got := []any{template.Limit(), *job.Spec.BackoffLimit, job.Spec.Template.Spec.ServiceAccountName,
		job.Labels["team"], job.Labels[kube.CanaryLabel],
		fields.Map(template.Job(&v1beta1.Canary{}, v1beta1.JobRecord{}, nil).Object, "spec", "template",
			"spec")["newField"]}
	if diff := cmp.Diff([]any{20 * time.Second, int32(4), "tester", "a", "web", "kept"}, got); diff != "" {
		t.Error(diff)
	}
}

// lists answers Find with YAML by kind, and with an error for any other.
type lists struct {
	API
	byKind map[string]string
}

func (l lists) Find(
	_ context.Context, r kube.Resource, _ string, _ metav1.ListOptions,
) (found []unstructured.Unstructured, err error) {
	text, ok := l.byKind[r.Kind]
	if !ok {
		return nil, errors.New("forbidden")
	}
	return found, yaml.Unmarshal([]byte(text), &found)
}

func TestAFailureIsExplained(t *testing.T) {
	status := func(text string) map[string]string {
		return map[string]string{"Pod": "[{kind: Pod, metadata: {name: p}, status: {" + text + "}}]"}
	}
	ended := func(text string) map[string]string {
		return status("containerStatuses: [{name: a, state: {terminated: {" + text + "}}}]")
	}
	for want, byKind := range map[string]map[string]string{
		"container a exited with code 3: got 500 [2J want 200": ended(
			`exitCode: 3, reason: Error, message: "got 500\n\e[2J want 200\n"`),
		"container a exited with code 137 (OOMKilled)": ended("exitCode: 137, reason: OOMKilled"),
		"container a exited with code 1: ..." + strings.Repeat("y", 600): ended("exitCode: 1, message: xx" +
			strings.Repeat("y", 600)),
		"container a has not started: ImagePullBackOff: no such image": status(
			"containerStatuses: [{name: a, state: {waiting: {reason: ImagePullBackOff, message: no such image}}}]"),
		"container i exited with code 2": status(
			"containerStatuses: [{name: a, state: {waiting: {reason: PodInitializing}}}], initContainerStatuses: " +
				"[{name: i, state: {terminated: {exitCode: 2}}}]"),
		"pod p: Unschedulable: no room": status(
			"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no room}]"),
		"pod p: Evicted: low on memory": status(
			"reason: Evicted, message: low on memory"),
		"exceeded quota": {
			"Pod": "[]", "Event": "[{kind: Event, message: exceeded quota}]",
		},
		"the Job's word":             status("phase: Running"),
		"the Job's word (forbidden)": {},
	} {
		job := &Live{}
		job.View.Detail = "the Job's word"
		if got := explain(t.Context(), lists{byKind: byKind}, job); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
