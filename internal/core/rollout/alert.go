package rollout

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// alert owes an alert, if anyone would receive it.
func (d *decision) alert(severity v1beta1.AlertSeverity, message string, facts ...v1beta1.Fact) {
	if d.opts.AlertReceiver || len(d.canary.Spec.Analysis.Alerts) > 0 {
		d.owe(Alerts, v1beta1.Announcement{Severity: severity, Message: message, Facts: facts})
	}
}

func fact(name, value string) v1beta1.Fact { return v1beta1.Fact{Name: name, Value: value} }

// describe returns the facts of the alerts that open a Canary's life or a run.
func (d *decision) describe() []v1beta1.Fact {
	analysis := d.canary.Spec.Analysis
	routing := "Blue/Green"
	switch strategy := StrategyOf(d.canary, d.obs.Route.Features); {
	case strategy == v1beta1.StrategyAB:
		routing = "A/B Testing"
	case strategy == v1beta1.StrategyBlueGreen:
	case len(analysis.StepWeights) > 0:
		list := strings.Join(strings.Fields(strings.Trim(fmt.Sprint(analysis.StepWeights), "[]")), ",")
		routing = fmt.Sprintf("Weight steps: %s max: %d", list, analysis.MaxWeight)
	default:
		routing = fmt.Sprintf("Weight step: %d max: %d", analysis.StepWeight, analysis.MaxWeight)
	}
	return []v1beta1.Fact{
		fact("Target", d.canary.Spec.TargetRef.Kind+"/"+d.targetName()),
		fact("Failed checks threshold", fmt.Sprint(d.canary.Threshold())),
		fact("Progress deadline", fmt.Sprintf("%.0fs", d.canary.ProgressDeadline().Seconds())),
		fact("Traffic routing", routing),
	}
}

// checkFacts gives the last value of each check beside its bounds.
func checkFacts(checks []v1beta1.CheckStatus) (facts []v1beta1.Fact) {
	for _, check := range checks {
		parts := []string{string(check.Result)}
		for i, number := range []*float64{check.Value, check.Min, check.Max} {
			if number != nil {
				parts = append(parts, []string{"value ", "min ", "max "}[i]+strconv.FormatFloat(*number, 'g', -1, 64)+check.Unit)
			}
		}
		if check.DryRun {
			parts = append(parts, "dry run")
		}
		facts = append(facts, fact(check.Name, strings.Join(parts, ", ")))
	}
	return facts
}

// warnOfLongHold says, once for each step, that the step has overrun by spec.analysis.holdAlertAfter.
func (d *decision) warnOfLongHold() {
	run, limit := d.Status.Run, d.canary.HoldAlertAfter()
	if run == nil || run.HoldAlerted || limit == 0 {
		return
	}
	if d.queued() || run.Steering.Hold == v1beta1.HoldWindow { // these waits are planned, and need nobody
		run.StepSince = nil
		return
	}
	if run.StepSince == nil {
		run.StepSince = d.after(0)
	}
	var planned time.Duration
	if name := run.Step.Name; name == v1beta1.StepAnalyse || name == v1beta1.StepVerify || name == v1beta1.StepReturn {
		planned = d.canary.Interval() + d.canary.Spec.Analysis.Warmup.Or(0)
	}
	if d.reached(run.StepSince.Add(planned + limit)) {
		run.HoldAlerted = true
		d.warn("Run of %s has been held for %s: %s", d.canaryName(), limit, d.Status.Message)
		d.alert(v1beta1.SeverityWarn, fmt.Sprintf("Canary has been held for %s.", limit), fact("Reason", d.Status.Message))
	}
}
