package lint

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkAnalysis finds checks that cannot fail, or cannot pass.
func (l canaryLinter) checkAnalysis() {
	l.checkTriggerSyntax()
	c := l.Canary
	if c.Spec.SkipAnalysis {
		return
	}
	analysis := c.Spec.Analysis
	if c.Spec.PolicyRef != nil && l.Observation.Plan.InForce == nil { // the Canary's part says little alone
		l.checkMetrics()
		return
	}
	if !isJudged(c) {
		l.warn(l.at("spec.analysis"), "NoChecks",
			"add a metric, such as {name: request-success-rate, thresholdRange: {min: 99}}",
			"no metric or webhook judges a release, so every version that starts is promoted")
	}
	if c.Watch() > 0 && len(analysis.Metrics) == 0 {
		l.add(l.at("spec.analysis.watch"), Note, "WatchesOnlyPods",
			"the watch has no metric, so only restarts and readiness flaps can fail it",
			"add one to spec.analysis.metrics, since those of a step are not watched")
	}
	switch {
	case analysis.MaxWeight == 0:
	case len(analysis.Steps) > 0:
		l.warn(l.at("spec.analysis.maxWeight"), "UnusedMaxWeight", "remove it", "maxWeight has no effect beside steps")
	case len(analysis.StepWeights) > 0 && analysis.MaxWeight != c.MaxWeight():
		l.warn(l.at("spec.analysis.maxWeight"), "UnusedMaxWeight", "remove it, or end stepWeights there",
			"maxWeight has no effect beside stepWeights, which go up to %d", c.MaxWeight())
	}
	l.checkMetrics()
}

// isJudged reports whether a metric, a hook or a person can keep a version that starts from being promoted.
func isJudged(c *v1beta1.Canary) bool {
	analysis := c.Spec.Analysis
	judges := func(h v1beta1.CanaryWebhook) bool {
		return slices.Contains([]v1beta1.HookType{
			"", v1beta1.RolloutHook, v1beta1.PreRolloutHook, v1beta1.ConfirmPromotionHook, v1beta1.RollbackHook,
		}, h.Type)
	}
	return len(metricsOf(analysis)) > 0 || slices.ContainsFunc(c.AllWebhooks(), judges) ||
		analysis.ManualGates != nil ||
		slices.ContainsFunc(analysis.Steps, func(s v1beta1.CanaryStep) bool { return s.Approve })
}

func (l canaryLinter) checkMetrics() {
	checks := l.AllChecks()
	for i, m := range metricsOf(l.Canary.Spec.Analysis) {
		l.checkBounds(l.at(m.path+".thresholdRange"), m.value)
		if i < len(checks) && checks[i].Invalid == nil && checks[i].Dialect() == provider.Prometheus {
			l.checkSyntax(l.at(m.path), "metric "+m.value.Name, checks[i].Query())
		}
	}
}

func (l *linter) checkBounds(at location, m v1beta1.CanaryMetric) {
	bounds, builtin := ptr.Deref(m.ThresholdRange, v1beta1.ThresholdRange{}), m.TemplateRef == nil && m.Query == ""
	successRate := m.Name == v1beta1.RequestSuccessRateMetric
	switch {
	case m.ThresholdRange != nil:
	case m.Compare != nil && m.Threshold == 0: // the primary is its bound
		return
	case successRate:
		bounds.Min = &m.Threshold
	default:
		bounds.Max = &m.Threshold
	}
	low, high := ptr.Deref(bounds.Min, 0), ptr.Deref(bounds.Max, 1)
	switch {
	case bounds.Min == nil && bounds.Max == nil, successRate && builtin && low <= 0:
		l.warn(at, "LooseBound", "give thresholdRange a min or a max that a bad version would break",
			"metric %s passes however bad a version is", m.Name)
	case !builtin:
	case successRate && low <= 1:
		l.warn(at, "LooseBound", fmt.Sprintf("write %.4g if you mean that percentage", 100*low),
			"%s is in percent, so this lets nearly every request fail", m.Name)
	case successRate && low > 100, !successRate && high < 1:
		l.warn(at, "TightBound", "give request-success-rate in percent, and request-duration in milliseconds",
			"metric %s can hardly pass", m.Name)
	}
}

func (l canaryLinter) checkTriggerSyntax() {
	ref, o := l.Canary.Spec.AutoscalerRef, l.namedScaler()
	if o == nil {
		return
	}
	for i, trigger := range dryrun.TriggersOf(o.Unstructured) {
		if trigger.Type == "prometheus" {
			l.checkSyntax(o.at(fmt.Sprintf("spec.triggers[%d].metadata.query", i)), "trigger "+trigger.Name,
				trigger.Metadata["query"])
			l.checkSyntax(l.at("spec.autoscalerRef.primaryScalerQueries."+trigger.Name), "trigger "+trigger.Name,
				ref.PrimaryScalerQueries[trigger.Name])
		}
	}
}

// checkSyntax warns of a query that is not PromQL. That is no error, since servers such as VictoriaMetrics accept more
// than Prometheus does.
func (l canaryLinter) checkSyntax(at location, owner, text string) {
	if text == "" || len(text) > query.MaxBytes {
		return
	}
	if err := query.CheckPromQL(text); err != nil {
		l.warn(at, "QuerySyntax", "correct it, unless your server has a dialect of its own",
			"the query of %s is not PromQL (%v)", owner, err)
	}
}
