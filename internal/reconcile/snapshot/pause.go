package snapshot

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// readPause comes after the revisions.
func (w *World) readPause() {
	if w.target == nil {
		return
	}
	obs := &w.Observation
	switch w.target.View.Pause {
	case workload.PausedByUs:
		// It was rolled out when it was paused. Its own status cannot say so if admission has altered its template since.
		// Other config makes another revision of the same pods, with which a run may go on.
		obs.Candidate.RolledOut = slices.ContainsFunc(w.revisions, func(r *revision.Stored) bool {
			return r.View.HasTemplate(w.source) && w.target.Annotations[workload.PausedAnnotation] == workload.PodsKey(w.target, r.View.ID)
		})
	case workload.PausedByUser:
		report := problem.NoNewRun
		if w.canary.Status.PromotedRevision == "" && w.primary == nil && !obs.Candidate.RolledOut {
			report = problem.NoRun // its template is not what serves, and would be cloned unjudged
		}
		w.report(report("TargetPaused", "%s is paused, so it starts no pods of a new template: run kubectl rollout resume deployment/%s -n %s",
			obs.Candidate.Name, w.target.Name, w.target.Namespace))
	default:
	}
}

// renderPause pauses only a target that is rolled out, and lifts the pause only after any parking,
// so that no pod starts with a template that no gate has seen.
func (w *World) renderPause(intent rollout.Intent) []kube.Change {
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
func (w *World) revisionOfTemplate() string {
	if id, run := w.Observation.Source.Revision, w.canary.Status.Run; id != "" || run == nil {
		return id
	}
	if r := w.revisions.Find(w.canary.Status.Run.Revision); r != nil && r.View.HasTemplate(w.source) {
		return r.View.ID
	}
	return ""
}
