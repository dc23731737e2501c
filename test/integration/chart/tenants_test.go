package chart

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// tenantRoles gives viewer and editor Kubernetes's own roles, which auditor and operator have in every namespace.
// author may write our kinds, and read three Secrets.
const tenantRoles = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: author}, rules: [
  {apiGroups: [flagger.app], resources: ["*"], verbs: [get, create, patch]},
  {apiGroups: [""], resources: [secrets], resourceNames: [a, b, c], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: author},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: author}, subjects: [{kind: User, name: author}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: User, name: viewer}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: editor},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}, subjects: [{kind: User, name: editor}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: auditor},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: User, name: auditor}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: operator},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit},
 subjects: [{kind: User, name: operator}]}`

// tenant writes objects of one name in the namespace shop.
type tenant struct {
	t      *testing.T
	client dynamic.Interface
	name   string
	dryRun []string
}

func tenantAs(t *testing.T, user, name string, dryRun ...string) tenant {
	t.Helper()
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = user
	return tenant{t: t, client: dynamic.NewForConfigOrDie(config), name: name, dryRun: dryRun}
}

var resourceOf = map[string]string{
	"Canary": "canaries", "MetricTemplate": "metrictemplates", "AlertProvider": "alertproviders",
}

func (x tenant) objects(kind string) dynamic.ResourceInterface {
	return x.client.Resource(v1beta1.SchemeGroupVersion.WithResource(resourceOf[kind])).Namespace("shop")
}

func (x tenant) create(kind, spec string) error {
	text := fmt.Sprintf("{apiVersion: flagger.app/v1beta1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind,
		x.name, spec)
	_, err := x.objects(kind).Create(x.t.Context(), parse(x.t, text)[kind+"/"+x.name],
		metav1.CreateOptions{DryRun: x.dryRun})
	return err
}

func (x tenant) patch(kind, patch string) error {
	data, err := yaml.YAMLToJSON([]byte(patch))
	assert.Must(x.t, err)
	_, err = x.objects(kind).Patch(x.t.Context(), x.name, types.MergePatchType, data,
		metav1.PatchOptions{DryRun: x.dryRun})
	return err
}

// hooksWith gives the analysis of a Canary with a hook for each Secret.
func hooksWith(secrets ...string) string {
	var hooks []string
	for i, secret := range secrets {
		hooks = append(hooks, fmt.Sprintf("{name: h%d, url: 'http://hook.test', headersSecretRef: {name: %s}}",
			i, secret))
	}
	return "analysis: {interval: 1m, threshold: 1, iterations: 1, webhooks: [" + strings.Join(hooks, ", ") + "]}"
}

// assertTenantsAreConfined looks at what has just been installed with its defaults. It leaves objects of the given
// name.
func assertTenantsAreConfined(t *testing.T, name string) {
	t.Helper()
	assert.Must(t, cluster.Apply(t.Context(), "shop", tenantRoles))
	awaitAnswers(t, "editor",
		map[string]bool{"list alertproviders.flagger.app shop": true, "list metrictemplates.flagger.app shop": true})
	awaitAnswers(t, "viewer",
		map[string]bool{"watch canaries.flagger.app shop": true, "patch canaries.flagger.app shop": false})
	awaitAnswers(t, "viewer",
		map[string]bool{"watch canarygroups.haldane.dev shop": true, "patch canarygroups.haldane.dev shop": false})
	awaitAnswers(t, "auditor", map[string]bool{"list canarypolicies.haldane.dev ": true})
	awaitAnswers(t, "operator", map[string]bool{"patch canaries.flagger.app shop": true})
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		awaitAnswers(t, "operator", map[string]bool{
			verb + " canarypolicies.haldane.dev ": false, verb + " canaries/status.flagger.app shop": false,
			verb + " canarygroups.haldane.dev shop": true, verb + " canarygroups/status.haldane.dev shop": false,
		})
	}
	for _, verb := range []string{"get", "list", "watch"} {
		awaitAnswers(t, "viewer", map[string]bool{
			verb + " alertproviders.flagger.app shop": false, verb + " metrictemplates.flagger.app shop": false,
		})
	}

	author, editor := tenantAs(t, "author", name, metav1.DryRunAll), tenantAs(t, "editor", name)
	awaitRefusal := func(text string, write func() error) {
		t.Helper()
		assert.Eventually(t, 2*time.Minute, func() error {
			if err := write(); !strings.Contains(fmt.Sprint(err), text) {
				return fmt.Errorf("want a refusal with %q, got: %w", text, err)
			}
			return nil
		})
	}
	const unread, target = "hush in namespace shop, and so may not",
		"targetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}, "
	for _, tc := range []struct{ kind, spec, redirect string }{
		{"MetricTemplate", "query: up, provider: {type: datadog, secretRef: {name: %s}}",
			"provider: {address: 'http://mine.test'}"},
		{"AlertProvider", "type: slack, secretRef: {name: %s}", "proxy: 'http://mine.test'"},
		{"Canary", target + hooksWith("%s"), strings.Replace(hooksWith("hush"), "hook.test", "mine.test", 1)},
	} {
		awaitRefusal(unread, func() error { return author.create(tc.kind, fmt.Sprintf(tc.spec, "hush")) })
		assert.Must(t, author.create(tc.kind, fmt.Sprintf(tc.spec, "a")))
		assert.Must(t, editor.create(tc.kind, fmt.Sprintf(tc.spec, "hush")))
		assert.ErrorContains(t, author.patch(tc.kind, "spec: {"+tc.redirect+"}"), unread)
		assert.Must(t, author.patch(tc.kind, "metadata: {labels: {team: a, haldane.dev/shared: 'false'}}"))
	}
	assert.ErrorContains(t, author.patch("MetricTemplate", "metadata: {labels: {haldane.dev/shared: 'true'}}"), unread)
	assert.Must(t, editor.patch("MetricTemplate", "metadata: {labels: {haldane.dev/shared: 'true'}}"))
	assert.Must(t, author.patch("MetricTemplate", "metadata: {labels: {haldane.dev/shared: null}}"))
	assert.Must(t, author.patch("MetricTemplate", "spec: {provider: {secretRef: null}}"))
	assert.Must(t, author.patch("Canary", "spec: {analysis: {threshold: 5}}"))
	assert.Must(t, author.patch("Canary", "spec: {"+hooksWith("hush", "a", "b", "a", "b")+"}"))
	assert.ErrorContains(t, author.patch("Canary", "spec: {"+hooksWith("a", "hush")+"}"), unread)
	assert.ErrorContains(t, author.patch("Canary", "spec: {"+hooksWith("a", "b", "hush")+"}"), "two at a time")
	assert.Must(t, editor.patch("Canary", "spec: {"+hooksWith("a", "b", "c", "hush")+"}"))

	awaitRefusal("must end with its true sender", func() error {
		return author.patch("Canary",
			`metadata: {annotations: {haldane.dev/command: '{"id":1,"verb":"abort","by":"editor"}'}}`)
	})
	awaitRefusal("author may not create Jobs", func() error {
		return author.patch("Canary", "spec: {analysis: {webhooks: [{name: a, job: {spec: {template: {}}}}]}}")
	})
}

// assertGroupsTakeOnlyTrueSenders follows assertTenantsAreConfined, which waits for the roles and the policy.
func assertGroupsTakeOnlyTrueSenders(t *testing.T, name string) {
	t.Helper()
	assert.Must(t, cluster.Apply(t.Context(), "shop", `{apiVersion: haldane.dev/v1alpha1, kind: CanaryGroup,
		metadata: {name: `+name+`}, spec: {stages: [{canaries: [absent]}]}}`))
	groups := tenantAs(t, "editor", name).client.Resource(v1alpha1.SchemeGroupVersion.WithResource("canarygroups"))
	send := func(by string) error {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, v1beta1.CommandAnnotation,
			`{"id":1,"verb":"abort","by":"`+by+`"}`)
		_, err := groups.Namespace("shop").Patch(t.Context(), name, types.MergePatchType, patch,
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	assert.ErrorContains(t, send("author"), "must end with its true sender")
	assert.Must(t, send("editor"))
}

// A Role cannot grant what is in no namespace.
func TestAReleaseForOneNamespaceReadsCanaryPolicies(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]bool{
		"namespace=shop": true, sharded: true, "rbac.omitKinds={CanaryPolicy}": false,
	} {
		role := find[rbacv1.ClusterRole](t, render(t, "--set", values), "ClusterRole/haldane")
		reads := func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "canarypolicies") }
		assert.Equal(t, "the right with "+values, slices.ContainsFunc(role.Rules, reads), want)
	}
}

func TestThePoliciesComeWhereTheClusterServesThem(t *testing.T) {
	t.Parallel()
	const all = "command-sender guard job-author secret-reader"
	for args, want := range map[string]string{
		"":                                                 all,
		"--set admissionPolicies=null":                     all,
		"--set admissionPolicies=false":                    "",
		"--set jobHooks.policy=false":                      "command-sender guard secret-reader",
		"--kube-version v1.30.2-eks-1":                     all,
		"--kube-version v1.29.9":                           "",
		"--api-versions apps/v1/Deployment":                "",
		"--set namespace=shop,rbac.clusterRoles=false":     "",
		"--set admissionPolicies=false,jobHooks.allow=all": "job-author",
	} {
		var got []string
		for _, key := range slices.Sorted(maps.Keys(render(t, strings.Fields(args)...))) {
			if name, ok := strings.CutPrefix(key, "ValidatingAdmissionPolicyBinding/haldane-"); ok {
				got = append(got, name)
			}
		}
		assert.Equal(t, "the policies with "+args, strings.Join(got, " "), want)
	}
	binding := find[admissionv1.ValidatingAdmissionPolicyBinding](t, render(t, "--set", "namespace=shop"),
		"ValidatingAdmissionPolicyBinding/haldane-secret-reader")
	assert.Equal(t, "the namespaces of a release for one",
		metav1.FormatLabelSelector(binding.Spec.MatchResources.NamespaceSelector), "kubernetes.io/metadata.name=shop")
}
