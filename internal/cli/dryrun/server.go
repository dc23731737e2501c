package dryrun

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
)

// This file stands in for what the API server and the cluster's own controllers would do.

// builtIn holds the groups whose objects the server fills with defaults. There, a field that an
// apply leaves out cannot be told from one that it removes.
var builtIn = []string{"", "apps", "autoscaling", "networking.k8s.io"}

func hasDefaults(u *unstructured.Unstructured) bool {
	return slices.Contains(builtIn, u.GroupVersionKind().Group)
}

// afterApply returns what the controller's server-side apply makes of an object, which may be nil.
func afterApply(live, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	wanted = wanted.DeepCopy()
	if live == nil {
		return wanted
	}
	next := live.DeepCopy()
	entries := fields.Items(fields.Map(live.Object, "metadata"), "managedFields")
	for _, entry := range entries {
		if manager, _ := entry["manager"].(string); fields.IsUser(manager) || entry["subresource"] != nil {
			continue
		}
		for _, path := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"spec"}} {
			if path[0] != "spec" || !hasDefaults(live) {
				owned := fields.Map(entry, strings.Split("fieldsV1 f:"+strings.Join(path, " f:"), " ")...)
				prune(fields.Map(next.Object, path...), fields.Map(wanted.Object, path...), owned)
			}
		}
	}
	if len(entries) == 0 && !hasDefaults(live) { // it was made here, so all of it is ours
		delete(next.Object, "spec")
	}
	owners := live.GetOwnerReferences()
	for _, owner := range wanted.GetOwnerReferences() {
		if !slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.UID == owner.UID }) {
			owners = append(owners, owner)
		}
	}
	overlay(next.Object, wanted.Object)
	next.SetOwnerReferences(owners)
	return next
}

// prune removes the fields that are owned and no longer wanted.
func prune(live, wanted, owned map[string]any) {
	for key := range live {
		if _, ours := owned["f:"+key]; !ours {
			continue
		}
		inner, innerOwned := fields.Map(live, key), fields.Map(owned, "f:"+key)
		prune(inner, fields.Map(wanted, key), innerOwned)
		if wanted[key] == nil && (len(inner) == 0 || len(innerOwned) == 0) {
			delete(live, key)
		}
	}
}

// overlay sets wanted fields. A list that has every wanted value is kept, with its defaults.
func overlay(live, wanted map[string]any) {
	for key, value := range wanted {
		switch {
		case fields.Map(live, key) != nil && fields.Map(wanted, key) != nil:
			overlay(fields.Map(live, key), fields.Map(wanted, key))
		case !fields.Contains(live[key], value):
			live[key] = value
		}
	}
}

// afterUserApply returns an object, which may be nil, as it is once a user has applied a manifest to it.
func afterUserApply(live, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	m := manifest.DeepCopy()
	delete(m.Object, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "managedFields", "creationTimestamp"} {
		delete(fields.Map(m.Object, "metadata"), key)
	}
	applyDefaults(m)
	if live == nil {
		if m.GroupVersionKind().Group == "apps" && m.Object["spec"] == nil { // which the server would refuse
			m.Object["spec"] = map[string]any{}
		}
		markReady(m)
		setStatefulSetRevision(m)
		return m
	}
	next := live.DeepCopy()
	switch {
	case !hasDefaults(m):
		delete(next.Object, "spec")
	case m.Object["data"] != nil:
		delete(next.Object, "data")
	}
	overlay(next.Object, m.Object)
	if !fields.Contains(fields.Map(live.Object, "spec", "template"), fields.Map(next.Object, "spec", "template")) {
		setStatefulSetRevision(next)
		next.SetManagedFields(append(next.GetManagedFields(), metav1.ManagedFieldsEntry{
			Manager: "manifest", Time: new(metav1.Now()), FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:template":{}}}`),
		}))
	}
	return next
}

// applyDefaults adds those of the server's defaults that the controller relies on.
func applyDefaults(m *unstructured.Unstructured) {
	switch m.GroupVersionKind().GroupKind().String() {
	case "Secret":
		for key, value := range fields.Map(m.Object, "stringData") {
			text, _ := value.(string)
			fields.Set(m.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
		}
		delete(m.Object, "stringData")
	case "Service":
		for _, port := range fields.Items(fields.Map(m.Object, "spec"), "ports") {
			filled := map[string]any{"protocol": "TCP", "targetPort": port["port"]}
			maps.Copy(filled, port)
			maps.Copy(port, filled)
		}
	}
}

// markReady makes a workload's pods ready at once.
func markReady(u *unstructured.Unstructured) {
	if u.GroupVersionKind().Group != "apps" || fields.Map(u.Object, "spec", "template") == nil || keepsItsPods(u) {
		return
	}
	pods, sized := fields.Map(u.Object, "spec")["replicas"].(int64)
	counts := []string{"replicas", "updatedReplicas", "currentReplicas", "readyReplicas", "availableReplicas"}
	if !sized {
		pods = 1
	}
	if u.GetKind() == "DaemonSet" {
		counts = []string{
			"desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberReady",
			"numberAvailable",
		}
		if fields.Map(u.Object, "spec", "template", "spec", "nodeSelector")[parkingKey] != nil {
			pods = 0
		}
	}
	status := map[string]any{"observedGeneration": max(u.GetGeneration(), 1)}
	for _, count := range counts {
		status[count] = pods
	}
	u.Object["status"] = status
}

// parkingKey is the node selector that keeps a DaemonSet off every node.
const parkingKey = "flagger.app/scale-to-zero"

func isStatefulSet(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind() == statefulset.Sets.GroupVersion().WithKind(statefulset.Sets.Kind)
}

// setStatefulSetRevision gives a StatefulSet's new template the revision that Kubernetes would, under another name.
func setStatefulSetRevision(u *unstructured.Unstructured) {
	if !isStatefulSet(u) {
		return
	}
	name := u.GetName() + "-" + kube.Hash(fields.Map(u.Object, "spec", "template"))[:10]
	fields.Set(u.Object, name, "status", "updateRevision")
	if fields.Map(u.Object, "status")["currentRevision"] == nil {
		fields.Set(u.Object, name, "status", "currentRevision")
	}
}

// keepsItsPods is true of a StatefulSet that has some, since a dry run ends before any is replaced.
func keepsItsPods(u *unstructured.Unstructured) bool {
	return isStatefulSet(u) && fields.Map(u.Object, "status")["currentRevision"] != nil
}
