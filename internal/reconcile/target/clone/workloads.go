package clone

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/pdb"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// readWorkloads finds the target and the primary, and makes sure that they are this Canary's to change.
func (w *workloads) readWorkloads(memory *state) {
	c, name, primaryName := w.Canary, w.Canary.Spec.TargetRef.Name, w.kind.PrimaryName(w.Canary)
	if err := w.kind.Served(w.Reader); err != nil {
		w.Report(problem.Halt("TargetNotFound", "%v", err))
		return
	}
	w.target, w.primary = w.kind.Get(w.Reader, c.Namespace, name), w.kind.Get(w.Reader, c.Namespace, primaryName)
	w.Observation.Candidate, w.Observation.Stable = w.observeSide(name, w.target), w.observeSide(primaryName, w.primary)
	w.NoteFlagger(w.target.Meta())
	w.NoteFlagger(w.primary.Meta())
	if !w.CheckReadable(w.kind.Resource(), w.target.Meta()) || !w.CheckReadable(w.kind.Resource(), w.primary.Meta()) ||
		!w.checkClaim() {
		return
	}
	if w.primary != nil {
		memory.primarySize = w.primary.View.Desired
	}
	w.Observation.Stable.Desired = memory.primarySize
	if w.target == nil {
		w.Report(problem.NoRun("TargetNotFound", "%s not found: create it, or correct spec.targetRef",
			w.Observation.Candidate.Name))
		if w.primary != nil {
			w.identity = workload.IdentifyPrimary(w.primary.View.Selector, w.SelectorLabels)
		}
		return
	}
	if reason := w.target.View.Unusable; reason != "" {
		w.Report(problem.NoRun("UnusableTarget", "%s: %s", w.Observation.Candidate.Name, reason))
	}
	if !w.kind.HasPods() {
		return
	}
	var err error
	if w.identity, err = workload.Identify(w.target.View.Selector, w.SelectorLabels); err != nil {
		w.Report(problem.Halt("UnusableSelector", "%s: %v", w.Observation.Candidate.Name, err))
	} else if w.primary != nil {
		w.identity.Primary = w.primary.View.Selector
	}
}

func (w *workloads) observeSide(name string, live *workload.Live) rollout.Side {
	side := rollout.Side{
		Name: w.kind.Resource().Describe(w.Canary.Namespace, name), Missing: live == nil, Podless: !w.kind.HasPods(),
	}
	if live == nil {
		return side
	}
	v := live.View
	side.Revision = live.Annotations[workload.RevisionAnnotation]
	side.Desired, side.Pods, side.Available, side.Requested = v.Desired, v.Pods, v.Available, v.Requested
	side.RolledOut, side.Recreates, side.StalledAt, side.Obstacle = v.RolledOut, v.Recreates, v.StalledAt, v.Obstacle
	side.OldPods = v.OldPods
	side.RestartedFor, side.NoRoom, side.RequestedInManifest = v.RestartedFor, v.NoRoom, v.RequestedInManifest
	side.Unpaused, side.Paused = v.Pause == workload.Unpaused, v.Pause == workload.PausedByUs
	side.PausedByUser = v.Pause == workload.PausedByUser
	if v.Fixed {
		side.Limits = &rollout.Limits{Min: v.Desired, Max: v.Desired}
	}
	return side
}

// checkClaim halts the Canary, and returns false, unless the target and the primary's name are free for it.
func (w *workloads) checkClaim() bool {
	c, target, primary := w.Canary, w.Observation.Candidate.Name, w.Observation.Stable.Name
	switch {
	case !w.CheckHolder(target, w.primary.Meta()):
	case len(c.Spec.TargetRef.Name+workload.Suffix) > validation.DNS1123SubdomainMaxLength:
		w.Report(problem.Halt("NameTooLong", "the name of the primary of %s would be over %d characters: shorten it",
			target, validation.DNS1123SubdomainMaxLength))
	case w.target != nil && w.Observation.Candidate.Revision != "":
		w.Report(problem.Halt(snapshot.ReasonTargetTaken,
			"%s is itself a primary: point spec.targetRef at the workload that you deploy", target))
	case w.primary != nil && !kube.Owns(c, w.primary.Meta()):
		w.Report(problem.Halt("NameTaken", "%s exists and is not this Canary's: delete or rename it", primary))
	default:
		return true
	}
	return false
}

// readPause comes after the revisions.
func (w *workloads) readPause() {
	if w.target == nil {
		return
	}
	obs := &w.Observation
	switch w.target.View.Pause {
	case workload.PausedByUs:
		// It was rolled out when it was paused. Its own status cannot say so if admission has altered its template
		// since. Other config makes another revision of the same pods, with which a run may go on.
		obs.Candidate.RolledOut = slices.ContainsFunc(w.revisions, func(r *revision.Stored) bool {
			return r.View.HasTemplate(w.source) &&
				w.target.Annotations[workload.PausedAnnotation] == workload.PodsKey(w.target, r.View.ID)
		})
	case workload.PausedByUser:
		report := problem.NoNewRun
		if w.Canary.Status.PromotedRevision == "" && w.primary == nil && !obs.Candidate.RolledOut {
			report = problem.NoRun // its template is not what serves, and would be cloned unjudged
		}
		w.Report(report("TargetPaused",
			"%s is paused, so it starts no pods of a new template: run kubectl rollout resume deployment/%s -n %s",
			obs.Candidate.Name, w.target.Name, w.target.Namespace))
	default:
	}
}

// renderPause pauses only a target that is rolled out, and lifts the pause only after any parking,
// so that no pod starts with a template that no gate has seen.
func (w *workloads) renderPause(intent rollout.Intent) []kube.Change {
	switch id := w.revisionOfTemplate(); {
	case w.target == nil:
		return nil
	case intent.Pause && w.Observation.Candidate.RolledOut && id != "":
		return kube.Urgently(w.kind.Pause(w.target, workload.PodsKey(w.target, id)))
	case intent.Pause || intent.Candidate == rollout.Parked && w.target.View.Desired > 0:
		return nil
	default:
		return kube.Urgently(w.kind.Pause(w.target, ""))
	}
}

// revisionOfTemplate names a stored revision that has the target's template, if the source or the run's is one.
// A run may go on though its config has changed, and the source is then not stored.
func (w *workloads) revisionOfTemplate() string {
	if id, run := w.Observation.Source.Revision, w.Canary.Status.Run; id != "" || run == nil {
		return id
	}
	if r := w.revisions.Find(w.Canary.Status.Run.Revision); r != nil && r.View.HasTemplate(w.source) {
		return r.View.ID
	}
	return ""
}

// readBudgets works out the primary's PodDisruptionBudget. No release waits for that.
func (w *workloads) readBudgets() {
	if w.SkipBudgets || w.primary == nil || w.identity.Key == "" {
		return
	}
	switch ready, err := kube.Ready(w.Reader, pdb.Budgets); {
	case err != nil:
		w.Report(problem.Notice(pdb.Reason,
			"the primary gets no copy of a PodDisruptionBudget: %v, or pass -skip-disruption-budgets", err))
	case ready:
		changes, problems := pdb.App{
			Canary: w.Canary, Identity: w.identity, Target: w.target, Primary: w.primary, Inherit: w.Inherit,
		}.Plan(w.Reader)
		w.budgets = changes
		w.Report(problems...)
	default: // keep the stored problems while the cache fills, or each restart would write them twice
		w.keepProblems(pdb.Reason)
	}
}

// keepProblems reports again those in the status that have a reason.
func (w *workloads) keepProblems(reason string) {
	for _, p := range w.Canary.Status.Problems {
		if p.Reason == reason {
			w.Report(p)
		}
	}
}

// readTargetVersion notes when the candidate's template and ConfigMaps last changed.
func (w *workloads) readTargetVersion() {
	pods := &w.Observation.Pods
	if w.target != nil {
		pods.TemplateGeneration = w.target.View.TemplateGeneration
	}
	for _, config := range w.source.Configs {
		if config.Kind != workload.ConfigMap {
			continue
		}
		if found := w.originalConfig(config); found != nil {
			pods.ConfigWrittenAt = snapshot.Later(pods.ConfigWrittenAt, found.View.WrittenAt)
		}
	}
}

// targetReads reports whether the target's template refers to some config.
func (w *workloads) targetReads(name workload.ConfigName) bool {
	return w.target != nil && slices.ContainsFunc(w.target.View.Template.Configs,
		func(r workload.ConfigRef) bool { return r.ConfigName == name })
}
