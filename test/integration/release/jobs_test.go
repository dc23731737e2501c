package release

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

// The Job controller is real. The sandbox's pods never end by themselves, so each test says how they do.

var jobKind = objectKind(batchv1.SchemeGroupVersion.WithResource("jobs"))

const testPod = "template: {spec: {containers: [{name: test, image: 'tests:1'}]}}"

// setHooks gives the app's manifest these hooks, in YAML.
func (a *app) setHooks(hooks ...string) {
	a.t.Helper()
	a.analysis().Webhooks = nil
	assert.Must(a.t, yaml.UnmarshalStrict([]byte("["+strings.Join(hooks, ", ")+"]"), &a.analysis().Webhooks))
}

func cronJob(consent, podLabels string) string {
	return fmt.Sprintf(
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: tests, labels: {haldane.dev/job-hook: %q}},
  spec: {suspend: true, schedule: '@yearly',
    jobTemplate: {spec: {ttlSecondsAfterFinished: 0, template: {metadata: {labels: {%s}},
    spec: {restartPolicy: Never, containers: [{name: test, image: 'tests:1',
      envFrom: [{secretRef: {name: key, optional: true}}]}]}}}}}}`, consent, podLabels)
}

// awaitJobPod returns the pod of the Canary's nth Job, counted from 1, once it runs.
func (a *app) awaitJobPod(n int) (pod corev1.Pod) {
	a.t.Helper()
	name := a.awaitStatus(fmt.Sprint("Job ", n), func(s v1beta1.CanaryStatus) bool { return len(s.Jobs) >= n }).
		Jobs[n-1].Name
	assert.Eventually(a.t, waitLimit, func() error {
		pods := a.livePods(batchv1.JobNameLabel + "=" + name)
		if len(pods) != 1 {
			return fmt.Errorf("Job %s has %d pods", name, len(pods))
		}
		pod = pods[0]
		return assert.ErrorUnless(pod.Status.Phase == corev1.PodRunning, "its pod is %s", pod.Status.Phase)
	})
	return pod
}

// exit reports, as a kubelet would, that a pod's container has ended.
func (a *app) exit(pod corev1.Pod, code int, message string) {
	a.t.Helper()
	phase := map[bool]corev1.PodPhase{true: corev1.PodSucceeded, false: corev1.PodFailed}[code == 0]
	a.patchObject(objectKind{Version: "v1", Resource: "pods"}, pod.Name,
		fmt.Sprintf(`{status: {phase: %s, conditions: [], containerStatuses: [
  {name: test, image: 'tests:1', imageID: '', ready: false, restartCount: 0,
    state: {terminated: {exitCode: %d, message: %q}}}]}}`, phase, code, message), "status")
}

func envValues(pod corev1.Pod, names ...string) (values []string) {
	for _, v := range pod.Spec.Containers[0].Env {
		if slices.Contains(names, strings.TrimPrefix(v.Name, "HALDANE_")) {
			values = append(values, v.Value)
		}
	}
	return values
}

func (a *app) awaitJobGone(pod corev1.Pod) {
	a.t.Helper()
	a.awaitNoObject(jobKind, pod.Labels[batchv1.JobNameLabel])
	a.awaitNoObject(objectKind{Version: "v1", Resource: "pods"}, pod.Name)
}

func TestJobsPromoteAndRollBack(t *testing.T) {
	a := newApp(t).skipDrain()
	a.setHooks("{name: smoke, type: pre-rollout, job: {spec: {"+testPod+"}}}",
		"{name: load, job: {cronJobRef: {name: tests}}}",
		"{name: tell, type: post-rollout, job: {spec: {"+testPod+"}}}")
	a.install(cronJob("true", "role: tests"))

	a.push("2")
	pod := a.awaitJobPod(1)
	assert.Equal(t, "what the first Job is told", envValues(pod, "CANARY_ADDRESS", "REVISION", "IMAGES"),
		[]string{"web-canary." + a.namespace + ":80", a.status().Run.Revision, "app:2"})
	assert.Equal(t, "the weight while it runs", a.status().RoutedWeight, 0)
	a.exit(pod, 0, "")
	for i, weight := range []string{"25", "50"} {
		pod = a.awaitJobPod(2 + i)
		assert.Equal(t, "the weight, as told and as routed",
			append(envValues(pod, "WEIGHT"), fmt.Sprint(a.status().RoutedWeight)), []string{weight, weight})
		assert.Equal(t, "the Secret that the CronJob's template reads",
			pod.Spec.Containers[0].EnvFrom[0].SecretRef.Name, "key")
		name := pod.Labels[batchv1.JobNameLabel]
		a.awaitObject(jobKind, name, fieldIs("spec.ttlSecondsAfterFinished", "null"))
		a.exit(pod, 0, "")
		a.awaitObject(jobKind, name, fieldIs("spec.ttlSecondsAfterFinished", "0")) // the sandbox has no TTL controller
	}
	a.awaitRun(1, v1beta1.OutcomePromoted)
	pod = a.awaitJobPod(4)
	assert.Equal(t, "the outcome as told", envValues(pod, "IMAGES", "PHASE"), []string{"app:2", "Succeeded"})
	a.exit(pod, 0, "")

	a.push("3")
	a.exit(a.awaitJobPod(5), 0, "")
	a.exit(a.awaitJobPod(6), 3, "GET /cart: got 500\n")
	assert.Contains(t, a.awaitRun(2, v1beta1.OutcomeRolledBack).Reason, "rollout check load failed",
		"container test exited with code 3: GET /cart: got 500")
	assert.Contains(t, a.pluginExits(cli.ExitOK, "status", "web"), "at 25%", "Passed", "got 500")
	pod = a.awaitJobPod(7)
	assert.Equal(t, "the outcome as told", envValues(pod, "PHASE"), []string{"Failed"})
	a.exit(pod, 0, "")
	a.awaitPrimary("2", 2)

	a.push("4")
	pod = a.awaitJobPod(8)
	a.pluginExits(cli.ExitOK, "abort", "web")
	a.awaitJobGone(pod)
	a.exit(a.awaitJobPod(9), 0, "")

	// The eleventh to finish displaces the first.
	first := a.status().Jobs[0].Name
	a.pluginExits(cli.ExitOK, "retry", "web")
	a.deleteObject(jobKind, a.awaitJobPod(10).Labels[batchv1.JobNameLabel])
	assert.Contains(t, a.awaitRun(4, v1beta1.OutcomeRolledBack).Reason, "was deleted before its result was read")
	a.awaitObject(jobKind, first)
	a.exit(a.awaitJobPod(11), 0, "")
	a.awaitNoObject(jobKind, first)
}

func TestAJobThatCannotRunSaysWhy(t *testing.T) {
	a := newApp(t).skipDrain()
	reported := func(text string) {
		t.Helper()
		a.awaitStatus("a problem with "+text, func(s v1beta1.CanaryStatus) bool {
			return slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool {
				return p.Effect == v1beta1.EffectNoNewRun && strings.Contains(p.Message, text)
			})
		})
	}
	a.setHooks("{name: load, job: {cronJobRef: {name: tests}}}",
		"{name: root, job: {spec: {template: {spec: {serviceAccountName: admin, containers: [{name: a, image: b}]}}}}}",
		"{name: typo, job: {spec: {template: {spec: {containers: [{name: Not_A_Name, image: b}]}}}}}")
	a.install(cronJob("false", ""))
	reported("tests not found among those with the label haldane.dev/job-hook=true")
	reported("may not have job.spec.template.spec.serviceAccountName")
	reported(
		`webhook typo: the API server refuses its Job (job.spec.template.spec.containers[0].name: Invalid value: ` +
			`"Not_A_Name"`)
	a.apply(cronJob("true", "app: web-primary"))
	reported("would get its requests")

	// Pod Security lets the Job in, and refuses its pods. The app's own meet it.
	a.setHooks("{name: smoke, type: pre-rollout, timeout: 5s, job: {spec: {" + testPod + "}}}")
	a.container().SecurityContext = &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	a.apply("{apiVersion: v1, kind: Namespace, metadata: {name: NAMESPACE, labels: " +
		"{pod-security.kubernetes.io/enforce: restricted}}}")
	a.applyObject(a.canary)
	a.push("2")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "did not finish within 5s",
		"violates PodSecurity", "runAsNonRoot")
	a.awaitNoObject(jobKind, a.status().Jobs[0].Name)

	a.setHooks(
		"{name: smoke, type: pre-rollout, job: {spec: {template: {spec: {securityContext: {runAsNonRoot: true}, " +
			"containers: [{name: test, image: 'tests:1'}]}}}}}")
	a.applyObject(a.canary)
	a.push("3")
	a.awaitJobPod(2)
}

func TestOnlyThoseWhoMayCreateJobsCanWriteOneInACanary(t *testing.T) {
	a := newApp(t)
	dir, err := haldane.Source("artifacts/policies")
	assert.Must(t, err)
	policy, err := os.ReadFile(filepath.Join(dir, "job-author.yaml"))
	assert.Must(t, err)
	a.apply(string(policy) + "  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " +
		"NAMESPACE}}}")
	const mayWrite = `{apiGroups: [flagger.app], resources: [canaries], verbs: [create, patch]}`
	a.addUser("author", mayWrite)
	a.addUser("deployer", mayWrite, `{apiGroups: [batch], resources: [jobs], verbs: [create]}`)
	as := func(user string) versioned.Interface {
		config := rest.CopyConfig(a.Config)
		config.Impersonate.UserName = user
		return versioned.NewForConfigOrDie(config)
	}
	dry := []string{metav1.DryRunAll}
	create := func(user string, dryRun []string) error {
		_, err := as(user).FlaggerV1beta1().Canaries(a.namespace).Create(t.Context(), a.canary,
			metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	refused := func(err error) error {
		return assert.ErrorUnless(err != nil && strings.Contains(err.Error(),
			"author may not create Jobs in namespace "+a.namespace), "got %v, want the policy's refusal", err)
	}

	a.setHooks("{name: smoke, job: {spec: {" + testPod + "}}}")
	assert.Eventually(a.t, waitLimit, func() error { return refused(create("author", dry)) })
	for _, hooks := range []string{
		"", "{name: call, url: 'http://tester'}, {name: load, job: {cronJobRef: {name: tests}}}",
	} {
		a.setHooks(hooks)
		assert.Must(t, create("author", dry))
	}
	a.setHooks("{name: smoke, job: {spec: {" + testPod + "}}}")
	assert.Must(t, create("deployer", nil))

	patch := func(op, path, value string) error {
		body := fmt.Sprintf(`[{"op": %q, "path": "/spec/analysis/%s", "value": %s}]`, op, path, value)
		_, err := as("author").FlaggerV1beta1().Canaries(a.namespace).Patch(t.Context(), a.name, types.JSONPatchType,
			[]byte(body), metav1.PatchOptions{DryRun: dry})
		return err
	}
	assert.Must(t, refused(patch("replace", "webhooks/0/job/spec/template/spec/containers/0/image", `"other:1"`)))
	assert.Must(t, refused(patch("add", "webhooks/0/retries", "9")))
	assert.Must(t, patch("replace", "threshold", "5"))
	assert.Must(t, patch("replace", "webhooks", "[]"))
}
