package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Entry is what an entry of analysis.steps asks for, beside the weight of its step.
type Entry struct {
	// Seconds is how long it keeps its traffic at least, with any warm-up.
	Seconds int64 `json:"seconds"`
	// Match words the requests to which it is limited.
	Match  string `json:"match,omitempty"`
	Mirror bool   `json:"mirror,omitempty"`
	Pods   int32  `json:"pods,omitempty"`
	// Metrics and Hooks name its own.
	Metrics []string `json:"metrics,omitempty"`
	Hooks   []string `json:"hooks,omitempty"`
}

func entryOf(c *v1beta1.Canary, step rollout.Step) *Entry {
	if step.Index == 0 || !step.Analyses {
		return nil
	}
	written, traffic := c.Spec.Analysis.Steps[step.Index-1], rollout.TrafficAt(c, step.Index)
	e := &Entry{
		Seconds: seconds(
			step.Duration,
		),
		Match:  describeMatch(traffic.Match),
		Mirror: traffic.Mirror,
		Pods:   written.Pods,
	}
	for _, metric := range written.Metrics {
		e.Metrics = append(e.Metrics, metric.Name)
	}
	for _, hook := range written.Webhooks {
		e.Hooks = append(e.Hooks, hook.Name)
	}
	return e
}

// describeMatch words a match, such as `header x-qa is "1"`.
func describeMatch(match []v1beta1.AnalysisMatch) string {
	var alternatives []string
	for _, m := range match {
		var all []string
		for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
			all = append(all, "header "+name+" "+describeValue(m.Headers[name]))
		}
		for _, name := range slices.Sorted(maps.Keys(m.QueryParams)) {
			q := m.QueryParams[name]
			all = append(all, "parameter "+name+" "+
				describeValue(v1beta1.HeaderMatch{Exact: q.Exact, Prefix: q.Prefix, Regex: q.Regex}))
		}
		for _, name := range slices.Sorted(maps.Keys(m.SourceLabels)) {
			all = append(all, fmt.Sprintf("the caller's label %s is %q", name, m.SourceLabels[name]))
		}
		if len(all) == 0 {
			all = []string{"any request"}
		}
		alternatives = append(alternatives, strings.Join(all, " and "))
	}
	return strings.Join(alternatives, ", or ")
}

func describeValue(m v1beta1.HeaderMatch) string {
	switch {
	case m.Exact != "":
		return fmt.Sprintf("is %q", m.Exact)
	case m.Prefix != "":
		return fmt.Sprintf("begins with %q", m.Prefix)
	case m.Suffix != "":
		return fmt.Sprintf("ends with %q", m.Suffix)
	case m.Regex != "":
		return "matches " + m.Regex
	default:
		return "is present"
	}
}
