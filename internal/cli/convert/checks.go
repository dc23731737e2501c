package convert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checks is one of Argo's analyses, converted.
type checks struct {
	list []check
	// incomplete is true if a check that could have failed the release is left out.
	incomplete bool
}

func (cs checks) metrics() (metrics []v1beta1.CanaryMetric) {
	for _, c := range cs.list {
		if c.job == "" {
			metrics = append(metrics, c.metric)
		}
	}
	return metrics
}

// hooks returns the Jobs, under names that no other hook of the Canary has.
func (cs checks) hooks(a *app) (hooks []v1beta1.CanaryWebhook) {
	for _, c := range cs.list {
		if c.job == "" {
			continue
		}
		name := objectNameFor(c.metric.Name, 1)
		for n := 2; slices.Contains(a.hookNames, name); n++ {
			name = objectNameFor(c.metric.Name, n)
		}
		a.hookNames = append(a.hookNames, name)
		hooks = append(hooks, v1beta1.CanaryWebhook{
			Name: name, Type: v1beta1.RolloutHook, Timeout: c.jobTimeout,
			Job: &v1beta1.HookJob{CronJobRef: &v1beta1.CronJobReference{Name: c.job}},
		})
	}
	return hooks
}

// uniqueMetrics renames a step's metrics until no two in one round have the same name. Argo keeps analyses apart.
func uniqueMetrics(metrics, beside []v1beta1.CanaryMetric) []v1beta1.CanaryMetric {
	taken := map[string]bool{}
	for _, m := range beside {
		taken[m.Name] = true
	}
	for i, m := range metrics {
		for n := 2; taken[metrics[i].Name]; n++ {
			metrics[i].Name = fmt.Sprintf("%s-%d", m.Name, n)
		}
		taken[metrics[i].Name] = true
	}
	return metrics
}

// length is the time in which Haldane makes as many rounds as Argo makes measurements.
func (c check) length() time.Duration {
	if c.job != "" || c.count == 1 {
		return 0
	}
	return time.Duration(cmp.Or(c.count, 1)) * c.interval
}

// delay is the time before the checks begin, which they do together.
func (cs checks) delay() (delay time.Duration) {
	for _, c := range cs.list {
		delay = max(delay, c.delay)
	}
	for _, c := range cs.list {
		if c.delay != delay {
			c.at.differs("give each metric an analysis step of its own",
				"begins after %s, with the other metrics of its analysis", durationOf(delay))
		}
	}
	return delay
}

// timing is for an analysis that must end.
func (cs checks) timing() (delay, length time.Duration) {
	for _, c := range cs.list {
		length = max(length, c.length())
	}
	for _, c := range cs.list {
		switch {
		case c.job != "":
		case c.count == 0:
			c.at.differs("give it a count", "has an interval and no count, so Argo would measure it for ever")
		case c.length() != length:
			c.at.differs("give each metric an analysis step of its own",
				"is measured for %s, as long as the other metrics of its analysis", durationOf(length))
		}
	}
	return cs.delay(), length
}

// convertBackground is for the analysis that goes on beside the steps. late is true if it starts after the first.
func (a *app) convertBackground(analysis field, late bool) checks {
	found := a.readAnalysis(analysis, "a person approves the last step")
	for _, c := range found.list {
		switch {
		case c.job != "":
			c.at.differs("move it to an analysis step",
				"Haldane runs the Job once at each step, which waits for it, and one failure rolls back")
		case c.count > 0:
			c.at.differs("give it an interval and no count, or move it to an analysis step",
				"is measured until the promotion, where Argo stops after %d", c.count)
		}
		if late && c.delay > 0 {
			c.at.get("initialDelay").drop(Differs, "a step's metrics begin with the step", "add a pause before it")
		}
	}
	if !late {
		a.canary.Analysis.Warmup = durationOf(found.delay())
	}
	return found
}

// convertWatch is for the analysis that follows a blue/green switch.
func (a *app) convertWatch(analysis field) {
	found := a.readAnalysis(analysis, "nothing stands in for it")
	delay, length := found.timing()
	for _, c := range found.list {
		switch {
		case c.job != "":
			c.at.differs("move it to prePromotionAnalysis", "is left out: no Job runs in a watch")
			continue
		case !c.followsPods:
			c.at.differs(
				"pick the pods by "+podsTemplate,
				"is not measured in the watch, since its query names no side",
			)
		}
		c.metric.OnNoData = v1beta1.NoDataPass // before the switch, the canary has no requests
		a.canary.Analysis.Metrics = append(a.canary.Analysis.Metrics, c.metric)
	}
	if len(a.canary.Analysis.Metrics) == 0 {
		return
	}
	a.canary.Analysis.Watch = durationOf(max(delay+length, time.Minute))
	for _, step := range a.canary.Analysis.Steps {
		uniqueMetrics(step.Metrics, a.canary.Analysis.Metrics)
	}
	analysis.differs(
		"",
		"becomes a watch, whose metrics also judge the canary before the switch, and pass with no data",
	)
}

// idleInterval is for a Canary none of whose metrics repeats.
const idleInterval = time.Minute

// settleRounds finds the one interval and threshold that a Canary has, where Argo has them for each metric. It takes
// the strictest.
func (a *app) settleRounds() {
	judging := slices.DeleteFunc(slices.Clone(a.queries), func(c check) bool { return !c.judges() })
	var interval time.Duration
	for _, c := range a.queries {
		if c.count != 1 {
			interval = min(cmp.Or(interval, c.interval), c.interval)
		}
	}
	limit := 0
	if len(judging) > 0 {
		limit = slices.MinFunc(judging, func(a, b check) int { return a.failureLimit - b.failureLimit }).failureLimit
	}
	for _, c := range judging {
		if c.count != 1 && c.interval != interval {
			c.at.get("interval").differs("", "becomes %s, since a Canary has one interval", durationOf(interval))
		}
		if c.failureLimit > 0 && len(judging) > 1 {
			c.at.get("failureLimit").differs("check analysis.threshold",
				"a Canary counts the failed rounds of all its metrics together, and this one rolls back at %d", limit+1)
		}
	}
	a.canary.Analysis.Interval = durationOf(cmp.Or(interval, idleInterval))
	a.canary.Analysis.Threshold = int32(limit + 1)
}
