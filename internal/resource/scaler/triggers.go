package scaler

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// SignalShared is the reason of the problem that says that both sides scale on one signal.
const SignalShared = "ScalerSignalShared"

// rewriteTriggers makes the triggers in a copy's spec measure the primary.
func rewriteTriggers(p Pair, spec map[string]any) (problems []v1beta1.Problem) {
	overrides := maps.Clone(p.Canary.Spec.AutoscalerRef.PrimaryScalerQueries)
	var shared []string
	for i, trigger := range fields.Items(spec, "triggers") {
		kind, _ := trigger["type"].(string)
		name, _ := trigger["name"].(string)
		if override, ok := overrides[name]; ok && name != "" {
			delete(overrides, name)
			if key := query.Key(kind, metadataOf(trigger)); key != "" {
				fields.Set(trigger, override, "metadata", key)
				continue
			}
			problems = append(problems, problem.Notice("ScalerQueryIgnored",
				"primaryScalerQueries names %q, but that trigger of %s, of type %s, has no one query to replace: "+
					"remove the entry", name, p.name(), kind))
		}
		if p.useOwnRoute(spec, trigger) {
			continue
		}
		name = labelOf(trigger, i)
		result := query.Trigger(kind, metadataOf(trigger), p.Names)
		for _, key := range result.Changed {
			fields.Set(trigger, result.Metadata[key], "metadata", key)
		}
		for _, doubt := range result.Unclear {
			problems = append(problems, problem.Notice("ScalerQueryUnclear",
				"%s, trigger %s: %s; if the primary needs another query, name the trigger in primaryScalerQueries",
				p.name(), name, strings.TrimSuffix(doubt, ".")))
		}
		if result.Shared {
			shared = append(shared, name)
		}
	}
	if len(shared) > 0 {
		problems = append(problems, problem.Notice(SignalShared,
			"%s: during a run both sides scale on the same signal, since nothing names the workload in trigger %s; "+
				"primaryScalerQueries can give the primary its own",
			p.name(), strings.Join(shared, ", ")))
	}
	return append(problems, unusedOverrides(p, overrides)...)
}

// useOwnRoute makes a trigger of the HTTP add-on name the primary's route, once that exists. The user's
// route leads to the primary too, with the few requests that the copy misses, so it keeps a trigger, at the end.
func (p Pair) useOwnRoute(spec, trigger map[string]any) bool {
	ref, _ := kedahttp.RefOf(trigger)
	exists, own := p.OwnRoutes[ref]
	if exists {
		rest := runtime.DeepCopyJSON(trigger)
		if name, _ := rest["name"].(string); name != "" {
			rest["name"] = name + "_rest"
		}
		triggers, _ := spec["triggers"].([]any)
		spec["triggers"] = append(triggers, rest)
		fields.Set(trigger, ref.CopyName(), "metadata", ref.TriggerKey)
	}
	return own
}

func unusedOverrides(p Pair, overrides map[string]string) (problems []v1beta1.Problem) {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		problems = append(problems, problem.Notice("UnknownTrigger",
			"primaryScalerQueries names %q, but %s has no trigger of that name: name the trigger, or remove the entry",
			name, p.name()))
	}
	return problems
}

func metadataOf(trigger map[string]any) map[string]string {
	metadata := map[string]string{}
	for key, value := range fields.Map(trigger, "metadata") {
		metadata[key], _ = value.(string)
	}
	return metadata
}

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
	triggers := fields.Items(fields.Map(u.Object, "spec"), "triggers")
	candidates := keptQueries(p, triggers)
	var kept []keptQuery
	for i, trigger := range triggers {
		ours := queryOf(trigger)
		j := slices.IndexFunc(candidates, func(k keptQuery) bool { return k.Instead == kube.Hash(ours) })
		if j < 0 {
			continue
		}
		kept = append(kept, candidates[j])
		fields.Set(trigger, candidates[j].Query, "metadata", "query")
		problems = append(problems, problem.Notice("ScalerQueryKept",
			"%s, trigger %d: the primary keeps Flagger's query %q, where Haldane would use %q: "+
				"put the one you want in primaryScalerQueries, or edit the trigger's query",
			p.name(), i, candidates[j].Query, ours))
	}
	if len(kept) > 0 {
		data, _ := json.Marshal(kept) // it is plain data
		fields.Set(u.Object, string(data), "metadata", "annotations", keptAnnotation)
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
		live := fields.Items(specOf(p.Live), "triggers")
		for i := range min(len(live), len(triggers)) {
			ours, theirs := queryOf(triggers[i]), queryOf(live[i])
			if ours != theirs && ours != "" && theirs != "" && live[i]["type"] == triggers[i]["type"] &&
				live[i]["name"] == triggers[i]["name"] {
				kept = append(kept, keptQuery{Instead: kube.Hash(ours), Query: theirs})
			}
		}
	}
	overrides := slices.Collect(maps.Values(p.Canary.Spec.AutoscalerRef.PrimaryScalerQueries))
	return slices.DeleteFunc(kept, func(k keptQuery) bool { // primaryScalerQueries always wins
		return slices.ContainsFunc(overrides, func(query string) bool { return kube.Hash(query) == k.Instead })
	})
}

func queryOf(trigger map[string]any) string {
	query, _ := fields.Map(trigger, "metadata")["query"].(string)
	return query
}
