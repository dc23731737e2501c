package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 2, 3, 7, 8 and 9, for hooks that run Jobs. What a Job is for is read from what it was told.

// jobKey is what one Job is for.
type jobKey struct {
	hook                   v1beta1.HookType
	run, weight, iteration string
	// index is the place in analysis.steps, which only the status tells.
	index int32
}

func jobKeyOf(hook v1beta1.HookType, run int64, step v1beta1.Step) jobKey {
	return jobKey{hook, fmt.Sprint(run), fmt.Sprint(step.Weight), fmt.Sprint(step.Iteration), step.Index}
}

// jobRun is the life of one Job.
type jobRun struct {
	jobKey
	version  model.Version
	revision string
	madeAt   model.Instant
	// over is true once it has finished or gone, and unseen if it went before the status said that it ran.
	over, passed, unseen bool
	// unread is true if it went before the status had its verdict.
	unread bool
}

// jobRecords is what the oracle knows of the Jobs of an app's present Canary.
type jobRecords struct {
	byKey  map[jobKey]*jobRun
	byName map[string]*jobRun
	// outlivedSince is when a Job began to outlast its run.
	outlivedSince model.Instant
}

func (a *app) jobChanged(c model.Change) {
	switch ran := a.jobs.byName[c.Name]; {
	case c.Old == nil && a.owns(c.New):
		a.jobMade(c.New)
	case ran == nil:
	case c.New == nil:
		ran.over = true
	default:
		a.expireJob(c.New)
	}
}

func (a *app) jobMade(o *model.Object) {
	container, env := model.At[jsonObject](o.Fields, "spec", "template", "spec", "containers", "0"), map[string]string{}
	for _, v := range fields.Items(container, "env") {
		env[model.At[string](v, "name")] = model.At[string](v, "value")
	}
	ran := &jobRun{
		jobKey: jobKey{
			hook: v1beta1.HookType(
				cmp.Or(model.At[string](container, "command", "0"), model.At[string](container, "name")),
			),
			run:       env["HALDANE_RUN"],
			weight:    env["HALDANE_WEIGHT"],
			iteration: env["HALDANE_ITERATION"],
		},
		version: a.revisions[env["HALDANE_REVISION"]], revision: env["HALDANE_REVISION"], madeAt: a.Now(),
	}
	if i := slices.IndexFunc(a.status.Jobs, func(j v1beta1.JobRecord) bool { return j.Name == o.Name }); i >= 0 {
		ran.index = a.status.Jobs[i].Step.Index
	}
	if ran.hook == v1beta1.PreStartHook {
		a.checkPreStartJob(o, ran)
	}
	if first := a.jobs.byKey[ran.jobKey]; first != nil && !first.unseen && a.editedAt < first.madeAt-reactionTime {
		a.violate(8, "%s is a second Job for %+v", o.Key, ran.jobKey)
	}
	if a.jobs.byName == nil {
		a.jobs.byName, a.jobs.byKey = map[string]*jobRun{}, map[jobKey]*jobRun{}
	}
	a.jobs.byName[o.Name], a.jobs.byKey[ran.jobKey] = ran, ran
	a.Jobs++
	a.runJob(o, ran)
}

// noteJobDeleted excuses what may follow from a user's deleting a Job whose verdict is not stored.
func (a *app) noteJobDeleted(name string, ran *jobRun) {
	if i := slices.IndexFunc(a.status.Jobs, func(j v1beta1.JobRecord) bool { return j.Name == name }); i >= 0 &&
		!a.status.Jobs[i].State.Final() {
		a.recordOf(ran.version).jobFailed, ran.unread = true, true
		ran.unseen = a.status.Jobs[i].State == v1beta1.JobPending || ran.madeAt >= a.knownUntil()
	}
}

// checkJobsPassed follows each write of the status, and demands the Job of a step that the run has left.
func (a *app) checkJobsPassed(old v1beta1.CanaryStatus) {
	run := a.status.Run
	if run == nil || a.spec.skip || a.editedAt > 0 || a.grant.all || run.Steering.SkippedBy != "" {
		return
	}
	demand := func(rule int, hook v1beta1.HookType, step v1beta1.Step) {
		if ran := a.jobs.byKey[jobKeyOf(hook, run.ID, step)]; slices.Contains(a.spec.jobs.types, hook) &&
			(ran == nil || !ran.passed) {
			a.violate(rule, "run %d is at %+v, and no %s Job has passed for %+v", run.ID, run.Step, hook, step)
		}
	}
	if first := (v1beta1.Step{Name: v1beta1.StepPreRollout}); rollout.Past(run, first) {
		demand(3, v1beta1.PreRolloutHook, first)
	}
	if was := old.Run; was != nil && was.ID == run.ID && was.Step != run.Step &&
		(was.Step.Name == v1beta1.StepAnalyse || was.Step.Name == v1beta1.StepVerify) {
		demand(2, v1beta1.RolloutHook, was.Step)
	}
}

// checkJobsStop makes sure that a check does not outlast its run, however that ended.
func (a *app) checkJobsStop() {
	stray := false
	for _, ran := range a.jobs.byName {
		ended := a.status.Run == nil || fmt.Sprint(a.status.Run.ID) != ran.run
		stray = stray || ended && !ran.over && ran.hook != v1beta1.PostRolloutHook &&
			ran.hook != v1beta1.PreStartHook
	}
	if a.overdue(&a.jobs.outlivedSince, stray && a.deletedAt == 0) {
		a.violate(7, "a Job of %s goes on, and its run ended at %.3f", a.name, a.jobs.outlivedSince.Seconds())
	}
}

// checkJobsAtRest wants every outcome to have had its Job, and none to be left that has a TTL.
func (a *app) checkJobsAtRest() {
	for _, run := range a.status.History {
		if run.ID == 0 { // it is an earlier Canary's
			continue
		}
		ran := a.jobs.byKey[jobKeyOf(v1beta1.PostRolloutHook, run.ID, v1beta1.Step{})]
		if pending := run.Outcome != v1beta1.OutcomeWithdrawn &&
			slices.Contains(a.spec.jobs.types, v1beta1.PostRolloutHook); pending != (ran != nil) {
			a.violate(8, "run %d ended as %s, and had the post-rollout Job %+v", run.ID, run.Outcome, ran)
		}
	}
	noOthers := func(o *model.Object) bool {
		return o.Resource == jobResource &&
			!slices.ContainsFunc(a.apps, func(b *app) bool { return b != a && b.owns(o) })
	}
	for _, left := range a.API.List(noOthers) {
		if ran := a.jobs.byName[left.Name]; ran == nil || ran.hook != v1beta1.PreStartHook || !ran.over {
			a.violate(9, "%s is left", left.Key)
		}
	}
}
