package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// The helpers here leave objects as Flagger 1.44 was seen to: made and replaced whole, under its field manager.

const (
	flaggerManager = "flagger"
	// These stand for Flagger's hashes of two templates, which Haldane cannot compute.
	flaggerHash, flaggerUnpromotedHash = "5d8b7c9f64", "74997d796"

	fluxExemptions  = "kustomize.toolkit.fluxcd.io/reconcile: disabled, helm.toolkit.fluxcd.io/driftDetection: disabled"
	flaggersBackend = "{name: %s, namespace: NAMESPACE, port: 80, weight: %d}"
)

var (
	flaggersRouteKind     = objectKind(httpRouteResource)
	flaggersDaemonSetKind = objectKind{Group: "apps", Version: "v1", Resource: "daemonsets"}
)

// flaggerCreates makes an object that the app's Canary owns.
func (a *app) flaggerCreates(kind objectKind, format string, args ...any) {
	a.t.Helper()
	u := &unstructured.Unstructured{}
	assert.Must(a.t, yaml.Unmarshal([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "NAMESPACE", a.namespace)),
		u))
	u.SetOwnerReferences([]metav1.OwnerReference{a.asFlaggersOwner()})
	_, err := a.objects(kind).Create(a.t.Context(), u, metav1.CreateOptions{FieldManager: flaggerManager})
	assert.Must(a.t, err)
}

func (a *app) asFlaggersOwner() metav1.OwnerReference {
	return *metav1.NewControllerRef(a.awaitObject(canaryKind, a.name), v1beta1.SchemeGroupVersion.WithKind("Canary"))
}

// flaggerUpdates reads an object, edits it and writes it back.
func (a *app) flaggerUpdates(kind objectKind, name string, edit func(
	*unstructured.Unstructured,
), subresources ...string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		u := a.awaitObject(kind, name)
		edit(u)
		_, err := a.objects(kind).Update(a.t.Context(), u, metav1.UpdateOptions{FieldManager: flaggerManager},
			subresources...)
		return err
	})
}

// flaggerInitializes applies the app's manifests, and adds a primary of two pods that has all the traffic.
func (a *app) flaggerInitializes(manifests ...string) {
	a.t.Helper()
	a.apply(manifests...)
	a.applyObject(a.deployment)
	a.applyObject(a.canary)
	a.flaggerCreates(deploymentKind,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s-primary, labels: {app: %[1]s-primary}},
		spec: {replicas: 2, selector: {matchLabels: {app: %[1]s-primary}}, template: %[2]s}}`, a.name,
		a.flaggersTemplate())
	a.flaggerExposes()
	a.flaggerScales(0)
	a.flaggerReports(v1beta1.PhaseInitialized, 0)
	a.awaitPrimary(strings.TrimPrefix(a.container().Image, "app:"), 2)
}

// flaggersTemplate returns, as JSON, the primary's template for the app's manifest. Pod affinity is left as it is.
func (a *app) flaggersTemplate() []byte {
	t := a.deployment.Spec.Template.DeepCopy()
	t.Labels["app"] += "-primary"
	maps.DeleteFunc(t.Labels, func(key, _ string) bool { return strings.Contains(key, "toolkit.fluxcd.io") })
	t.Annotations = fields.Merge(t.Annotations, map[string]string{"flagger-id": time.Now().String()})
	for _, from := range t.Spec.Containers[0].EnvFrom {
		if from.ConfigMapRef != nil {
			from.ConfigMapRef.Name += "-primary"
		} else {
			from.SecretRef.Name += "-primary"
		}
	}
	for _, spread := range t.Spec.TopologySpreadConstraints {
		spread.LabelSelector.MatchLabels["app"] += "-primary"
	}
	data, err := json.Marshal(t)
	assert.Must(a.t, err)
	return data
}

// flaggerExposes makes the Services, or adopts the user's, and the route.
func (a *app) flaggerExposes() {
	a.t.Helper()
	for name, pods := range map[string]string{
		a.name: a.name + "-primary", a.name + "-primary": a.name + "-primary", a.name + "-canary": a.name,
	} {
		if _, err := a.objects(serviceKind).Get(a.t.Context(), name, metav1.GetOptions{}); err == nil {
			a.flaggerUpdates(serviceKind, name,
				func(u *unstructured.Unstructured) { fields.Set(u.Object, pods, "spec", "selector", "app") })
			continue
		}
		a.flaggerCreates(serviceKind,
			`{apiVersion: v1, kind: Service, metadata: {name: %[1]s, labels: {app: %[1]s}, annotations: {%[3]s}},
			spec: {type: ClusterIP, selector: {app: %[2]s},
				ports: [{name: http, port: 80, protocol: TCP, targetPort: http}]}}`, name, pods, fluxExemptions)
	}
	switch a.canary.Spec.Provider {
	case "":
		a.flaggerCreates(traefikServiceKind,
			`{apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: %s, annotations: {%s}},
			spec: {weighted: {services: [`+flaggersBackend+`]}}}`, a.name, fluxExemptions, a.name+"-primary", 100)
	case "gatewayapi:v1":
		a.flaggerCreates(flaggersRouteKind,
			`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %[1]s, annotations: {%[2]s}},
			spec: {hostnames: [%[3]s], parentRefs: [{name: sandbox, namespace: sandbox-system}],
				rules: [{matches: [{path: {type: PathPrefix, value: /}}],
			backendRefs: [{name: %[1]s-primary, port: 80, weight: 100}, {name: %[1]s-canary, port: 80, weight: 0}]}]}}`,
			a.name, fluxExemptions, a.host())
	}
}

func (a *app) flaggerScales(pods int64) {
	a.t.Helper()
	a.flaggerUpdates(deploymentKind, a.name,
		func(u *unstructured.Unstructured) { fields.Set(u.Object, pods, "spec", "replicas") })
}

// flaggerShifts leaves a run of the target through Traefik at a weight.
func (a *app) flaggerShifts(weight int32) {
	a.t.Helper()
	a.flaggerScales(1)
	a.awaitObject(deploymentKind, a.name, fieldIs("status.availableReplicas", "1"))
	a.flaggerUpdates(traefikServiceKind, a.name, func(u *unstructured.Unstructured) {
		u.Object["spec"] = a.parseAsFlagger("{weighted: {services: ["+flaggersBackend+", "+flaggersBackend+"]}}",
			a.name+"-primary", 100-weight, a.name+"-canary", weight)
	})
	a.flaggerReports(v1beta1.PhaseProgressing, weight)
}

// flaggerReports replaces the status, on a later second than any edit so far, as a tick would.
func (a *app) flaggerReports(phase v1beta1.CanaryPhase, weight int32) {
	a.t.Helper()
	tracked := map[string]string{}
	for _, from := range a.container().EnvFrom {
		var original *unstructured.Unstructured
		if from.ConfigMapRef != nil {
			original = a.awaitObject(configMapKind, from.ConfigMapRef.Name)
		} else {
			original = a.awaitObject(secretKind, from.SecretRef.Name)
		}
		data, err := json.Marshal(original.Object["data"])
		assert.Must(a.t, err)
		tracked[strings.ToLower(original.GetKind())+"/"+original.GetName()] = fmt.Sprintf("%.8x", sha256.Sum256(data))
	}
	now := metav1.NewTime(time.Now().Truncate(time.Second).Add(time.Second))
	assert.Eventually(a.t, waitLimit,
		func() error { return assert.ErrorUnless(time.Now().After(now.Time), "the clock stands still") })
	status := v1beta1.CanaryStatus{
		Phase: phase, CanaryWeight: weight, LastAppliedSpec: flaggerHash, LastPromotedSpec: flaggerHash,
		TrackedConfigs: tracked, LastTransitionTime: &now,
		Conditions: []v1beta1.CanaryCondition{{
			Type: v1beta1.ConditionPromoted, Status: metav1.ConditionTrue, Reason: string(phase),
			Message: "As Flagger put it.", LastUpdateTime: &now, LastTransitionTime: &now,
		}},
	}
	switch phase {
	case v1beta1.PhaseFailed:
		status.LastAppliedSpec, status.Conditions[0].Status = flaggerUnpromotedHash, metav1.ConditionFalse
	case v1beta1.PhaseProgressing:
		status.LastAppliedSpec, status.Conditions[0].Status = flaggerUnpromotedHash, metav1.ConditionUnknown
	default:
	}
	a.flaggerUpdates(canaryKind, a.name,
		func(u *unstructured.Unstructured) { u.Object["status"] = fields.Encode(&status) }, "status")
}

// flaggerCopiesSettings writes the one copy of ConfigMap "settings" that all its readers share.
func (a *app) flaggerCopiesSettings(message string, sharedWith ...*app) {
	a.t.Helper()
	if _, err := a.objects(configMapKind).Get(a.t.Context(), "settings-primary", metav1.GetOptions{}); err != nil {
		a.flaggerCreates(configMapKind, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings-primary}}")
	}
	a.flaggerUpdates(configMapKind, "settings-primary", func(u *unstructured.Unstructured) {
		owners := []metav1.OwnerReference{a.asFlaggersOwner()}
		for _, other := range sharedWith {
			owner := other.asFlaggersOwner()
			owner.Controller = new(false)
			owners = append(owners, owner)
		}
		u.SetOwnerReferences(owners)
		fields.Set(u.Object, message, "data", "MESSAGE")
	})
}

// flaggerTidiesServices is the only write of a tick with nothing to release.
func (a *app) flaggerTidiesServices() {
	a.t.Helper()
	for _, name := range []string{a.name + "-canary", a.name + "-primary", a.name} {
		a.flaggerUpdates(serviceKind, name, func(u *unstructured.Unstructured) {
			u.SetLabels(map[string]string{"app": name})
			fields.Map(u.Object, "metadata")["annotations"] = a.parseAsFlagger("{%s}", fluxExemptions)
		})
	}
}

func (a *app) parseAsFlagger(format string, args ...any) (fields map[string]any) {
	a.t.Helper()
	assert.Must(a.t, yaml.Unmarshal([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "NAMESPACE", a.namespace)),
		&fields))
	return fields
}
