package scaler

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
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
	for i, trigger := range kube.Items(spec, "triggers") {
		kind, _ := trigger["type"].(string)
		name, _ := trigger["name"].(string)
		if override, ok := overrides[name]; ok && name != "" {
			delete(overrides, name)
			if key := query.Key(kind, metadataOf(trigger)); key != "" {
				kube.Set(trigger, override, "metadata", key)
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
			kube.Set(trigger, result.Metadata[key], "metadata", key)
		}
		for _, doubt := range result.Unclear {
			problems = append(problems, problem.Notice("ScalerQueryUnclear",
				"%s, trigger %s: %s; if the primary needs another query, name the trigger in primaryScalerQueries", p.name(), name, strings.TrimSuffix(doubt, ".")))
		}
		if result.Shared {
			shared = append(shared, name)
		}
	}
	if len(shared) > 0 {
		problems = append(problems, problem.Notice(SignalShared,
			"%s: during a run both sides scale on the same signal, since nothing names the workload in trigger %s; primaryScalerQueries can give the primary its own",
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
		kube.Set(trigger, ref.CopyName(), "metadata", ref.TriggerKey)
	}
	return own
}

func unusedOverrides(p Pair, overrides map[string]string) (problems []v1beta1.Problem) {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		problems = append(problems, problem.Notice("UnknownTrigger",
			"primaryScalerQueries names %q, but %s has no trigger of that name: name the trigger, or remove the entry", name, p.name()))
	}
	return problems
}

func metadataOf(trigger map[string]any) map[string]string {
	metadata := map[string]string{}
	for key, value := range kube.Field(trigger, "metadata") {
		metadata[key], _ = value.(string)
	}
	return metadata
}
