package rollout

import (
	"maps"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// recovering is true while a restore is under way, or there is a primary of which neither the status nor a
// stored revision knows. It is true too until the target is there, since only that can say what was rejected.
func (s state) recovering() bool {
	unknown := !s.obs.Stable.Missing && (s.obs.Stable.Revision == "" || s.obs.Candidate.Missing)
	return s.status.Revision == "" && (unknown || s.obs.Recovery.Awaited != "")
}

// awaitRecovery keeps the stored phase, from which takeOver learns what has failed and where the traffic is.
func (d *decision) awaitRecovery() {
	switch r, p := d.obs.Recovery, d.problem(v1beta1.EffectNoRun); {
	case r.Awaited != "":
		d.out.requeueAt(r.Until)
		d.freeze(r.Awaited)
	case p != nil:
		d.freeze(p.Message)
	default:
		d.freeze("storing the revision that " + d.obs.Stable.Name + " runs")
	}
}

// hasWorkingPrimary is true when the status names no revision although a primary has the
// traffic: the Canary was Flagger's, or was restored from a backup. Once it has been
// initialized, a Service that leads to the target was only reset by a deploy, which is yet to be analysed.
// An earlier Canary's record shows that only while its primary serves, or is being restored.
func (s state) hasWorkingPrimary() bool {
	obs := s.obs
	stillCloning := s.status.Phase == v1beta1.PhaseInitializing && obs.Candidate.Desired > 0 // it may not be sized yet
	targetServes := !obs.Route.HandedOver && (obs.Candidate.Available > 0 || stillCloning)
	recorded := obs.Recovery.Promoted != "" && (obs.Recovery.Restored || obs.Stable.Available > 0)
	initialized := s.status.LastPromotedSpec != "" || recorded
	return s.status.Revision == "" && obs.Recovery.production(obs.Stable) != "" && (initialized || !targetServes)
}

// takeOver takes what the primary runs as the promoted revision, and reports whether it has done so.
// A target that differs is then analysed, unless it is the one that was already rejected.
func (d *decision) takeOver() bool {
	status, obs, promoted := d.status, d.obs, d.obs.Recovery.production(d.obs.Stable)
	rejected := status.Phase == v1beta1.PhaseFailed && d.unchangedSinceStatus()
	if rejected && obs.Source.Revision == "" && !obs.Source.Unstorable {
		d.intent = Intent{StoreRevision: true}
		return false
	}
	status.Target, status.PromotedRevision, status.TakenRevision = obs.Target, promoted, promoted
	if rejected && obs.Source.Revision != "" {
		status.TakenRevision = obs.Source.Revision
	}
	d.inheritTraffic()
	if obs.Recovery.Promoted != "" && status.LastPromotedSpec == "" { // a status of Flagger's is newer than any record
		d.inheritRecord(obs.Recovery.Record)
	}
	d.inheritPhase(rejected)
	// The target may have the traffic already, as our pause or the app's Service shows, whatever it runs.
	covers := d.onlyCandidateCanServe() || (obs.Candidate.Paused || obs.Route.Covered) && !obs.Stable.serves()
	if covers && obs.Candidate.serves() && d.canCover() {
		d.setWeight(100)
	}
	d.out.event("Took over %s, which runs revision %s", obs.Stable.Name, promoted)
	return true
}

// inheritTraffic assumes that the target has all the traffic that the stored status allows, so
// that it is taken back by the usual rules.
func (d *decision) inheritTraffic() {
	status := d.status
	d.setWeight(status.CanaryWeight)
	if status.Phase == v1beta1.PhasePromoting || status.Phase == v1beta1.PhaseWaitingPromotion {
		d.setWeight(100) // the status does not say; assuming the most keeps traffic off a primary that cannot serve
	}
	status.Drain, status.Iterations = &v1beta1.Drain{}, 0
	if status.RoutedWeight > 0 || d.obs.Candidate.Desired > 0 { // its pods may come to be all that can serve
		status.Capacity = &v1beta1.Capacity{Primary: max(d.obs.Stable.Desired, 1), Canary: d.obs.Candidate.Desired}
	}
}

// inheritRecord takes from the target's record what was rejected, and production's size.
func (d *decision) inheritRecord(record Record) {
	status := d.status
	if record.Rejected != "" && record.Rejected != status.PromotedRevision {
		status.TakenRevision, status.History = record.Rejected, d.inheritedHistory(record.Rejected,
			v1beta1.OutcomeRolledBack, "it had been rejected before the Canary's status was lost")
	}
	if d.placement.mustRebuild(d.state, record) {
		status.Rebuilding, status.PrimaryReplicas = true, record.Replicas
	}
}

// inheritPhase turns the stored phase into a history. A run that is to start again keeps its
// phase meanwhile, or a pipeline would take the moment of rest for the end of its release.
func (d *decision) inheritPhase(rejected bool) {
	status, phase := d.status, d.status.Phase
	switch phase {
	case v1beta1.PhaseFailed:
		failed := status.LastAppliedSpec // a template that is gone has only Flagger's name for it
		if rejected && status.TakenRevision != status.PromotedRevision {
			failed = status.TakenRevision
		}
		status.History = d.inheritedHistory(failed, v1beta1.OutcomeRolledBack, "it had failed before Haldane took over")
	case v1beta1.PhaseSucceeded, v1beta1.PhasePromoting, v1beta1.PhaseFinalising:
		status.History = d.inheritedHistory(status.PromotedRevision, v1beta1.OutcomePromoted,
			"it had passed before Haldane took over")
	default:
	}
	d.reportLastRun()
	if phase == v1beta1.PhaseWaiting || phase == v1beta1.PhaseProgressing || phase == v1beta1.PhaseWaitingPromotion {
		status.Phase, status.Message = phase, "starting again the run that was under way"
	}
}

// unchangedSinceStatus reports whether the source is the one that the stored status is about.
// Flagger's hash of the template cannot be reproduced, but it rewrites a Failed status on every
// tick, so a template written before that is one that it has seen.
func (s state) unchangedSinceStatus() bool {
	stored, source := &s.canary.Status, s.obs.Source
	if source.Revision != "" && source.Revision == s.obs.Recovery.Rejected {
		return true
	}
	tracked := maps.Clone(stored.TrackedConfigs)
	for key, tag := range source.CopyTags { // a status that was ours has these for Secrets
		if tracked[key] == tag {
			tracked[key] = source.Configs[key]
		}
	}
	return stored.LastTransitionTime != nil && source.EditedAt.Before(stored.LastTransitionTime.Time) &&
		maps.Equal(tracked, source.Configs)
}

// inheritedHistory has the one outcome that the stored phase stands for.
func (s state) inheritedHistory(revision string, outcome v1beta1.Outcome, reason string) []v1beta1.RunRecord {
	return []v1beta1.RunRecord{{
		Revision: revision, Images: s.imagesOf(revision), Strategy: s.strategy(),
		Outcome: outcome, Reason: reason, StartedAt: s.second(), EndedAt: s.second(),
	}}
}

// imagesOf knows only the images of the source.
func (s state) imagesOf(revision string) []string {
	if revision != s.obs.Source.Revision {
		return nil
	}
	return s.obs.Source.Images
}
