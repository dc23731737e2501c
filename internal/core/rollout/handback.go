package rollout

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// handBack gives the app of a deleted Canary back to its target, as initialize took it in
// reverse. The primary serves until the target is ready with the promoted revision, however long
// that takes: to let go any sooner would remove the last healthy pods.
func (d *decision) handBack() {
	s := &d.Status
	if s.Phase != v1beta1.PhaseTerminating && s.Phase != v1beta1.PhaseTerminated {
		d.terminate()
	}
	if d.obs.InPlace != nil {
		d.handBackInPlace()
		return
	}
	revision := d.servingRevision()
	switch halt := d.problem(v1beta1.EffectHalt); {
	case revision == "" && (halt == nil || d.obs.Stable.Missing || s.LastPromotedSpec == ""):
		d.letGo() // nothing was taken
		d.Intent.Frozen = true
	case halt != nil && d.obs.Candidate.Missing && (d.obs.Stable.Missing || !d.mayHaveAnotherTarget()):
		d.letGo() // nothing is left to give the app to, and a namespace may be waiting to go
		d.Intent.Frozen = true
	case halt != nil:
		d.halt(halt.Message + "; or " + forceDeletion)
	case d.obs.Candidate.Missing || s.Phase == v1beta1.PhaseTerminated:
		d.letGo()
	case s.HandingBack || d.restoreTarget(revision):
		d.restoreTraffic()
	}
	if d.Intent.Revision = revision; d.Intent.HandBack == ClearTarget {
		d.drainBeforeRecreating()
	}
}

// mayHaveAnotherTarget is true when a primary whose target is gone is not known to be unwanted.
func (d *decision) mayHaveAnotherTarget() bool {
	return slices.ContainsFunc(d.obs.Problems, func(p v1beta1.Problem) bool {
		return p.Reason == "TargetChanged" || p.Reason == flaggerActive
	})
}

// terminate ends the run under way. One that has begun its promotion passed, and may be all that
// production runs, so its revision is the one to hand back.
func (d *decision) terminate() {
	switch run := d.Status.Run; {
	case run == nil:
	case before(run.Step, v1beta1.StepPromote):
		d.end(v1beta1.OutcomeWithdrawn, "the Canary was deleted")
	default:
		d.recordPromotion()
	}
	d.Status.Phase = v1beta1.PhaseTerminating
	d.event("Terminating canary %s", d.canaryName())
}

const forceDeletion = "set spec.revertOnDeletion to false to delete the Canary, and its primary, with no hand-back"

// servingRevision is the revision to hand back, or empty if the target never lost its traffic.
func (d *decision) servingRevision() string {
	switch s := d.Status; {
	case s.PromotedRevision != "":
		return s.PromotedRevision
	case (s.Drain != nil || s.HandingBack) && s.Revision != "":
		return s.Revision
	case d.obs.Route.HandedOver || s.HandingBack:
		return d.obs.Stable.Revision
	default:
		return ""
	}
}

// restoreTarget reports whether the target is ready for all the traffic.
func (d *decision) restoreTarget(revision string) bool {
	s, source, target := &d.Status, d.obs.Source, d.obs.Candidate
	d.reserveProduction()
	d.steer()
	d.bakeCookies()
	d.route()
	// Restored was observed against the stored status.
	restored := source.Revision == revision || source.Restored && s.PromotedRevision == d.canary.Status.PromotedRevision
	// The pods of a run may be left, and differ only in their config.
	tried := d.lastRun().Revision
	fresh := tried == "" || tried == s.PromotedRevision || s.Capacity.Baseline == 0 ||
		d.restarted(d.canary.DeletionTimestamp.Time)
	replacing := !restored || !fresh || target.Paused && !target.RolledOut // our pause may be holding a revert back
	// Pods that are to be replaced drain first, unless the primary cannot take their traffic.
	// One that they cover for is given time to come back.
	if replacing && s.PromotedRevision != "" &&
		(s.RoutedWeight == 0 || s.Covering && !d.overdueSince(d.canary.DeletionTimestamp.Time)) && !d.drained() {
		d.Intent.HandBack, s.Message = ClearTarget, "draining requests from "+target.Name
		return false
	}
	d.Intent.HandBack, d.Intent.Candidate, d.Intent.CandidateFloor = RestoreTarget, Active, d.candidateFloor()
	needed := d.candidateFloor()
	if restored && fresh && target.NoRoom {
		needed = d.shareRoom()
	}
	switch {
	case !restored:
		s.Message = "giving " + target.Name + " the promoted revision; if that fails, " + forceDeletion
	case !fresh || !ready(target, needed, d.canary.CanaryReadyThreshold()):
		s.Message = waitingForPods(target, needed) + "; if it cannot, " + forceDeletion
	case target.Scaler != nil && target.Scaler.Floor < d.candidateFloor():
		s.Message = "waiting for " + target.Scaler.Name + " to keep those pods; if it cannot, " + forceDeletion
	case d.keepsTriedPorts():
		d.drained()
		s.Message = "draining requests from " + target.Name
	case s.RoutedWeight == 0 && d.obs.Route.Unwritten != "" && !target.Podless:
		s.Message = d.unwrittenService() + "; if it cannot be, " + forceDeletion
	case s.RoutedWeight == 0 && !d.knownToProxies(target):
		s.Message = waitingForProxies(target)
	case target.Podless && !d.reached(source.ChangedAt.Add(min(d.canary.Drain(), proxyLag))):
		s.Message = waitingForProxies(target) // its endpoints may be the old spec's
	default:
		return true
	}
	return false
}

// keepsTriedPorts is true until the pods of a run that was not promoted have drained. The target's Service
// keeps their ports meanwhile. A pool has no such Service.
func (d *decision) keepsTriedPorts() bool {
	s, tried := &d.Status, d.lastRun().Revision
	return s.RoutedWeight == 0 && d.obs.Pool == nil && tried != "" && tried != s.PromotedRevision &&
		d.canary.Status.Drain != nil
}

// reserveProduction gives the target a floor of production's size. Baseline stays 0 if the hand-back
// found the target parked, when no pod of a run can be left.
func (d *decision) reserveProduction() {
	s, stable, target := &d.Status, d.obs.Stable, d.obs.Candidate
	if s.Capacity == nil {
		s.Capacity = &v1beta1.Capacity{}
	}
	s.Capacity.Primary = max(s.Capacity.Primary, stable.Desired, s.PrimaryReplicas, 1)
	if first := d.canary.Status.Phase != v1beta1.PhaseTerminating; first && max(target.Desired, target.Pods) > 0 {
		s.Capacity.Baseline = cmp.Or(s.Capacity.Baseline, s.Capacity.Primary)
	}
	d.reserveShare(100)
}

func (d *decision) restoreTraffic() {
	s := &d.Status
	if !s.HandingBack {
		s.HandingBack, s.RoutedWeight, s.Mirroring, s.Covering, s.Drain = true, 0, false, false, &v1beta1.Drain{}
	}
	d.Intent = Intent{HandBack: RestoreTraffic, Candidate: Active, CandidateFloor: d.candidateFloor()}
	s.Message = "handing traffic back to " + d.obs.Candidate.Name
	if d.drained() && !d.awaitsRoom() && d.targetScalerAwake() {
		d.letGo()
	}
}

func (d *decision) letGo() {
	s := &d.Status
	d.Intent = Intent{HandBack: LetGo}
	if s.Phase != v1beta1.PhaseTerminated {
		s.Phase, s.Message = v1beta1.PhaseTerminated, cmp.Or(d.obs.Candidate.Name, "the target")+" is no longer managed"
		for _, kept := range d.obs.KeptCopies {
			d.warn("%s reads %s, as promoted: apply its manifest to go back to the original", d.obs.Candidate.Name, kept)
		}
		d.event("Terminated canary %s", d.canaryName())
	}
}
