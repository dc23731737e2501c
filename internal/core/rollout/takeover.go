package rollout

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// flaggerQuietTime is the least time without a write from Flagger after which it counts as stopped.
const flaggerQuietTime = 10 * time.Minute

const flaggerActive = "FlaggerActive"

// yieldToFlagger halts the Canary while Flagger is seen to write to it. Two controllers would undo each other's steps.
func (d *decision) yieldToFlagger() {
	wrote := d.obs.FlaggerWroteAt
	if !wrote.After(d.obs.WatchingSince) || d.reached(wrote.Add(max(flaggerQuietTime, 3*d.canary.Interval()))) {
		return
	}
	d.obs.Problems = append(slices.Clip(d.obs.Problems), problem.Halt(flaggerActive,
		"Flagger is still writing to this Canary or its objects, so Haldane stands back: stop Flagger, or limit it with -namespace, and then restart Haldane"))
}

// awaitsRecovery is true while a restore is under way, or there is a primary of which neither the status nor a
// stored revision knows. It is true too until the target is there, since only that can say what was rejected.
func (d *decision) awaitsRecovery() bool {
	unknown := !d.obs.Stable.Missing && (d.obs.Stable.Revision == "" || d.obs.Candidate.Missing)
	return d.Status.Revision == "" && (unknown || d.obs.Recovery.Awaited != "")
}

// awaitRecovery keeps the stored phase, from which takeOver learns what has failed and where the traffic is.
func (d *decision) awaitRecovery() {
	why := "storing the revision that " + d.obs.Stable.Name + " runs"
	if p := d.problem(v1beta1.EffectNoRun); p != nil {
		why = p.Message
	}
	if r := d.obs.Recovery; r.Awaited != "" {
		if why = r.Awaited; !r.Until.IsZero() {
			d.reached(r.Until)
		}
	}
	d.freeze(why)
}

// hasWorkingPrimary is true when the status names no revision although a primary has the
// traffic: the Canary was Flagger's, or was restored from a backup. Once it has been
// initialized, a Service that leads to the target was only reset by a deploy, which is yet to be analysed.
// An earlier Canary's record shows that only while its primary serves, or is being restored.
func (d *decision) hasWorkingPrimary() bool {
	stillCloning := d.Status.Phase == v1beta1.PhaseInitializing && d.obs.Candidate.Desired > 0 // the primary may not be sized yet
	targetServes := !d.obs.Route.HandedOver && (d.obs.Candidate.Available > 0 || stillCloning)
	recorded := d.obs.Recovery.Promoted != "" && (d.obs.Recovery.Restored || d.obs.Stable.Available > 0)
	initialized := d.Status.LastPromotedSpec != "" || recorded
	return d.Status.Revision == "" && d.obs.Recovery.production(d.obs.Stable) != "" && (initialized || !targetServes)
}

// takeOver takes what the primary runs as the promoted revision, and reports whether it has done so.
// A target that differs is then analysed, unless it is the one that was already rejected.
func (d *decision) takeOver() bool {
	s, promoted, source := &d.Status, d.obs.Recovery.production(d.obs.Stable), d.obs.Source
	rejected := s.Phase == v1beta1.PhaseFailed && d.unchangedSinceStatus()
	if rejected && source.Revision == "" && !source.Unstorable {
		d.Intent = Intent{Admit: true}
		return false
	}
	s.Target, s.PromotedRevision, s.TakenRevision = d.obs.Target, promoted, promoted
	if rejected && source.Revision != "" {
		s.TakenRevision = source.Revision
	}
	d.inheritTraffic()
	if d.obs.Recovery.Promoted != "" && s.LastPromotedSpec == "" { // a status of Flagger's is newer than any record
		d.inheritRecord()
	}
	d.inheritPhase(rejected)
	// The target may have the traffic already, as our pause or the app's Service shows, whatever it runs.
	covers := d.leaningOnCandidate() || (d.obs.Candidate.Paused || d.obs.Route.Covered) && !d.obs.Stable.serves()
	if covers && d.obs.Candidate.serves() && d.canCover() {
		s.RoutedWeight = 100
	}
	d.event("Took over %s, which runs revision %s", d.obs.Stable.Name, promoted)
	return true
}

// inheritTraffic assumes that the target has all the traffic that the stored status allows, so
// that it is taken back by the rules of any retreat.
func (d *decision) inheritTraffic() {
	s := &d.Status
	s.RoutedWeight, s.Drain, s.Iterations = s.CanaryWeight, &v1beta1.Drain{}, 0
	if s.Phase == v1beta1.PhasePromoting || s.Phase == v1beta1.PhaseWaitingPromotion {
		s.RoutedWeight = 100 // the status does not say; assuming the most keeps traffic off a primary that cannot serve
	}
	if s.RoutedWeight > 0 || d.obs.Candidate.Desired > 0 { // its pods may come to be all that can serve
		s.Capacity = &v1beta1.Capacity{Primary: max(d.obs.Stable.Desired, 1), Canary: d.obs.Candidate.Desired}
	}
}

// inheritRecord takes from the target's record what was rejected, and production's size.
func (d *decision) inheritRecord() {
	s, record, stable := &d.Status, d.obs.Recovery.Record, d.obs.Stable
	if record.Rejected != "" && record.Rejected != s.PromotedRevision {
		s.TakenRevision = record.Rejected
		d.inherit(record.Rejected, v1beta1.OutcomeRolledBack,
			"it had been rejected before the Canary's status was lost")
	}
	if stable.Missing || d.canary.Spec.AutoscalerRef == nil && stable.Desired < record.Replicas && d.pooled() {
		s.Rebuilding, s.PrimaryReplicas = true, record.Replicas
	}
}

// inheritPhase turns the stored phase into a history. A run that is to start again keeps its
// phase meanwhile, or a pipeline would take the moment of rest for the end of its release.
func (d *decision) inheritPhase(rejected bool) {
	s, phase := &d.Status, d.Status.Phase
	switch phase {
	case v1beta1.PhaseFailed:
		failed := s.LastAppliedSpec // a template that is gone has only Flagger's name for it
		if rejected && s.TakenRevision != s.PromotedRevision {
			failed = s.TakenRevision
		}
		d.inherit(failed, v1beta1.OutcomeRolledBack, "it had failed before Haldane took over")
	case v1beta1.PhaseSucceeded, v1beta1.PhasePromoting, v1beta1.PhaseFinalising:
		d.inherit(s.PromotedRevision, v1beta1.OutcomePromoted, "it had passed before Haldane took over")
	default:
	}
	if d.rest(); phase == v1beta1.PhaseWaiting || phase == v1beta1.PhaseProgressing || phase == v1beta1.PhaseWaitingPromotion {
		s.Phase, s.Message = phase, "starting again the run that was under way"
	}
}

// unchangedSinceStatus reports whether the source is the one that the stored status is about.
// Flagger's hash of the template cannot be reproduced, but it rewrites a Failed status on every
// tick, so a template written before that is one that it has seen.
func (d *decision) unchangedSinceStatus() bool {
	s, source := d.canary.Status, d.obs.Source
	if source.Revision != "" && source.Revision == d.obs.Recovery.Rejected {
		return true
	}
	tracked := maps.Clone(s.TrackedConfigs)
	for key, tag := range source.CopyTags { // a status that was ours has these for Secrets
		if tracked[key] == tag {
			tracked[key] = source.Configs[key]
		}
	}
	return s.LastTransitionTime != nil && source.EditedAt.Before(s.LastTransitionTime.Time) &&
		maps.Equal(tracked, source.Configs)
}

// inherit starts the history with the outcome that the stored phase stands for.
func (d *decision) inherit(revision string, outcome v1beta1.Outcome, reason string) {
	s, at := &d.Status, metav1.NewTime(d.now.Truncate(time.Second))
	record := v1beta1.RunRecord{
		Revision: revision, Strategy: StrategyOf(d.canary, d.obs.Route.Features),
		Outcome: outcome, Reason: reason, StartedAt: at, EndedAt: at,
	}
	if d.obs.Source.Revision == record.Revision {
		record.Images = d.obs.Source.Images
	}
	s.History = []v1beta1.RunRecord{record}
}
