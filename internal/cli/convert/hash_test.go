package convert

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestPodsGoByTheDeploymentsHash(t *testing.T) {
	const pods = `selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, matchLabelKeys: [rollouts-pod-template-hash]}],
  containers: [{name: app, image: "app:1", env: [
    {name: REVISION, valueFrom: {fieldRef: {fieldPath: "metadata.labels['rollouts-pod-template-hash']"}}}]}]}}`
	const head = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, " +
		"spec: {strategy: {canary: {}}, "
	for object, input := range map[string]string{
		"Rollout/web": head + pods + "}}",
		"Deployment/pods": head + "workloadRef: {kind: Deployment, name: pods}}}\n---\n" +
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: pods}, spec: {" + pods + "}}",
	} {
		result := convert(t, input)
		assertDiffers(t, result, "")
		assert.Contains(t, result.YAML(), "- pod-template-hash", "metadata.labels['pod-template-hash']")
		assert.Contains(t, said(result),
			"note: "+object+": spec.template.spec.topologySpreadConstraints[0].matchLabelKeys[0]",
			"note: "+object+": spec.template.spec.containers[0].env[0].valueFrom.fieldRef.fieldPath")
	}
}

func TestAnyOtherHashIsADifference(t *testing.T) {
	const strategy = "strategy: {canary: {}}"
	for want, input := range map[string]string{
		"spec.template.spec.containers[0].args[0] of the resulting Deployment/web": strings.Replace(
			rollout(strategy), "name: app,", "name: app, args: [--by=rollouts-pod-template-hash],", 1),
		"PodMonitor/m: spec.podTargetLabels[0]": rollout(strategy, `{apiVersion: monitoring.coreos.com/v1,
  kind: PodMonitor, metadata: {name: m}, spec: {podTargetLabels: [rollouts-pod-template-hash]}}`),
		"ConfigMap/c: data.rollouts_pod_template_hash": rollout(strategy,
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {rollouts_pod_template_hash: a}}"),
	} {
		assertDiffers(t, convert(t, input), want)
	}
}
