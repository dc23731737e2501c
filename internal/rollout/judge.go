package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// judge runs a round of checks whenever one is due, and reports whether one has just passed.
// A candidate that has lost some pods is still judged, while its progress deadline runs.
func (d *decision) judge() bool {
	s, run := &d.Status, d.Status.Run
	s.Message = d.analysing()
	d.steer()
	if !d.awaitCandidate(d.candidateFloor()) && s.Run == nil {
		return false
	}
	// Pods that come back are new, and have served nothing yet, so their step starts over.
	if !d.exposed() {
		d.noteOutage()
		return false
	}
	if !d.watchRoute() {
		return false
	}
	if run.DueAt == nil {
		run.DueAt = d.after(d.canary.Interval() + d.canary.Spec.Analysis.Warmup.Or(0))
	}
	if !d.due() || d.rollbackHooksOwed() || d.evidenceOwed() {
		return false
	}
	attempt := run.Attempt
	if passed := d.round(); s.Run != nil && run.Attempt != attempt && d.endRoutedRound() && passed {
		return true
	}
	if s.Run != nil && !d.awaited {
		s.Message = d.analysing()
	}
	return false
}

// round calls the rollout hooks and then measures the metrics, and reports whether all have just passed.
// They are two tasks, so that the metrics can be measured apart while a hook is slow.
func (d *decision) round() bool {
	run, hooks := d.Status.Run, d.stepTask(Task{Hook: v1beta1.RolloutHook})
	var called Result
	if len(d.canary.Hooks(hooks.Hook)) > 0 {
		var ok bool
		if called, ok = d.obs.Results[hooks.ID]; !ok {
			d.Tasks = append(d.Tasks, hooks)
			return false
		}
	}
	run.Replies = withReplies(run.Replies, hooks.Hook, called)
	if hook, refused := called.refusal(); refused {
		run.Attempt++
		run.DueAt, run.Interim = d.after(d.canary.Interval()), nil
		d.countFailure(fmt.Sprintf("Halt %s advancement external check %s failed %s",
			d.canaryName(), hook.Name, hook.Failure))
		return false
	}
	metrics := Task{Hook: Metrics, Measure: true, MayLackData: d.tooEarlyFor()}
	result, ok := d.call(metrics)
	if !ok {
		if len(called.Hooks) > 0 { // an answer lasts only while it is asked for
			d.Tasks = append(d.Tasks, hooks)
		}
		return false
	}
	last := run.Interim
	run.DueAt, run.Interim = d.after(d.canary.Interval()), nil
	if last != nil && last.Failed && metrics.fails(d.canary, result) {
		// The threshold is a number of intervals, so one interval's fault counts once.
		if next := last.Time.Add(d.canary.Interval()); d.now.Before(next) {
			run.DueAt.Time = next
			return false
		}
	}
	return d.weigh(metrics, result)
}

// maxOutages ends a run whose pods keep dying before they can be judged. Each return would
// otherwise restart the step and the progress deadline, for ever.
const maxOutages = 3

func (d *decision) noteOutage() {
	run := d.Status.Run
	if run.DueAt == nil {
		return
	}
	run.DueAt = nil
	if run.Outages++; run.Outages >= maxOutages {
		d.rollBack(fmt.Sprintf("lost all of its pods %d times", run.Outages), d.obs.Candidate.Name+" does not stay ready")
	}
}

// exposed reports whether the candidate is getting the traffic that it is to be judged on.
func (d *decision) exposed() bool {
	s := &d.Status
	return d.obs.Candidate.Available > 0 && s.RoutedWeight >= s.Run.Weight && s.Mirroring == s.Run.Mirror
}

// Fails reports whether the check of one of c's metrics counts towards the threshold.
func (t Task) Fails(c *v1beta1.Canary, place int, check v1beta1.CheckStatus) bool {
	switch metric := c.Spec.Analysis.Metrics[place]; check.Result {
	case v1beta1.CheckPass:
		return false
	case v1beta1.CheckNoData:
		onNoData := c.OnNoData(metric)
		return onNoData != v1beta1.NoDataPass && onNoData != v1beta1.NoDataHold &&
			!slices.Contains(t.MayLackData, metric.Name)
	case v1beta1.CheckError:
		return c.OnError(metric) != v1beta1.ErrorHold
	default:
		return true
	}
}

// fails reports whether any check in the task's result does.
func (t Task) fails(c *v1beta1.Canary, r Result) bool {
	for i, check := range r.Checks {
		if !slices.Contains(r.Unfinished, i) && t.Fails(c, i, check) {
			return true
		}
	}
	return false
}

// weigh stores a round's checks, applies the policies for missing data and errors, and reports whether it passed.
func (d *decision) weigh(task Task, result Result) bool {
	var failed, unmeasured []string
	var broken *v1beta1.CheckStatus
	patience, checks := time.Duration(1<<63-1), result.Checks
	d.Status.Checks = d.withTrails(checks)
	for i, check := range checks {
		switch metric := d.canary.Spec.Analysis.Metrics[i]; {
		case slices.Contains(result.Unfinished, i):
		case task.Fails(d.canary, i, check):
			failed = append(failed, check.Message)
		case check.Result == v1beta1.CheckNoData && d.canary.OnNoData(metric) != v1beta1.NoDataPass:
			unmeasured = append(unmeasured, check.Message)
		case check.Result == v1beta1.CheckError:
			unmeasured = append(unmeasured, check.Message)
			if timeout := d.canary.ErrorTimeout(metric); timeout < patience {
				broken, patience = &checks[i], timeout
			}
		}
	}
	for _, message := range unmeasured {
		d.warn("%s", message)
	}
	if len(failed) > 0 {
		d.countFailure(failed...)
	}
	if d.Status.Run != nil && (broken != nil || len(result.Unfinished) == 0) {
		d.bearError(broken, patience, task.Interim)
	}
	return len(failed)+len(unmeasured)+len(result.Unfinished) == 0
}

// firstPointGrace allows for two five-minute buckets, the first of them cut short, and a vendor's delay.
const firstPointGrace = 15 * time.Minute

// tooEarlyFor returns the metrics whose lack of data says nothing yet about the candidate.
func (d *decision) tooEarlyFor() []string {
	if d.now.Before(d.Status.Run.Began().Add(firstPointGrace)) {
		return d.obs.Lagging
	}
	return nil
}

// bearError holds the step while a provider fails, and rolls back when patience runs out.
// Only a fresh error can do that, so a provider that recovered meanwhile gets its say.
func (d *decision) bearError(broken *v1beta1.CheckStatus, patience time.Duration, interim bool) {
	run := d.Status.Run
	if broken == nil {
		run.ErrorSince = nil
		return
	}
	if run.ErrorSince == nil {
		run.ErrorSince = d.after(0)
	}
	left := patience - d.now.Sub(run.ErrorSince.Time)
	if left <= 0 {
		d.rollBack(fmt.Sprintf("metric %s could not be measured for %s", broken.Name, patience), broken.Message)
		return
	}
	if !interim { // the step's timer is not an interim round's to set
		run.DueAt = d.after(min(left, d.canary.Interval()))
	}
}

// countFailure counts one failed round, and rolls back the moment the threshold is reached.
func (d *decision) countFailure(messages ...string) {
	for _, message := range messages {
		d.warn("%s", message)
	}
	d.Status.FailedChecks++
	if n := d.Status.FailedChecks; n >= d.canary.Threshold() {
		d.rollBack(fmt.Sprintf("failed checks threshold reached %d", n), messages[0])
	}
}

// analysing describes a step that is being judged.
func (d *decision) analysing() string {
	s := &d.Status
	text := "analysing at " + d.exposure(s.Run.Weight)
	if target := d.obs.InPlace; target != nil {
		text = fmt.Sprintf("analysing on %d of %d pods", d.obs.Candidate.Pods, target.Size)
	} else if i := s.Run.Step.Iteration; i > 0 {
		text = fmt.Sprintf("analysing, iteration %d of %d", i, iterations(d.canary))
	} else if s.Run.Mirror {
		text = "analysing on mirrored traffic"
	}
	if s.FailedChecks > 0 {
		text += fmt.Sprintf("; %d of %d failed checks", s.FailedChecks, d.canary.Threshold())
	}
	for _, check := range s.Checks {
		if check.Result != v1beta1.CheckPass {
			return text + "; " + check.Message
		}
	}
	return text
}

// preRollout reports whether the pre-rollout hooks have passed. A failure counts, and is retried.
func (d *decision) preRollout() bool {
	if len(d.canary.Hooks(v1beta1.PreRolloutHook)) == 0 {
		return true
	}
	d.Status.Message = "running the pre-rollout hooks"
	if !d.due() {
		return false
	}
	result, ok := d.call(Task{Hook: v1beta1.PreRolloutHook})
	if !ok {
		return false
	}
	d.announcePassed("Pre-rollout", result)
	d.Status.Run.Replies = withReplies(d.Status.Run.Replies, v1beta1.PreRolloutHook, result)
	hook, refused := result.refusal()
	if refused {
		d.Status.Run.DueAt = d.after(d.canary.Interval())
		d.countFailure(fmt.Sprintf("Halt %s advancement pre-rollout check %s failed %s", d.canaryName(), hook.Name, hook.Failure))
	}
	return !refused
}

// call returns the result of the step's task, and asks for the task until there is one.
func (d *decision) call(task Task) (Result, bool) {
	task = d.stepTask(task)
	result, ok := d.obs.Results[task.ID]
	if ok {
		d.Status.Run.Attempt++
	} else {
		d.Tasks = append(d.Tasks, task)
	}
	return result, ok
}

// stepTask completes a task of the step. The id changes with the spec, so a result always answers the hooks
// and metrics now in force.
func (d *decision) stepTask(task Task) Task {
	run := d.Status.Run
	task.ID = TaskID(fmt.Sprintf("run-%d/%d/%s/spec-%d", run.ID, run.Attempt, task.Hook, d.canary.Generation))
	task.Revision, task.Images = run.Revision, run.Images
	task.Phase = cmp.Or(task.Phase, v1beta1.PhaseProgressing)
	return task
}
