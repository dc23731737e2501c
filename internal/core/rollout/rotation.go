package rollout

import (
	"cmp"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A rotation gives production changed Secret keys under the promoted template. It is no run: it has no
// canary, no verdict and no place in the history, and goes on beside a run that is held. Its revision counts
// as promoted from the start, so that all else need only know that the primary runs the promoted revision.

// beginRotation owes production the keys in which the source differs from the revision last taken up.
func (d *decision) beginRotation() {
	s := &d.Status
	if s.Rotation == nil || s.Rotation.To != s.TakenRevision { // or else keys that are still owed stay so
		s.Rotation = &v1beta1.Rotation{From: s.TakenRevision}
	}
	s.Rotation.To, s.Rotation.Failure = d.obs.Source.Revision, ""
}

// rotate takes the rotation one step on. A promotion has the primary to itself.
func (d *decision) rotate() {
	s, stored, wanted := &d.Status, &d.canary.Status, d.obs.Config.Rotated
	outdated := s.PromotedRevision != stored.PromotedRevision ||
		s.Rotation != nil && (stored.Rotation == nil || s.Rotation.To != stored.Rotation.To)
	if outdated || s.Run != nil && !before(s.Run.Step, v1beta1.StepCover) {
		return
	}
	if wanted == nil {
		s.Rotation = nil
		return
	}
	s.Rotation = cmp.Or(s.Rotation, &v1beta1.Rotation{From: s.TakenRevision, To: s.TakenRevision})
	switch r := s.Rotation; {
	case r.Fallback == "" && (wanted.Revision == s.PromotedRevision || d.obs.Source.Revision == s.PromotedRevision):
		s.Rotation = nil
	case r.Fallback != "" && (wanted.Revision == s.PromotedRevision || wanted.Obstacle != ""):
		d.awaitRotation(wanted.Secrets)
	case wanted.Obstacle != "":
		r.Failure = wanted.Obstacle
	case wanted.Revision == "": // sizeForRotation asks for it
	case wanted.Revision == r.Failed && r.Fallback == "":
		r.Failure = cmp.Or(r.Failure, "the primary did not become ready with it")
	case d.mustSurge():
		s.Surging = true
	default:
		r.Fallback, r.Since, r.Failed, r.Failure = cmp.Or(r.Fallback, s.PromotedRevision), d.after(0), "", ""
		s.PromotedRevision = wanted.Revision
		d.event("Updating %s with the changed keys of Secret %s, as revision %s",
			d.obs.Stable.Name, strings.Join(wanted.Secrets, ", "), wanted.Revision)
	}
}

// finishRotation is rotate for a deleted Canary, whose target could never be handed data that starts no pod.
func (d *decision) finishRotation() {
	s, wanted := &d.Status, d.obs.Config.Rotated
	if s.Rotation != nil && s.Rotation.Fallback != "" && wanted != nil && !s.HandingBack {
		d.awaitRotation(wanted.Secrets)
	}
}

// awaitRotation ends the rotation when the primary is ready, and takes it back at the progress deadline.
func (d *decision) awaitRotation(secrets []string) {
	s, r, stable := &d.Status, d.Status.Rotation, d.obs.Stable
	size, names := max(stable.Desired, 1), "Secret "+strings.Join(secrets, ", ")
	if stable.Revision == s.PromotedRevision && ready(stable, size, d.canary.PrimaryReadyThreshold()) {
		s.Rotation = nil
		d.event("%s has the changed keys of %s", stable.Name, names)
		d.alert(v1beta1.SeverityInfo, "Production has the changed keys of "+names+".")
		return
	}
	if r.Since == nil || r.Since.Time.Before(d.obs.WatchingSince) {
		r.Since = d.after(0)
	}
	if !d.reached(r.Since.Add(d.canary.ProgressDeadline())) && !stable.StalledAt.After(r.Since.Time) {
		return
	}
	r.Failure = stable.Name + " did not become ready with " + names
	if stable.Obstacle != "" {
		r.Failure += " (" + stable.Obstacle + ")"
	}
	clip(&r.Failure, textLimit)
	r.Failed, s.PromotedRevision, r.Fallback, r.Since = s.PromotedRevision, r.Fallback, "", nil
	d.alert(v1beta1.SeverityError, "The changed keys of "+names+" were taken back.", fact("Reason", r.Failure))
}

// sizeForRotation completes the intent. A primary that has scaled to zero gets a pod, to show that one can start.
func (d *decision) sizeForRotation() {
	r, wanted := d.Status.Rotation, d.obs.Config.Rotated
	if r == nil || wanted == nil {
		return
	}
	d.Intent.Admit = d.Intent.Admit || wanted.Revision == "" && wanted.Obstacle == ""
	if r.Fallback != "" {
		d.Intent.StableFloor = max(d.Intent.StableFloor, within(d.obs.Stable.Limits, 1))
	}
}
