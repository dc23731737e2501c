package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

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
	source, copied := dryrun.TriggersOf(runner.Object(resource, ref.Name)), dryrun.TriggersOf(runner.Object(resource, copyName))
	var live *unstructured.Unstructured
	if i := slices.IndexFunc(result.Writes, func(w *dryrun.Write) bool { return w.Resource == resource && w.Name.Name == copyName }); i >= 0 {
		live = result.Writes[i].Before
	}
	for i, trigger := range source[:min(len(source), len(copied))] {
		for _, key := range slices.Sorted(maps.Keys(kube.Merge(trigger.Metadata, copied[i].Metadata))) {
			q := Query{Trigger: trigger.Name, Key: key, Target: trigger.Metadata[key], Primary: copied[i].Metadata[key]}
			if was := dryrun.TriggersOf(live); i < len(was) && was[i].Metadata[key] != q.Primary {
				q.Replaces = was[i].Metadata[key]
			}
			if key == "query" || q.Target != q.Primary {
				queries = append(queries, q)
			}
		}
	}
	return queries
}
