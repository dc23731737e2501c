package scaler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
)

// KEDA reads an empty result as 0, and reports it as it does an idle app. So a copy that is being checked has a probe
// beside each such trigger: the same trigger, set to fail when it finds nothing. KEDA then says whether any failed, and
// its HPA says which. The trigger itself stays, since one that fails could not scale the primary up.

const (
	probeSuffix = "_probe"
	// defaultPolling is KEDA's pollingInterval, in seconds.
	defaultPolling = 30
	// reportDelay allows for a query's timeout, and for the status to be written.
	reportDelay = 5 * time.Second
)

// checkedTrigger is a trigger of the copy that must be seen to give data.
type checkedTrigger struct {
	label   string
	trigger map[string]any
	// probe is nil if the trigger fails by itself. shownBy is the index of whichever does.
	probe   map[string]any
	shownBy int
	// sure is false if no data may read as 0 all the same.
	sure bool
}

// IsProbe reports whether a trigger of a copy is there only to check another.
func IsProbe(name string) bool { return strings.HasSuffix(name, probeSuffix) }

// optional reports whether the user lets a trigger or metric give no data.
func (p Pair) optional(name string, index int) bool {
	return slices.ContainsFunc(p.Canary.Spec.AutoscalerRef.OptionalTriggers, func(entry string) bool {
		return entry == "*" || entry == strconv.Itoa(index) || name != "" && entry == name
	})
}

// checkedTriggers leaves out those that do not depend on the workload, such as a queue's length.
func (p Pair) checkedTriggers(wanted map[string]any) (list []checkedTrigger) {
	users, triggers := fields.Items(specOf(p.Source), "triggers"), fields.Items(wanted, "triggers")
	next := len(triggers)
	for i, trigger := range triggers[:len(users)] {
		kind, _ := trigger["type"].(string)
		name, _ := trigger["name"].(string)
		metadata := metadataOf(trigger)
		concernsApp := query.SelectsSeries(kind) || !maps.Equal(metadata, metadataOf(users[i])) ||
			len(query.Trigger(kind, metadata, p.Names).Unclear) > 0
		if !concernsApp || strings.HasPrefix(kind, "external") || p.optional(name, i) {
			continue
		}
		strict, sure := query.Strict(kind, metadata)
		c := checkedTrigger{label: labelOf(trigger, i), trigger: trigger, shownBy: i, sure: sure}
		if !maps.Equal(strict, metadata) {
			c.probe, c.shownBy = probeOf(trigger, cmp.Or(name, "trigger"+strconv.Itoa(i)), strict), next
			next++
		}
		list = append(list, c)
	}
	return list
}

func probeOf(trigger map[string]any, name string, metadata map[string]string) map[string]any {
	probe := runtime.DeepCopyJSON(trigger)
	probe["name"], probe["metadata"] = name+probeSuffix, map[string]any{}
	for key, value := range metadata {
		fields.Set(probe, value, "metadata", key)
	}
	return probe
}

func labelOf(trigger map[string]any, index int) string {
	name, _ := trigger["name"].(string)
	return cmp.Or(name, fmt.Sprintf("%d (%v)", index, trigger["type"]))
}

func (keda) addProbes(p Pair, spec map[string]any) {
	list := p.checkedTriggers(spec)
	for _, c := range list {
		if triggers, _ := spec["triggers"].([]any); c.probe != nil {
			spec["triggers"] = append(triggers, c.probe)
		}
	}
	if len(list) > 0 {
		delete(spec, "fallback") // it would answer for a trigger that fails
	}
}

func (keda) queries(p Pair, wanted map[string]any, find hpaFinder) *rollout.Queries {
	list := p.checkedTriggers(wanted)
	if len(list) == 0 {
		return nil
	}
	polling := ptr.Deref(count(wanted, "pollingInterval"), defaultPolling)
	q := &rollout.Queries{Period: time.Duration(polling)*time.Second + reportDelay, Changed: true, Missing: unwritten}
	for _, c := range list {
		q.Lookback = max(q.Lookback, query.Lookback(queryOf(c.trigger)))
		q.Costly = q.Costly || c.probe != nil && fields.Map(wanted, "advanced", "scalingModifiers")["formula"] != nil
	}
	if p.Live == nil {
		return q
	}
	live := specOf(p.Live)
	triggers := fields.Items(live, "triggers")
	q.Changed = slices.ContainsFunc(list, func(c checkedTrigger) bool { return !hasSameQuery(triggers, c.trigger) })
	q.Costly = q.Costly || ptr.Deref(count(fields.Map(wanted, "fallback"), "replicas"), 0) > p.Live.View.Min
	q.Paused = annotated(p.Live.Annotations).NeedToBePausedByAnnotation()
	unprobed := func(c checkedTrigger) bool {
		return c.probe != nil && (c.shownBy >= len(triggers) || triggers[c.shownBy]["name"] != c.probe["name"])
	}
	if live["fallback"] != nil || slices.ContainsFunc(list, unprobed) {
		return q
	}
	var measured report
	if hpa, _ := find(p.Live); hpa != nil {
		measured = hpa.View.report
	}
	reported := p.Live.View.report
	q.Missing, q.Ambiguous = missingData(list, reported, measured), ambiguousZeros(list, reported, measured)
	return q
}

const unwritten = "it has not been written"

// hasSameQuery reports whether one of some triggers has the same query as another.
func hasSameQuery(triggers []map[string]any, wanted map[string]any) bool {
	question := query.WithoutThresholds(metadataOf(wanted))
	return slices.ContainsFunc(triggers, func(trigger map[string]any) bool {
		return trigger["type"] == wanted["type"] && maps.Equal(query.WithoutThresholds(metadataOf(trigger)), question)
	})
}

// missingData says why the triggers are not seen to give data, or returns "" if they are.
func missingData(list []checkedTrigger, reported, measured report) string {
	switch {
	case reported.refusal != "":
		return reported.refusal
	case slices.ContainsFunc(list, func(c checkedTrigger) bool { return reported.ofTrigger(c.shownBy).name == "" }):
		return "KEDA has not taken up its triggers"
	case reported.triggersHealthy:
		return ""
	}
	var suspects []string
	for _, c := range list {
		if !measured.ofTrigger(c.shownBy).read && !reported.ofTrigger(c.shownBy).positive {
			suspects = append(suspects, c.label)
		}
	}
	// An HPA that reads some metric can be believed about the others.
	switch told := slices.ContainsFunc(measured.metrics, func(m metricReport) bool { return m.read && m.name != "" }); {
	case len(suspects) == 0:
		return "KEDA says that one of its triggers fails"
	case len(suspects) > 1 && !told:
		return "at least one of triggers " + strings.Join(suspects, ", ") + " gives no data"
	default:
		return "there is no data from trigger " + strings.Join(suspects, ", ")
	}
}

// ambiguousZeros names the triggers whose 0 may stand for no data.
func ambiguousZeros(list []checkedTrigger, reported, measured report) string {
	var zeros []string
	for _, c := range list {
		if !c.sure && !measured.ofTrigger(c.shownBy).positive && !reported.ofTrigger(c.shownBy).positive {
			zeros = append(zeros, c.label)
		}
	}
	if len(zeros) == 0 {
		return ""
	}
	return "there is only 0 from trigger " + strings.Join(zeros, ", ") + ", which KEDA cannot tell from no data"
}

// addProbes has nothing to add: an HPA fails a metric that gives no data.
func (hpa) addProbes(Pair, map[string]any) {}

// queries leaves out cpu and memory, which every pod has, and other metrics that do not depend on the workload.
func (hpa) queries(p Pair, wanted map[string]any, _ hpaFinder) *rollout.Queries {
	users := fields.Items(specOf(p.Source), "metrics")
	q, found := &rollout.Queries{Period: defaultPeriod + reportDelay, Changed: p.Live == nil}, false
	var live []map[string]any
	var measured report
	var missing []string
	if p.Live != nil {
		live, measured = fields.Items(specOf(p.Live), "metrics"), p.Live.View.report
	}
	for i, metric := range fields.Items(wanted, "metrics") {
		name, question := p.Source.View.report.metrics[i].name, hpaQueryHash(metric)
		if metric["pods"] == nil && question == hpaQueryHash(users[i]) || p.optional(name, i) {
			continue
		}
		at := slices.IndexFunc(live, func(m map[string]any) bool { return hpaQueryHash(m) == question })
		found, q.Changed = true, q.Changed || at < 0
		if at < 0 || !measured.metrics[at].read {
			missing = append(missing, name)
		}
	}
	if !found {
		return nil
	}
	if len(missing) > 0 {
		q.Missing = "there is no data from metric " + strings.Join(missing, ", ")
	}
	return q
}

// hpaQueryHash is equal for metrics that differ at most in their targets.
func hpaQueryHash(metric map[string]any) string {
	var parts []any
	for _, source := range []string{"object", "pods", "external"} {
		parts = append(parts, fields.Map(metric, source, "metric"), fields.Map(metric, source, "describedObject"))
	}
	return kube.Hash(parts)
}

// NoDataRemedy says what to do about a query that gives no data.
func (p Pair) NoDataRemedy() string {
	const optional = "or, if no data means no load, list it in spec.autoscalerRef.optionalTriggers"
	remedy := "have the pods and Service of " + p.Names.Workload + "-primary scraped as the target's are, "
	if p.Kind == (keda{}) {
		return remedy + "correct the query or set primaryScalerQueries, " + optional
	}
	return remedy + "correct the metric, " + optional
}
