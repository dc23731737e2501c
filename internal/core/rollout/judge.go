package rollout

import (
	"cmp"
	"fmt"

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
	metrics := d.measurement()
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
	return d.obs.Candidate.Available > 0 && s.RoutedWeight >= allowedWeight(s.Run) && s.Mirroring == s.Run.Mirror
}

// countFailure counts one failed round, and rolls back the moment the threshold is reached.
func (d *decision) countFailure(messages ...string) {
	for _, message := range messages {
		d.warn("%s", message)
	}
	d.Status.FailedChecks++
	d.Status.Run.FailedAt = d.after(0)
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
	if objection := d.firstObjection(); objection != "" {
		text += "; " + objection
	}
	return text
}

// firstObjection returns the message of the first check in the last round that did not pass, or nothing.
func (d *decision) firstObjection() string {
	for _, check := range d.Status.Checks {
		if check.Result != v1beta1.CheckPass && !check.DryRun {
			return check.Message
		}
	}
	return ""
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
