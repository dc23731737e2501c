package lint

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// entry is an item of a list, with its path.
type entry[T any] struct {
	path  string
	value T
}

func entriesOf[T any](path string, list []T) (entries []entry[T]) {
	for i, value := range list {
		entries = append(entries, entry[T]{fmt.Sprintf("%s[%d]", path, i), value})
	}
	return entries
}

// metricsOf returns those of an analysis and then those of each step, which is the order of a snapshot's AllChecks.
func metricsOf(analysis v1beta1.CanaryAnalysis) []entry[v1beta1.CanaryMetric] {
	metrics := entriesOf("spec.analysis.metrics", analysis.Metrics)
	for _, step := range entriesOf("spec.analysis.steps", analysis.Steps) {
		metrics = append(metrics, entriesOf(step.path+".metrics", step.value.Metrics)...)
	}
	return metrics
}

// hooksOf returns those of an analysis, and then those of each step.
func hooksOf(analysis v1beta1.CanaryAnalysis) []entry[v1beta1.CanaryWebhook] {
	hooks := entriesOf("spec.analysis.webhooks", analysis.Webhooks)
	for _, step := range entriesOf("spec.analysis.steps", analysis.Steps) {
		hooks = append(hooks, entriesOf(step.path+".webhooks", step.value.Webhooks)...)
	}
	return hooks
}
