package chart

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

const uninstallJob, uninstallAccount = "haldane-remove-finalizers", "haldane-uninstall"

// uninstall removes the release haldane, and stands in for the node that would run its hooks.
func uninstall(t *testing.T) {
	t.Helper()
	done := make(chan error, 1)
	go func() {
		_, err := haldane.Helm(t.Context(), cluster, "uninstall", "haldane")
		done <- err
	}()
	runHook(t, "-abort-runs")
	runHook(t, "-remove-finalizers")
	assert.Must(t, <-done)
}

// runHook waits for the Job with an argument, runs its program under its account, and completes it.
func runHook(t *testing.T, argument string) {
	t.Helper()
	jobs := cluster.Client.BatchV1().Jobs(namespace)
	var job batchv1.Job
	assert.Eventually(t, 2*time.Minute, func() error {
		list, err := jobs.List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/instance=haldane"})
		assert.Must(t, err)
		for _, job = range list.Items {
			if job.Spec.Template.Spec.Containers[0].Args[0] == argument {
				return nil
			}
		}
		return fmt.Errorf("no Job has the argument %s", argument)
	})
	pod := job.Spec.Template.Spec
	awaitAnswers(t, "system:serviceaccount:"+namespace+":"+pod.ServiceAccountName, map[string]bool{
		"patch canaries.flagger.app shop": true, "delete canaries.flagger.app shop": false, "get secrets shop": false,
	})
	hook, err := haldane.Launch(cluster,
		append(pod.Containers[0].Args, "-kubeconfig", kubeconfigOf(t, pod.ServiceAccountName))...)
	assert.Must(t, err)
	assert.Must(t, hook.Wait())
	assert.Equal(t, "whether the hook gave a warning", strings.Contains(hook.Output(), `"level":"warn"`), false)

	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1,
		Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
	_, err = jobs.UpdateStatus(t.Context(), &job, metav1.UpdateOptions{})
	assert.Must(t, err)
}

// kubeconfigOf writes one that has the rights of a service account.
func kubeconfigOf(t *testing.T, account string) string {
	t.Helper()
	token, err := cluster.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	assert.Must(t, err)
	config, err := clientcmd.LoadFromFile(cluster.ControllerKubeconfig)
	assert.Must(t, err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &api.AuthInfo{Token: token.Status.Token}
	}
	file := filepath.Join(t.TempDir(), "kubeconfig")
	assert.Must(t, clientcmd.WriteToFile(*config, file))
	return file
}

func finalizersOf(t *testing.T, canary string) string {
	t.Helper()
	return kubectl(t, "", "get", "--namespace=shop", "canary", canary, "--output=jsonpath={.metadata.finalizers[*]}")
}

func awaitsFinalizer(canary string) func(*testing.T) {
	return func(t *testing.T) {
		t.Helper()
		assert.Eventually(t, 2*time.Minute, func() error {
			if got := finalizersOf(t, canary); got != snapshot.Finalizer {
				return fmt.Errorf("the finalizers of Canary %s are %q", canary, got)
			}
			return nil
		})
	}
}

// assertUninstallLeavesNoFinalizer takes a Canary that has ours, and checks too that another's is left alone.
func assertUninstallLeavesNoFinalizer(t *testing.T, canary string) {
	t.Helper()
	patch := func(operation string) {
		kubectl(t, "", "patch", "--namespace=shop", "canary", canary, "--type=json", "--patch=["+operation+"]")
	}
	patch(`{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/theirs"}`)
	uninstall(t)
	assert.Equal(t, "the finalizers", finalizersOf(t, canary), "example.com/theirs")
	patch(`{"op": "remove", "path": "/metadata/finalizers"}`)

	left := kubectl(t, "", "get", "--all-namespaces", "--output=name",
		"jobs,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings")
	assert.Equal(t, "whether a part of the hook is left",
		strings.Contains(left, uninstallJob) || strings.Contains(left, uninstallAccount), false)
}

func TestTheUninstallHookFollowsTheValues(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"logLevel=info":        uninstallAccount,
		"uninstallHooks=null":  uninstallAccount,
		"uninstallHooks=false": "",
		"rbac.create=false":    "",
		"rbac.create=false,serviceAccount.create=false,serviceAccount.name=mine": "mine",
	} {
		var account string
		if m := render(t, "--set", values); m["Job/"+uninstallJob] != nil {
			account = find[corev1.PodSpec](t, m, "Job/"+uninstallJob, "spec", "template", "spec").ServiceAccountName
		}
		assert.Equal(t, "the Job's account with "+values, account, want)
	}
}
