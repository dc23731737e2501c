package rollout

import (
	"cmp"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A rotation gives production changed Secret keys under the promoted template. It is no run: it has no
// canary, no verdict and no place in the history, and goes on beside a run that is held. Its revision counts
// as promoted from the start, so that all else need only know that the primary runs the promoted revision.

// newRotation is for the keys in which the source differs from the last revision that was tried.
func (s state) newRotation() *v1beta1.Rotation {
	rotation := v1beta1.Rotation{From: s.status.TakenRevision}
	if last := s.status.Rotation; last != nil && last.To == s.status.TakenRevision {
		rotation = *last // its keys are still pending
	}
	rotation.To, rotation.Failure = s.obs.Source.Revision, ""
	return &rotation
}

// rotateSecrets takes the rotation one step on. A promotion has the primary to itself.
func (d *decision) rotateSecrets() {
	status, stored, wanted := d.status, &d.canary.Status, d.obs.Config.Rotated
	outdated := status.PromotedRevision != stored.PromotedRevision ||
		status.Rotation != nil && (stored.Rotation == nil || status.Rotation.To != stored.Rotation.To)
	if outdated || status.Run != nil && !before(status.Run.Step, v1beta1.StepCover) {
		return
	}
	if wanted == nil {
		status.Rotation = nil
		return
	}
	status.Rotation = cmp.Or(status.Rotation, &v1beta1.Rotation{From: status.TakenRevision, To: status.TakenRevision})
	switch r, promoted := status.Rotation, status.PromotedRevision; {
	case r.Fallback == "" && (wanted.Revision == promoted || d.obs.Source.Revision == promoted):
		status.Rotation = nil
	case r.Fallback != "" && (wanted.Revision == promoted || wanted.Obstacle != ""):
		status.Rotation, status.PromotedRevision = waitForRotation(d.state, d.out, *r)
	case wanted.Obstacle != "":
		r.Failure = wanted.Obstacle
	case wanted.Revision == "": // withRotation asks for it
	case wanted.Revision == r.Failed && r.Fallback == "":
		r.Failure = cmp.Or(r.Failure, "the primary did not become ready with it")
	case d.mustSurge():
		status.Surging = true
	default:
		r.Fallback, r.Since, r.Failed, r.Failure = cmp.Or(r.Fallback, promoted), d.after(0), "", ""
		status.PromotedRevision = wanted.Revision
		d.out.event("Updating %s with the changed keys of Secret %s, as revision %s",
			d.obs.Stable.Name, strings.Join(wanted.Secrets, ", "), wanted.Revision)
	}
}

// finishRotation is rotateSecrets for a deleted Canary, whose target could never be handed data that starts no pod.
func (d *decision) finishRotation() {
	status, r := d.status, d.status.Rotation
	if r != nil && r.Fallback != "" && d.obs.Config.Rotated != nil && !status.HandingBack {
		status.Rotation, status.PromotedRevision = waitForRotation(d.state, d.out, *r)
	}
}

// waitForRotation ends a rotation when the primary is ready, and takes it back at the progress deadline.
func waitForRotation(s state, out *effects, r v1beta1.Rotation) (_ *v1beta1.Rotation, promoted string) {
	stable, names := s.obs.Stable, "Secret "+strings.Join(s.obs.Config.Rotated.Secrets, ", ")
	promoted = s.status.PromotedRevision
	if stable.Revision == promoted && ready(stable, max(stable.Desired, 1), s.canary.PrimaryReadyThreshold()) {
		out.event("%s has the changed keys of %s", stable.Name, names)
		out.alertDirectly(v1beta1.SeverityInfo, "Production has the changed keys of "+names+".")
		return nil, promoted
	}
	if r.Since == nil || r.Since.Time.Before(s.obs.WatchingSince) {
		r.Since = s.after(0)
	}
	if !out.waitUntil(r.Since.Add(s.canary.ProgressDeadline())) && !stable.StalledAt.After(r.Since.Time) {
		return &r, promoted
	}
	if r.Failure = stable.Name + " did not become ready with " + names; stable.Obstacle != "" {
		r.Failure += " (" + stable.Obstacle + ")"
	}
	Truncate(&r.Failure, textLimit)
	out.alertDirectly(v1beta1.SeverityError, "The changed keys of "+names+" were taken back.",
		fact("Reason", r.Failure))
	r.Failed, promoted, r.Fallback, r.Since = promoted, r.Fallback, "", nil
	return &r, promoted
}

// withRotation completes an intent. A primary that has scaled to zero gets a pod, to show that one can start.
func (s state) withRotation(intent Intent) Intent {
	if r, wanted := s.status.Rotation, s.obs.Config.Rotated; r != nil && wanted != nil {
		intent.StoreRevision = intent.StoreRevision || wanted.Revision == "" && wanted.Obstacle == ""
		if r.Fallback != "" {
			intent.StableFloor = max(intent.StableFloor, within(s.obs.Stable.Limits, 1))
		}
	}
	return intent
}
