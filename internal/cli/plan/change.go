package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// Verb is what would be done to an object.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Modify Verb = "modify"
	// Mark changes only Haldane's own labels and annotations.
	Mark   Verb = "mark"
	Delete Verb = "delete"
)

// Change is the sum of the writes to one object.
type Change struct {
	Verb      Verb   `json:"verb"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Fields are those that Modify changes.
	Fields []Field `json:"fields,omitempty"`
	// Object is what Create makes. It is left out for config copies and revisions, which hold users' data.
	Object *unstructured.Unstructured `json:"object,omitempty"`
}

// Field is one value, of any JSON type, that would change. Nil stands for none.
type Field struct {
	Path   string `json:"path"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

func changesOf(writes []*dryrun.Write) (changes []Change) {
	for _, w := range writes {
		c := Change{Kind: w.Resource.Kind, Namespace: w.Name.Namespace, Name: w.Name.Name}
		switch before, after := comparableFields(w.Before), comparableFields(w.After); {
		case reflect.DeepEqual(before, after):
			continue
		case after == nil:
			c.Verb = Delete
		case before == nil:
			if c.Verb = Create; after["spec"] != nil {
				delete(fields.Map(after, "metadata"), "ownerReferences") // a Canary that is not yet stored has no UID
				c.Object = &unstructured.Unstructured{Object: after}
			}
		default:
			for _, object := range []map[string]any{before, after} { // a new owner counts as Mark, like our labels
				delete(fields.Map(object, "metadata"), "ownerReferences")
			}
			if c.Verb, c.Fields = Modify, diff("", before, after); len(c.Fields) == 0 {
				c.Verb = Mark
			}
		}
		changes = append(changes, c)
	}
	return changes
}

// comparableFields leaves out what the server keeps for itself, and the data of config and revisions.
func comparableFields(u *unstructured.Unstructured) map[string]any {
	if u == nil {
		return nil
	}
	content := u.DeepCopy().Object
	for _, key := range []string{"status", "data", "binaryData"} {
		delete(content, key)
	}
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(fields.Map(content, "metadata"), key)
	}
	return content
}

// diff lists the single values that differ, except for Haldane's own labels and annotations.
func diff(path string, before, after any) (fields []Field) {
	beforeMap, wasMap := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	beforeList, _ := before.([]any)
	afterList, _ := after.([]any)
	switch {
	case reflect.DeepEqual(before, after):
	case (wasMap || before == nil) && (isMap || after == nil):
		keys := sets.List(sets.KeySet(beforeMap).Union(sets.KeySet(afterMap)))
		for _, key := range slices.DeleteFunc(keys, kube.IsOurs) {
			fields = append(fields, diff(pathTo(path, key), beforeMap[key], afterMap[key])...)
		}
	case len(beforeList) == len(afterList) && len(afterList) > 0:
		for i := range afterList {
			fields = append(fields, diff(fmt.Sprintf("%s[%d]", path, i), beforeList[i], afterList[i])...)
		}
	default:
		fields = []Field{{Path: path, Before: before, After: after}}
	}
	return fields
}

func pathTo(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func restartsPrimary(w *dryrun.Write) bool {
	if w.Before == nil || w.After == nil || w.After.GetAnnotations()[workload.RevisionAnnotation] == "" {
		return false
	}
	return len(diff("", fields.Map(w.Before.Object, "spec", "template"),
		fields.Map(w.After.Object, "spec", "template"))) > 0
}

// Query is one key of a KEDA trigger's metadata: its query, or another that the primary's copy changes.
type Query struct {
	// Trigger is its name, or else its index and type.
	Trigger string `json:"trigger"`
	Key     string `json:"key"`
	// Target is the value in the user's scaler, and Primary that in the copy.
	Target  string `json:"target"`
	Primary string `json:"primary"`
	// Replaces is the copy's present value, if that would change.
	Replaces string `json:"replaces,omitempty"`
}

// queriesOf compares a Canary's scaler with the copy that a dry run has left.
func queriesOf(runner *dryrun.Runner, result dryrun.Result) (queries []Query) {
	ref := result.Before.Canary.Spec.AutoscalerRef
	if ref == nil || scaler.Kinds[ref.Kind] == nil || result.Before.Observation.Stable.Limits == nil {
		return nil
	}
	resource, copyName := scaler.Kinds[ref.Kind].Type().Resource, ref.Name+workload.Suffix
	source := dryrun.TriggersOf(runner.Object(resource, ref.Name))
	copied := dryrun.TriggersOf(runner.Object(resource, copyName))
	var was []kedav1.ScaleTriggers
	isCopy := func(w *dryrun.Write) bool { return w.Resource == resource && w.Name.Name == copyName }
	if i := slices.IndexFunc(result.Writes, isCopy); i >= 0 {
		was = dryrun.TriggersOf(result.Writes[i].Before)
	}
	for i, trigger := range source[:min(len(source), len(copied))] {
		for _, key := range slices.Sorted(maps.Keys(fields.Merge(trigger.Metadata, copied[i].Metadata))) {
			q := Query{Trigger: trigger.Name, Key: key, Target: trigger.Metadata[key], Primary: copied[i].Metadata[key]}
			if i < len(was) && was[i].Metadata[key] != q.Primary {
				q.Replaces = was[i].Metadata[key]
			}
			if key == "query" || q.Target != q.Primary {
				queries = append(queries, q)
			}
		}
	}
	return queries
}
