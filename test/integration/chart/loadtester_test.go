package chart

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

// The Service and the worker's Deployment are named tester.
const (
	tester       = "flagger-loadtester"
	testerServer = tester + "-server"
)

func renderTester(t *testing.T, values string) manifests {
	t.Helper()
	return parse(t, helm(t, "template", tester, source(t, "charts/loadtester"), "--set", values))
}

func TestLoadTesterIsClosedByDefault(t *testing.T) {
	t.Parallel()
	m := renderTester(t, "logLevel=info")
	pod, worker := m.deployment(t, testerServer).Spec.Template, m.deployment(t, tester).Spec.Template
	selects := func(selector map[string]string) []bool {
		return []bool{fields.HasAll(pod.Labels, selector), fields.HasAll(worker.Labels, selector)}
	}
	serverAlone, workerAlone := []bool{true, false}, []bool{false, true}
	service := find[corev1.Service](t, m, "Service/"+tester).Spec
	assert.Equal(t, "the Service's port", service.Ports[0].Port, 80)
	assert.Equal(t, "what the Service selects", selects(service.Selector), serverAlone)
	assert.Equal(t, "what the worker's selects",
		selects(find[corev1.Service](t, m, "Service/"+tester+"-worker").Spec.Selector), workerAlone)
	assert.Equal(t, "whether tasks have API credentials", *worker.Spec.AutomountServiceAccountToken, false)

	inner := find[networkingv1.NetworkPolicy](t, m, "NetworkPolicy/"+tester).Spec
	assert.Equal(t, "what the worker's policy selects", selects(inner.PodSelector.MatchLabels), workerAlone)
	assert.Equal(t, "its rules and peers", []int{len(inner.Ingress), len(inner.Ingress[0].From)}, []int{1, 1})
	assert.Equal(t, "whom it admits", selects(inner.Ingress[0].From[0].PodSelector.MatchLabels), serverAlone)

	policy := find[networkingv1.NetworkPolicy](t, m, "NetworkPolicy/"+testerServer).Spec
	assert.Equal(t, "what the server's policy selects", selects(policy.PodSelector.MatchLabels), serverAlone)
	assert.Equal(t, "the policy's rules and peers", []int{len(policy.Ingress), len(policy.Ingress[0].From)},
		[]int{1, 2})
	assert.Equal(t, "the second peer", selects(policy.Ingress[0].From[1].PodSelector.MatchLabels), workerAlone)
	assert.Equal(t, "the policy's port", policy.Ingress[0].Ports[0].Port.IntVal,
		pod.Spec.Containers[0].Ports[0].ContainerPort)
	peer := policy.Ingress[0].From[0]
	assert.Equal(t, "the peer's namespace", peer.NamespaceSelector.MatchLabels,
		map[string]string{corev1.LabelMetadataName: namespace})
	for whose, labels := range map[string]map[string]string{
		"Helm":      render(t).deployment(t, "haldane").Spec.Template.Labels,
		"Kustomize": parse(t, kustomize(t, "base")).deployment(t, "haldane").Spec.Template.Labels,
		"":          pod.Labels,
	} {
		assert.Equal(t, "whether it admits the controller of "+whose,
			fields.HasAll(labels, peer.PodSelector.MatchLabels), whose != "")
	}
}

func TestLoadTesterInstallsWithATokenAndARole(t *testing.T) {
	t.Parallel()
	const home, other = "testers", "tested"
	assert.Must(t, cluster.Apply(t.Context(), "", `{apiVersion: v1, kind: Namespace, metadata: {name: `+other+`}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: `+home+
		`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`))
	helm(t, "lint", "--strict", source(t, "charts/loadtester"))
	helm(t, "install", tester, source(t, "charts/loadtester"), "--namespace", home, "--set",
		"token.value=hush,token.namespaces={"+other+"},cmd.namespaceRegexp=^shop$",
		"--set-json", `rbac={"create": true, "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]}`)

	for _, in := range []string{home, other} {
		secret, err := cluster.Client.CoreV1().Secrets(in).Get(t.Context(), tester, metav1.GetOptions{})
		assert.Must(t, err)
		assert.Equal(t, "the header, and the label that lets hooks use it",
			[]string{string(secret.Data["Authorization"]), secret.Labels["haldane.dev/webhook-headers"]},
			[]string{"Bearer hush", "true"})
	}
	account := "system:serviceaccount:" + home + ":"
	awaitAnswers(t, account+testerServer, map[string]bool{
		"watch canaries.flagger.app " + other: true, "patch canaries.flagger.app " + other: false,
		"list pods " + home: false, "get secrets " + home: false, "update configmaps " + home: false,
	})
	awaitAnswers(t, account+tester, map[string]bool{
		"list pods " + home: true, "list pods " + other: false, "watch canaries.flagger.app " + other: false,
		"create tokenreviews.authentication.k8s.io " + home: false,
	})
	out, _ := cluster.KubectlCommand(t.Context(), t.TempDir(),
		"auth", "can-i", "update", "configmap/"+tester+"-switches", "--namespace", home, "--as", account+tester).
		Output()
	assert.Equal(t, "whether tasks may write the gates", string(out), "no\n") // for which kubectl exits with 1

	for name, wantsToken := range map[string]bool{testerServer: true, tester: false} {
		installed, err := cluster.Client.AppsV1().Deployments(home).Get(t.Context(), name, metav1.GetOptions{})
		assert.Must(t, err)
		spec := installed.Spec.Template.Spec
		assert.Equal(t, "the account of "+name, []any{spec.ServiceAccountName, *spec.AutomountServiceAccountToken},
			[]any{name, true})
		hasToken := slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil })
		assert.Equal(t, "whether "+name+" has the token", hasToken, wantsToken)
		if wantsToken {
			assert.Equal(t, "the arguments", spec.Containers[0].Args[:6], []string{
				"-port=8080", "-log-level=info", "-timeout=1h", "-max-tasks=100",
				"-namespace-regexp=^shop$", "-token-file=/etc/loadtester/token",
			})
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod"}, Spec: spec}
		_, err = cluster.Client.CoreV1().Pods(home).Create(t.Context(), pod,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		assert.Must(t, err)
	}
}

func TestLoadTesterUsesYourSecretAndAccount(t *testing.T) {
	t.Parallel()
	m := renderTester(t,
		"token.existingSecret=mine,token.key=word,serviceAccountName=own,rbac.create=true,rbac.scope=cluster")
	volumes := m.deployment(t, testerServer).Spec.Template.Spec.Volumes
	assert.Equal(t, "the token's volume", volumes[len(volumes)-1].Secret,
		&corev1.SecretVolumeSource{SecretName: "mine", Items: []corev1.KeyToPath{{Key: "word", Path: "token"}}})
	assert.Equal(t, "the binding's account",
		find[rbacv1.ClusterRoleBinding](t, m, "ClusterRoleBinding/"+tester+"-"+namespace).Subjects[0].Name, "own")
	assert.Equal(t, "whether a Secret or an account is made",
		m["Secret/"+tester] != nil || m["ServiceAccount/"+tester] != nil, false)
}

// A release that began with one pod has neither key after `helm upgrade --reuse-values`.
func TestLoadTesterTakesTheValuesOfAOnePodRelease(t *testing.T) {
	t.Parallel()
	m := renderTester(t, "server=null,canaries=null,resources.limits.memory=1Gi")
	server := m.deployment(t, testerServer).Spec.Template.Spec.Containers[0]
	assert.Equal(t, "the server's memory limit", server.Resources.Limits.Memory().String(), "1Gi")
	assert.Equal(t, "whether it confirms hooks", slices.Contains(server.Args, "-confirm-hooks"), true)
}

func TestLoadTesterRefusedValues(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"replicaCount=2":                                 "/replicaCount",
		"cmd.timeout=soon":                               "/cmd/timeout",
		"token.value=a,token.existingSecret=b":           "remove one",
		"env[0].name=LOADTESTER_TOKEN":                   "env is given to tasks",
		"fullnameOverride=a,serviceAccountName=a-server": "the server's account",
		"token.namespaces={shop}":                        "copies only token.value",
	} {
		_, err := haldane.Helm(t.Context(), cluster, "template", source(t, "charts/loadtester"), "--set", values)
		assert.ErrorContains(t, err, want)
	}
}
