package chart

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

const appManifests = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME},
 spec: {selector: {matchLabels: {app: NAME}},
   template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: app, image: app}]}}}}
---
{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: NAME},
 spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME},
   service: {port: 80, gatewayRefs: [{name: edge}]},
  analysis: {interval: 1m, threshold: 1, iterations: 1, mirror: true}}}`

// assertWorks is assertRuns for the Deployment haldane and a new app.
func assertWorks(t *testing.T, app string, checks ...func(*testing.T)) string {
	t.Helper()
	awaitKinds(t, ourKinds...)
	addApp(t, app)
	return assertRuns(t, "haldane", app, checks...)
}

func addApp(t *testing.T, name string) {
	t.Helper()
	awaitKinds(t, "Canary")
	assert.Must(t, cluster.Apply(t.Context(), "shop", strings.ReplaceAll(appManifests, "NAME", name)))
}

var ourKinds = []string{"Canary", "MetricTemplate", "AlertProvider"}

// awaitKinds waits for discovery to list some of our kinds, which can be after Helm returns and after Established.
func awaitKinds(t *testing.T, kinds ...string) {
	t.Helper()
	assert.Eventually(t, 2*time.Minute, func() error {
		list, err := cluster.Client.Discovery().ServerResourcesForGroupVersion("flagger.app/v1beta1")
		if err != nil {
			return err
		}
		for _, kind := range kinds {
			if !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind }) {
				return fmt.Errorf("%s is not served", kind)
			}
		}
		return nil
	})
}

// deleteCRDs returns once ours are gone. The API server can drop the clean-up of a CRD whose status it is
// still writing, and takes it up again at the next change, so those that linger are given one.
func deleteCRDs(t *testing.T) {
	t.Helper()
	crds, attempt := source(t, "artifacts/crds"), 0
	kubectl(t, "", "delete", "--ignore-not-found", "--wait=false", "--filename", crds)
	assert.Eventually(t, 2*time.Minute, func() error {
		left := strings.Fields(kubectl(t, "", "get", "--ignore-not-found", "--output=name", "--filename", crds))
		for _, crd := range left {
			attempt++
			patch := fmt.Appendf(nil, `{"metadata": {"labels": {"attempt": "%d"}}}`, attempt)
			// It may have gone meanwhile.
			_ = cluster.Client.Discovery().RESTClient().Patch(types.MergePatchType).
				AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", path.Base(crd)).Body(patch).
				Do(t.Context())
		}
		if len(left) > 0 {
			return fmt.Errorf("these are not gone: %v", left)
		}
		return nil
	})
}

// argsOf returns the arguments of an installed controller, for a process on this machine.
func argsOf(t *testing.T, deployment string) (args []string) {
	t.Helper()
	installed, err := cluster.Client.AppsV1().Deployments(namespace).Get(t.Context(), deployment, metav1.GetOptions{})
	assert.Must(t, err)
	for _, arg := range installed.Spec.Template.Spec.Containers[0].Args {
		args = append(args, strings.ReplaceAll(arg, "$(POD_NAMESPACE)", namespace))
	}
	return append(args, "-metrics-server=", "-guard-port=0", "-guard-drain-time=0")
}

// assertRuns runs an installed controller until it has given an app in the namespace shop a
// primary, and any further checks are made. It returns the controller's log.
func assertRuns(t *testing.T, deployment, app string, checks ...func(*testing.T)) string {
	t.Helper()
	deployments := cluster.Client.AppsV1().Deployments
	assert.Must(t, haldane.AwaitRoles(t.Context(), cluster))
	controller, err := haldane.Start(t.Context(), cluster, argsOf(t, deployment)...)
	assert.Must(t, err)
	defer func() { assert.Must(t, controller.Stop()) }()
	assert.Eventually(t, 2*time.Minute, func() error {
		if _, err := deployments("shop").Get(t.Context(), app+"-primary", metav1.GetOptions{}); err != nil {
			return fmt.Errorf("%w: the controller's log is:\n%s", err, controller.Output())
		}
		return nil
	})
	for _, check := range checks {
		check(t)
	}
	return controller.Output()
}

// awaitAnswers waits until a user's rights are as given, each written "verb resource.group namespace".
func awaitAnswers(t *testing.T, user string, answers map[string]bool) {
	t.Helper()
	for question, want := range answers {
		words := strings.Split(question, " ")
		resource, group, _ := strings.Cut(words[1], ".")
		resource, subresource, _ := strings.Cut(resource, "/")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: words[0], Resource: resource, Subresource: subresource, Group: group, Namespace: words[2],
			},
		}}
		assert.Eventually(t, 2*time.Minute, func() error {
			answer, err := cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review,
				metav1.CreateOptions{})
			if err == nil && answer.Status.Allowed != want {
				err = fmt.Errorf("may %s %s: got %t", user, question, !want)
			}
			return err
		})
	}
}

// earlierChart returns a copy of the chart with another Canary CRD, and none for CanaryGroups or CanaryPolicies.
func earlierChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	assert.Must(t, os.CopyFS(dir, os.DirFS(chart(t))))
	file := filepath.Join(dir, "files/crds/flagger.app_canaries.yaml")
	text, err := os.ReadFile(file)
	assert.Must(t, err)
	assert.Must(t, os.WriteFile(file, bytes.Replace(text, []byte("- all\n"), []byte("- earlier\n"), 1), 0o600))
	assert.Must(t, os.Remove(filepath.Join(dir, "files/crds/haldane.dev_canarygroups.yaml")))
	assert.Must(t, os.Remove(filepath.Join(dir, "files/crds/haldane.dev_canarypolicies.yaml")))
	return dir
}

// lacksPolicies has an app name a CanaryPolicy for a moment, and checks why the controller cannot read one.
func lacksPolicies(app, cause string) func(*testing.T) {
	return func(t *testing.T) {
		t.Helper()
		setRef := func(ref string) {
			kubectl(t, "", "patch", "--namespace=shop", "canary", app, "--type=merge",
				`--patch={"spec": {"policyRef": `+ref+`}}`)
		}
		setRef(`{"name": "standard"}`)
		defer setRef("null")
		assert.Eventually(t, 2*time.Minute, func() error {
			problems := testCanary{"shop", app}.get(t).Status.Problems
			return assert.ErrorUnless(slices.ContainsFunc(problems, func(p v1beta1.Problem) bool {
				return p.Reason == snapshot.ReasonPolicyNotFound && strings.Contains(p.Message, cause)
			}), "the problems are %v", problems)
		})
	}
}

func TestLifeOfARelease(t *testing.T) {
	const account = "system:serviceaccount:" + namespace + ":haldane"
	const crd = "customresourcedefinition/canaries.flagger.app"
	dir := t.TempDir()
	helm(t, "package", chart(t), "--version=9.0.0", "--app-version=v9.0.0", "--destination", dir)
	packaged := filepath.Join(dir, "haldane-9.0.0.tgz")
	categories := func() string { return kubectl(t, "", "get", crd, "--output=jsonpath={.spec.names.categories}") }
	upgrade := func(chart, values string) {
		helm(t, "upgrade", "--install", "--create-namespace", "haldane", chart, "--set",
			"meshProvider=gatewayapi:v1,"+values)
	}

	// The sandbox's CRDs belong to no release, like those that Flagger's chart leaves.
	_, err := haldane.Helm(t.Context(), cluster, "install", "haldane", packaged)
	assert.ErrorContains(t, err, "cannot be imported")
	deleteCRDs(t)

	upgrade(earlierChart(t),
		"leaderElection.enabled=true,leaderElection.replicaCount=2,leaderElection.leaseName=own,"+
			"podDisruptionBudget.enabled=true,"+
			"prometheus.install=true,grafanaDashboard.enabled=true,slack.token=hush")
	log := assertWorks(t, "first", freezesTheCluster, lacksPolicies("first", "CRD"))
	if strings.Contains(log, "may not") {
		t.Errorf("the role lacks a right:\n%s", log)
	}
	awaitAnswers(t, account, map[string]bool{
		"list secrets ": true, "get pods shop": false, "update deployments.apps shop": false,
		"watch canarypolicies.haldane.dev ": true, "patch canarypolicies.haldane.dev ": false,
		"update canarygroups/status.haldane.dev shop": true, "patch canarygroups.haldane.dev shop": false,
		"delete canaries.flagger.app shop":               false,
		"update leases.coordination.k8s.io " + namespace: false, "create leases.coordination.k8s.io kube-system": false,
	})
	assertTenantsAreConfined(t, "helm")
	records, err := cluster.Client.CoreV1().Secrets(namespace).List(t.Context(),
		metav1.ListOptions{LabelSelector: "owner=helm"})
	assert.Must(t, err)
	if size := len(records.Items[0].Data["release"]); size > corev1.MaxSecretSize/2 {
		t.Errorf("Helm's record of the release has %d bytes, over half of what it may have", size)
	}

	assert.Equal(t, "the earlier CRD's categories", categories(), `["earlier"]`)
	upgrade(packaged, "namespace=shop,configTracking.enabled=false,rbac.clusterRoles=false,rbac.omitKinds={DaemonSet}")
	assert.Equal(t, "the upgraded CRD's categories", categories(), `["all"]`)
	awaitAnswers(t, account, map[string]bool{
		"get secrets shop": true, "list secrets shop": false, "get secrets default": false,
		"list deployments.apps ": false, "get daemonsets.apps shop": false,
		"list leases.coordination.k8s.io shop": false, "list canarypolicies.haldane.dev ": false,
		"watch canarygroups.haldane.dev shop": true, "watch canarygroups.haldane.dev ": false,
	})
	assertWorks(t, "second", freezesOnlyItsNamespace, awaitsFinalizer("second"),
		lacksPolicies("second", "may not get, list, watch canarypolicies"))

	assertUninstallLeavesNoFinalizer(t, "second")
	assert.Equal(t, "what outlives the release",
		kubectl(t, "", "get", "--namespace=shop", "canary/first", "canary/second", "deployment/first-primary",
			"--output=jsonpath={.items[*].metadata.name}"),
		"first second first-primary")
	kubectl(t, "", "get", "customresourcedefinition/canarypolicies.haldane.dev",
		"customresourcedefinition/canarygroups.haldane.dev")
	assert.Equal(t, "the CRD's deletion", kubectl(t, "", "get", crd, "--output=jsonpath={.metadata.deletionTimestamp}"),
		"")

	// A new release of the same name finds the CRDs to be its own.
	// It leaves alone a policy that was applied by hand.
	byHand := filepath.Join(source(t, "artifacts/policies"), "command-sender.yaml")
	kubectl(t, "", "apply", "--filename", byHand)
	defer kubectl(t, "", "delete", "--filename", byHand)
	upgrade(packaged, "logLevel=debug")
	kubectl(t, "", "patch", "--namespace=shop", "canary/first", "--type=merge",
		`--patch={"metadata": {"finalizers": ["`+snapshot.Finalizer+`"]}}`)
	assertUninstallLeavesNoFinalizer(t, "first")
}
