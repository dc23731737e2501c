package scaler

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// keptAnnotation holds the keptQuery list of a primary's ScaledObject.
const keptAnnotation = kube.Prefix + "kept-queries"

// keptQuery is a query that Flagger gave the primary, where Haldane would give another.
type keptQuery struct {
	// Instead is a hash of the query that Haldane would give. The kept one goes when that changes.
	Instead string `json:"instead"`
	Query   string `json:"query"`
}

// keepLiveQueries leaves production scaling as it did before a takeover, until the query's source changes.
func keepLiveQueries(p Pair, u *unstructured.Unstructured) (problems []v1beta1.Problem) {
	triggers := kube.Items(kube.Field(u.Object, "spec"), "triggers")
	candidates := keptQueries(p, triggers)
	var kept []keptQuery
	for i, trigger := range triggers {
		ours := queryOf(trigger)
		j := slices.IndexFunc(candidates, func(k keptQuery) bool { return k.Instead == kube.Hash(ours) })
		if j < 0 {
			continue
		}
		kept = append(kept, candidates[j])
		kube.Set(trigger, candidates[j].Query, "metadata", "query")
		problems = append(problems, problem.Notice("ScalerQueryKept",
			"%s, trigger %d: the primary keeps Flagger's query %q, where Haldane would use %q: put the one you want in primaryScalerQueries, or edit the trigger's query",
			p.name(), i, candidates[j].Query, ours))
	}
	if len(kept) > 0 {
		data, _ := json.Marshal(kept) // it is plain data
		u.SetAnnotations(kube.Merge(u.GetAnnotations(), map[string]string{keptAnnotation: string(data)}))
	}
	return problems
}

// keptQueries reads the record on the live copy or, if the copy is still Flagger's, makes it.
func keptQueries(p Pair, triggers []map[string]any) (kept []keptQuery) {
	if p.Live == nil {
		return nil
	}
	if p.Live.Labels[kube.CanaryLabel] != "" {
		_ = json.Unmarshal([]byte(p.Live.Annotations[keptAnnotation]), &kept) // without a record, nothing is kept
	} else {
		live := kube.Items(kube.Field(p.Live.Body(), "spec"), "triggers")
		for i := range min(len(live), len(triggers)) {
			ours, theirs := queryOf(triggers[i]), queryOf(live[i])
			if ours != theirs && ours != "" && theirs != "" && live[i]["type"] == triggers[i]["type"] && live[i]["name"] == triggers[i]["name"] {
				kept = append(kept, keptQuery{Instead: kube.Hash(ours), Query: theirs})
			}
		}
	}
	return slices.DeleteFunc(kept, func(k keptQuery) bool { // primaryScalerQueries always wins
		for _, override := range p.Canary.Spec.AutoscalerRef.PrimaryScalerQueries {
			if kube.Hash(override) == k.Instead {
				return true
			}
		}
		return false
	})
}

func queryOf(trigger map[string]any) string {
	query, _ := kube.Field(trigger, "metadata")["query"].(string)
	return query
}
