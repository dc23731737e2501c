package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// effect is what the result of one check means for its round.
type effect int

const (
	passes effect = iota
	fails
	// lacksEvidence and lacksProvider keep a round from passing, and count for nothing.
	lacksEvidence
	lacksProvider
)

// effectOf applies the policies of one of c's metrics to its result.
func (t Task) effectOf(c *v1beta1.Canary, place int, check v1beta1.CheckStatus) effect {
	metric := c.Spec.Analysis.Metrics[place]
	noData, onNoData := check.Result == v1beta1.CheckNoData, c.OnNoData(metric)
	switch {
	case metric.DryRun, t.Idle && check.Result != v1beta1.CheckError:
		return passes
	case check.Result == v1beta1.CheckPass, noData && onNoData == v1beta1.NoDataPass:
		return passes
	case check.Result == v1beta1.CheckPending, noData && (onNoData == v1beta1.NoDataHold || t.MayLackData):
		if t.Exposure.Waived {
			return passes
		}
		return lacksEvidence
	case check.Result == v1beta1.CheckError && c.OnError(metric) == v1beta1.ErrorHold:
		return lacksProvider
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
	if failed := t.places(c, result, fails); len(failed) > 0 {
		return checks[failed[0]].Message, false
	}
	return "", len(t.places(c, result, passes)) == len(checks)
}

// places returns where in the task's result the checks are that were waited for and have an effect.
func (t Task) places(c *v1beta1.Canary, r Result, e effect) (places []int) {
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
func (t Task) fails(c *v1beta1.Canary, r Result) bool { return len(t.places(c, r, fails)) > 0 }

// weigh stores a round's checks, acts on each, and reports whether the round passed.
func (d *decision) weigh(task Task, result Result) bool {
	d.Status.Checks = d.withTrails(result.Checks)
	failed, pending := task.places(d.canary, result, fails), task.places(d.canary, result, lacksEvidence)
	broken := task.places(d.canary, result, lacksProvider)
	var messages []string
	for i, check := range result.Checks {
		switch {
		case slices.Contains(failed, i):
			messages = append(messages, check.Message)
		case slices.Contains(broken, i), slices.Contains(pending, i) && check.Result == v1beta1.CheckNoData:
			d.warn("%s", check.Message)
		}
	}
	if d.notePending(len(pending) > 0 && len(failed) == 0); len(failed) > 0 {
		d.countFailure(messages...)
	}
	if d.Status.Run != nil && (len(broken) > 0 || len(result.Unfinished) == 0) {
		d.bearErrors(broken, task.Interim)
	}
	return len(failed)+len(pending)+len(broken)+len(result.Unfinished) == 0
}

// unwatchedLimit is how long a provider's errors leave the canary its traffic.
func unwatchedLimit(c *v1beta1.Canary) time.Duration { return max(2*time.Minute, 3*c.Interval()) }

// bearErrors holds the step while the providers of the checks at some places fail. If that lasts, it takes the
// traffic away, or rolls back under errorTimeout. Only a fresh error does either, so a provider that has
// recovered meanwhile gets its say.
func (d *decision) bearErrors(broken []int, interim bool) {
	run := d.Status.Run
	if len(broken) == 0 {
		run.ErrorSince = nil
		return
	}
	if run.ErrorSince == nil {
		run.ErrorSince = d.after(0)
	}
	lasted, wait := d.now.Sub(run.ErrorSince.Time), d.canary.Interval()
	for _, i := range broken {
		timeout, limited := d.errorTimeout(d.canary.Spec.Analysis.Metrics[i])
		if check := d.Status.Checks[i]; limited && lasted >= timeout {
			d.rollBack(fmt.Sprintf("metric %s could not be measured for %s", check.Name, timeout), check.Message)
			return
		}
		if limited {
			wait = min(wait, timeout-lasted)
		}
	}
	if patience := unwatchedLimit(d.canary); lasted < patience {
		wait = min(wait, patience-lasted)
	} else if d.obs.InPlace == nil {
		d.stepBackUnmeasured(d.Status.Checks[broken[0]], patience)
	}
	if !interim { // the step's timer is not an interim round's to set
		run.DueAt = d.after(wait)
	}
}

// errorTimeout is limited by default only where the traffic cannot be taken away.
func (d *decision) errorTimeout(m v1beta1.CanaryMetric) (timeout time.Duration, limited bool) {
	set := m.ErrorTimeout != "" || d.canary.Spec.Analysis.ErrorTimeout != ""
	return d.canary.ErrorTimeout(m), set || d.obs.InPlace != nil
}
