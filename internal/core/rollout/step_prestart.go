package rollout

import (
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// preStartedLimit is as many revisions as are stored.
const preStartedLimit = 10

// preStartStep runs the Jobs that a revision needs before any of its pods. No command skips them, and one that is
// under way outlives its run, since a migration that is stopped halfway does more harm than either outcome.
var preStartStep = stepKind{
	name: v1beta1.StepPreStart, required: true, title: titled("Run the pre-start Jobs"),
	plan: func(p *planner, name v1beta1.StepName) { p.addIf(hasPreStartHooks(p.canary), name, 0) },
	run: func(r *runner) bool {
		earlier := func(j v1beta1.JobRecord) bool {
			return j.Type == v1beta1.PreStartHook && !j.State.Final() && j.Run != r.run.ID
		}
		if i := slices.IndexFunc(r.status.Jobs, earlier); i >= 0 {
			r.status.Message = "waiting for Job " + r.status.Jobs[i].Name + " of an earlier run to finish"
			return false
		}
		jobs := r.runJobs(v1beta1.PreStartHook, true)
		r.status.Message = jobs.waitingFor
		return jobs.passed
	},
}

func hasPreStartHooks(c *v1beta1.Canary) bool { return len(c.JobHooks(v1beta1.PreStartHook)) > 0 }

// preStarted reports whether the run's revision has no need of a hook, since that has passed for it or it has been
// in production. Other Secret data makes no difference, or a rotation would depend on a migration.
func (s state) preStarted(hook v1beta1.CanaryWebhook) bool {
	passed := func(r v1beta1.PreStartRecord) bool {
		return s.resembles(r.Revision) && slices.Contains(r.Hooks, hook.Name)
	}
	served := func(e v1beta1.EarlierRevision) bool { return s.resembles(e.Revision) }
	return hook.Type == v1beta1.PreStartHook && (s.resembles(s.status.PromotedRevision) ||
		slices.ContainsFunc(s.status.PreStarted, passed) || slices.ContainsFunc(s.status.EarlierRevisions, served))
}

// missedPreStart is true of a run that asked for pods before a deploy had brought the Canary its hook.
func (s state) missedPreStart() bool {
	run := s.status.Run
	missed := func(hook v1beta1.CanaryWebhook) bool {
		ran := func(j v1beta1.JobRecord) bool { return j.Run == run.ID && j.Hook == hook.Name }
		return !s.preStarted(hook) && !slices.ContainsFunc(s.status.Jobs, ran)
	}
	return run.Step.Name == v1beta1.StepStart &&
		slices.ContainsFunc(overridden(s.canary, run).JobHooks(v1beta1.PreStartHook), missed)
}

// recordPreStarts returns status.preStarted with the Jobs that have passed in this decision.
func (s state) recordPreStarts() []v1beta1.PreStartRecord {
	records := s.status.PreStarted
	for i, j := range s.status.Jobs {
		if j.Type != v1beta1.PreStartHook || j.State != v1beta1.JobPassed || s.canary.Status.Jobs[i].State == j.State {
			continue
		}
		record := v1beta1.PreStartRecord{Revision: j.Revision, Hooks: []string{j.Hook}}
		records = slices.DeleteFunc(slices.Clone(records), func(r v1beta1.PreStartRecord) bool {
			if r.Revision == j.Revision {
				record.Hooks = slices.Concat(r.Hooks, record.Hooks)
			}
			return r.Revision == j.Revision
		})
		records = appendLimited(records, record, preStartedLimit)
	}
	return records
}

// pausesForPreStart is true once the candidate has its pods, if a push must not replace them ahead of its own Jobs.
func (s state) pausesForPreStart() bool {
	run, candidate := s.status.Run, s.obs.Candidate
	// A push waits for a promotion to end.
	ours := candidate.RolledOut || candidate.Paused && Promoting(run)
	return Started(run) && !run.FreshPods && candidate.Pods > 0 && ours && hasPreStartHooks(s.canary)
}
