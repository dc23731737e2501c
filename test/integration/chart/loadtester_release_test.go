package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

// hookedApp takes a name, a version, a strategy, webhooks and more of the spec.
// Any hook that fails a round rolls it back.
const hookedApp = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s},
 spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "app:%[2]d"}]}}}}
---
{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: %[1]s},
 spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, service: {port: 80},
  drainSeconds: 0, analysis: {interval: 1s, threshold: 1, webhooks: [%[4]s], %[3]s}, %[5]s}}`

// hookedPolicy takes a name, and the webhooks of two steps.
const hookedPolicy = `{apiVersion: haldane.dev/v1alpha1, kind: CanaryPolicy, metadata: {name: %s},
 spec: {analysis: {steps: [{weight: 40, webhooks: [%s]}, {weight: 20, webhooks: [%s]}]}}}`

// TestLoadTesterServesTheController has the real controller call every type of hook, with no header.
func TestLoadTesterServesTheController(t *testing.T) {
	t.Parallel()
	const shop = "released-shop"
	in := installFor(t, shop, "canaries.hosts={127.0.0.1}")
	controller, err := haldane.Start(t.Context(), cluster,
		"-kubeconfig", cluster.Kubeconfig, "-namespace", shop, "-metrics-server=")
	assert.Must(t, err)
	defer func() { assert.Must(t, controller.Stop()) }()

	marks := t.TempDir()
	types := []string{
		"confirm-promotion", "confirm-rollout", "confirm-traffic-increase", "event", "post-rollout", "pre-rollout",
		"rollback", "rollout",
	}
	strategies := map[string]string{"weighted": "stepWeights: [20, 40]", "blue-green": "iterations: 1", "planned": ""}
	var stepHooks [2]string
	var stepMarks []string
	for i := range stepHooks {
		for _, hookType := range []string{"confirm-traffic-increase", "pre-rollout", "rollout"} {
			mark := fmt.Sprintf("step-%d-%s", i, hookType)
			stepMarks = append(stepMarks, filepath.Join(marks, mark))
			stepHooks[i] += fmt.Sprintf(
				`{name: %s, type: %s, url: "%s", metadata: {type: bash, cmd: "touch %s/%[1]s"}},`,
				mark,
				hookType,
				in.server.URL,
				marks,
			)
		}
	}
	assert.Must(t, cluster.Apply(t.Context(), "", fmt.Sprintf(hookedPolicy, shop, stepHooks[0], stepHooks[1])))
	policyRefs := map[string]string{"planned": "policyRef: {name: " + shop + "}"}
	deploy := func(version int) {
		for name, strategy := range strategies {
			hooks := fmt.Sprintf(`{name: open, type: pre-rollout, url: "%s/gate/open"},
				{name: check, type: confirm-promotion, url: "%[1]s/gate/check"},
				{name: close, type: post-rollout, url: "%[1]s/gate/close"},`, in.server.URL)
			for _, hookType := range types { // a rollback hook says no by failing
				hooks += fmt.Sprintf(`{name: %s, type: %[1]s, url: "%s", metadata:
					{type: bash, cmd: "touch %s/%s.%[1]s; [ %[1]s != rollback ]"}},`,
					hookType, in.server.URL, marks, name)
			}
			assert.Must(t, cluster.Apply(t.Context(), shop,
				fmt.Sprintf(hookedApp, name, version, strategy, hooks, policyRefs[name])))
		}
	}
	for version, phase := range []v1beta1.CanaryPhase{v1beta1.PhaseInitialized, v1beta1.PhaseSucceeded} {
		deploy(version)
		for name := range strategies {
			assert.Eventually(t, 2*time.Minute, func() error {
				err := startPods(t, shop)
				status := testCanary{shop, name}.get(t).Status
				if status.Phase == v1beta1.PhaseFailed {
					t.Fatal(status.Message)
				}
				if status.Phase != phase || len(status.Outbox) > 0 {
					return errors.Join(err, fmt.Errorf("%s is %s: %s", name, status.Phase, status.Message))
				}
				return nil
			})
		}
	}

	for name := range strategies {
		missed := slices.DeleteFunc(slices.Clone(types), func(hookType string) bool {
			_, err := os.Stat(filepath.Join(marks, name+"."+hookType))
			return err == nil || name == "blue-green" && hookType == "confirm-traffic-increase"
		})
		assert.Equal(t, "the hooks of "+name+" that did not run", missed, []string{})
		in.expect(t, check("gate", testCanary{shop, name}, 403))
	}
	ran, err := filepath.Glob(filepath.Join(marks, "step-*"))
	assert.Must(t, err)
	assert.Equal(t, "the hooks of the policy's steps that ran", ran, stepMarks)
	if log := in.serverLog(); strings.Contains(log, "Refused") {
		t.Errorf("the load tester refused a call: %s", log)
	}
}

// startPods gives each Deployment the status that it would have if its pods started at once.
func startPods(t *testing.T, namespace string) (failures error) {
	t.Helper()
	deployments := cluster.Client.AppsV1().Deployments(namespace)
	list, err := deployments.List(t.Context(), metav1.ListOptions{})
	assert.Must(t, err)
	for _, d := range list.Items {
		if n := *d.Spec.Replicas; d.Status.ObservedGeneration != d.Generation {
			d.Status = appsv1.DeploymentStatus{
				ObservedGeneration: d.Generation,
				Replicas:           n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
			}
			_, err := deployments.UpdateStatus(t.Context(), &d, metav1.UpdateOptions{})
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
