package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAMigrationRunsOnceInItsRevisionsOwnPodBeforeAnyOther(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.DrainSeconds, a.analysis().StepWeights = new(int32(3)), []int32{50}
	a.analysis().ManualGates = &v1beta1.ManualGates{AtWeights: []int32{0}}
	a.setHooks("{name: migrate, type: pre-start, job: {fromRevision: {command: [manage, migrate]}}}")
	a.readToken()
	a.container().Name, a.container().Args = "test", []string{"serve"}
	a.deployment.Spec.Template.Spec.ServiceAccountName = "web"
	a.install(secretWithMessage("1"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}")
	assert.Contains(t, a.awaitProblem("InvalidCheck").Message, "haldane.dev/job-hook=true")
	a.deployment.Labels = map[string]string{"haldane.dev/job-hook": "true"}
	a.push("1")
	a.awaitProblemGone("InvalidCheck")
	a.awaitParked()
	traffic := a.serve()
	pods := a.recordVersions(objectKind{Version: "v1", Resource: "pods"})
	assertNoPodOf := func(tag string) {
		t.Helper()
		pods.mu.Lock()
		defer pods.mu.Unlock()
		assert.Equal(t, "whether pods are seen", len(pods.seen) > 0, true)
		for _, pod := range pods.seen {
			if pod.GetLabels()["app"] != "" && strings.Contains(fmt.Sprint(pod.Object["spec"]), "app:"+tag) {
				t.Fatalf("pod %s has started with app:%s", pod.GetName(), tag)
			}
		}
	}

	a.push("2")
	pod := a.awaitJobPod(1)
	container := pod.Spec.Containers[0]
	assert.Equal(t, "what the Job runs", slices.Concat([]string{container.Image}, container.Command, container.Args),
		[]string{"app:2", "manage", "migrate"})
	assert.Equal(t, "its account and the app's label", []string{pod.Spec.ServiceAccountName, pod.Labels["app"]},
		[]string{"web", ""})
	assert.Contains(t, container.EnvFrom[0].SecretRef.Name, "token-primary-")
	assert.Equal(t, "its ports", container.Ports, []corev1.ContainerPort(nil))
	a.exit(pod, 1, "no such table")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "pre-start check migrate", "no such table")

	// An abort lets the Job finish, and the next run takes its result.
	a.pluginExits(cli.ExitOK, "retry", "web")
	pod = a.awaitJobPod(2)
	a.pluginExits(cli.ExitOK, "abort", "web")
	a.pluginExits(cli.ExitOK, "retry", "web")
	a.awaitMessageWith("of an earlier run")
	assertNoPodOf("2")
	a.exit(pod, 0, "")
	assert.Equal(t, "the number of Jobs", len(a.awaitHold(3, v1beta1.HoldWeight).Jobs), 2)

	// The canary has pods and no traffic, so nothing but the hook has it paused.
	a.awaitObject(deploymentKind, "web", fieldIs("spec.paused", "true"))
	a.push("3")
	pod = a.awaitJobPod(3)
	a.pluginExits(cli.ExitOK, "promote", "--full", "web")
	assertNoPodOf("3")
	a.exit(pod, 0, "")
	a.awaitRun(4, v1beta1.OutcomeSkippedAnalysis)
	a.awaitPrimary("3", 2)

	a.setKey("MESSAGE", "rotated")
	assert.Equal(t, "the number of Jobs after a rotation", len(a.awaitHold(5, v1beta1.HoldWeight).Jobs), 3)
	a.assertNoneDropped(traffic)
}
