package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkEffect is what the result of one check means for its round.
type checkEffect int

const (
	passes checkEffect = iota
	fails
	// lacksEvidence and providerError keep a round from passing, and count for nothing.
	lacksEvidence
	providerError
)

// effectOf applies the policies of one of c's metrics to its result.
func (t Task) effectOf(c *v1beta1.Canary, place int, check v1beta1.CheckStatus) checkEffect {
	metric := c.Spec.Analysis.Metrics[place]
	noData, onNoData := check.Result == v1beta1.CheckNoData, c.OnNoData(metric)
	if t.Watch { // production may be idle, so the default undoes nothing
		onNoData = cmp.Or(metric.OnNoData, c.Spec.Analysis.OnNoData, v1beta1.NoDataHold)
	}
	switch {
	case metric.DryRun, check.DryRun, t.Idle && check.Result != v1beta1.CheckError:
		return passes
	case check.Result == v1beta1.CheckPass, noData && onNoData == v1beta1.NoDataPass:
		return passes
	case check.Result == v1beta1.CheckPending, noData && (onNoData == v1beta1.NoDataHold || t.MayLackData):
		if t.Exposure.Waived || t.MayLackEvidence {
			return passes
		}
		return lacksEvidence
	case check.Result == v1beta1.CheckError && c.OnError(metric) == v1beta1.ErrorHold:
		return providerError
	default:
		return fails
	}
}

// Fails reports whether the check of one of c's metrics counts towards the threshold.
func (t Task) Fails(c *v1beta1.Canary, place int, check v1beta1.CheckStatus) bool {
	return t.effectOf(c, place, check) == fails
}

// Judge returns the message of the first check that fails a round, if any does, and whether all of them pass.
func (t Task) Judge(c *v1beta1.Canary, checks []v1beta1.CheckStatus) (failure string, passed bool) {
	result := Result{Checks: checks}
	if failed := t.indexes(c, result, fails); len(failed) > 0 {
		return checks[failed[0]].Message, false
	}
	return "", len(t.indexes(c, result, passes)) == len(checks)
}

// indexes returns where in the task's result the checks are that were waited for and have an effect.
func (t Task) indexes(c *v1beta1.Canary, r Result, e checkEffect) (places []int) {
	// A built-in check that lacks requests tells why another has no data.
	quiet := func(s v1beta1.CheckStatus) bool {
		return s.Result == v1beta1.CheckPending && s.MinRequests > 0 && !s.DryRun
	}
	t.MayLackData = t.MayLackData || slices.ContainsFunc(r.Checks, quiet)
	for i, check := range r.Checks {
		if !slices.Contains(r.Unfinished, i) && t.effectOf(c, i, check) == e {
			places = append(places, i)
		}
	}
	return places
}

// fails reports whether any check in the task's result does.
func (t Task) fails(c *v1beta1.Canary, r Result) bool { return len(t.indexes(c, r, fails)) > 0 }

// recordChecks stores a round's checks, acts on each, and reports whether the round passed.
func (r *runner) recordChecks(task Task, result Result) bool {
	r.status.Checks = withTrails(result.Checks, r.status.Checks, r.status.RoutedWeight, r.second())
	failed, pending := task.indexes(r.canary, result, fails), task.indexes(r.canary, result, lacksEvidence)
	broken := task.indexes(r.canary, result, providerError)
	var messages []string
	for i, check := range result.Checks {
		switch {
		case slices.Contains(failed, i):
			messages = append(messages, check.Message)
		case slices.Contains(broken, i), slices.Contains(pending, i) && check.Result == v1beta1.CheckNoData:
			r.out.warn("%s", check.Message)
		}
	}
	if r.run.PendingSince = r.sinceIf(len(pending) > 0 && len(failed) == 0, r.run.PendingSince); len(failed) > 0 {
		r.countFailure(messages...)
	}
	if r.ending == nil && (len(broken) > 0 || len(result.Unfinished) == 0) {
		r.tolerateErrors(broken, task.Interim)
	}
	return len(failed)+len(pending)+len(broken)+len(result.Unfinished) == 0
}

// sinceIf returns since when a condition has held, given the last answer. It is nil if it does not hold.
func (s state) sinceIf(holds bool, since *metav1.MicroTime) *metav1.MicroTime {
	if !holds {
		return nil
	}
	return cmp.Or(since, s.after(0))
}

// unmeasuredLimit is how long a provider's errors leave the canary its traffic.
func unmeasuredLimit(c *v1beta1.Canary) time.Duration { return max(2*time.Minute, 3*c.Interval()) }

// tolerateErrors holds the step while the providers of the checks at some indexes fail. If that lasts, it takes the
// traffic away, or rolls back under errorTimeout. Only a fresh error does either, so a provider that has
// recovered meanwhile is asked first.
func (r *runner) tolerateErrors(broken []int, interim bool) {
	run, analysis := r.run, r.canary.Spec.Analysis
	if run.ErrorSince = r.sinceIf(len(broken) > 0, run.ErrorSince); run.ErrorSince == nil {
		return
	}
	lasted, wait := r.now.Sub(run.ErrorSince.Time), r.canary.Interval()
	for _, i := range broken {
		check, metric := r.status.Checks[i], analysis.Metrics[i]
		if metric.ErrorTimeout == "" && analysis.ErrorTimeout == "" && r.traits.stepsBack {
			continue // there is a limit by default only where the traffic cannot be taken away
		}
		timeout := r.canary.ErrorTimeout(metric)
		if wait = min(wait, timeout-lasted); lasted >= timeout {
			r.fail(fmt.Sprintf("metric %s could not be measured for %s", check.Name, timeout), check.Message)
			return
		}
	}
	if limit := unmeasuredLimit(r.canary); lasted < limit {
		wait = min(wait, limit-lasted)
	} else if r.traits.stepsBack && !unmeasured(run) {
		r.stepBackUnmeasured(r.status.Checks[broken[0]], limit)
	}
	if !interim { // the step's timer is not an interim round's to set
		run.DueAt = r.after(wait)
	}
}

const (
	trailLimit = 30
	// readingLimit is shared by all metrics, so that a Canary with hundreds still fits in one object.
	readingLimit = 300
)

// withTrails returns a round's checks, each with its earlier readings and this one. A round is stored anyway, so
// they cost no write.
func withTrails(round, last []v1beta1.CheckStatus, weight int32, now metav1.Time) []v1beta1.CheckStatus {
	checks := slices.Clone(round)
	for i, check := range checks {
		var trail []v1beta1.Reading
		if i < len(last) && last[i].Name == check.Name { // by index too, since names may repeat
			trail = slices.Clone(last[i].Trail)
		}
		trail = append(trail, v1beta1.Reading{Time: now, Result: check.Result, Value: check.Value, Weight: weight})
		checks[i].Trail = trail[max(0, len(trail)-min(trailLimit, readingLimit/len(checks))):]
	}
	return checks
}
