package rollout

import (
	"cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// steer moves the routed weight towards the wanted one, if the side that gains can serve it.
// Nothing else changes the weight.
func (d *decision) steer() {
	if d.obs.InPlace != nil {
		d.steerInPlace()
		return
	}
	s, wanted := &d.Status, d.wantedWeight()
	switch {
	case wanted > s.RoutedWeight:
		d.reserveShare(wanted)
		if d.stableLostInSplit() || d.coversAsPaused() || d.coversWithoutRoom() || d.candidateCanServe() {
			if s.RoutedWeight == 0 && s.Run != nil && before(s.Run.Step, v1beta1.StepCover) {
				s.Run.WaitingSince = nil // the wait for its pods is over, and one for the route begins
			}
			s.RoutedWeight, s.Drain = wanted, &v1beta1.Drain{}
		}
	case wanted < s.RoutedWeight && d.stableCanTakeOver():
		s.RoutedWeight = wanted
	}
	switch wanted := s.Run != nil && s.Run.Mirror && d.obs.Candidate.serves(); {
	case !wanted:
		s.Mirroring = false
	case !s.Mirroring && d.candidateCanServe():
		s.Mirroring, s.Drain = true, &v1beta1.Drain{}
	}
	d.noteCovering()
}

func (d *decision) candidateCanServe() bool {
	return ready(d.obs.Candidate, d.withinRoom(d.candidateFloor()), d.canary.CanaryReadyThreshold()) &&
		d.unroutable() == ""
}

// serves reports whether a request that is routed to the side finds a pod.
func (s Side) serves() bool { return s.Available > 0 && !s.Unreachable }

// canCover reports whether the candidate can be given every request.
func (d *decision) canCover() bool { return d.obs.Route.Splits || d.obs.Route.Covers }

// noteCovering gives the candidate every request while it stands in for the stable side. A weight
// moves only those that pass the router and match, and the rest would go to no pods.
func (d *decision) noteCovering() {
	switch s := &d.Status; {
	case s.RoutedWeight < 100 || !d.obs.Route.Covers && (!d.obs.Route.Matches || len(d.canary.Spec.Analysis.Match) == 0):
		s.Covering = false
	case d.candidateStandsIn():
		s.Covering = true
	case d.stableCanTakeOver():
		s.Covering = false
	}
}

func (d *decision) candidateStandsIn() bool {
	run := d.Status.Run
	if d.recreatingAfterAbort() {
		return true
	}
	if run == nil {
		return d.leaningOnCandidate() || d.stableLostInSplit()
	}
	recreating := d.obs.Stable.Recreates && !before(run.Step, v1beta1.StepCover) && before(run.Step, v1beta1.StepReturn)
	return recreating || d.promotionEmptiedStable() || d.stableLostInSplit()
}

// route puts the routed state in the intent.
func (d *decision) route() {
	d.Intent.Routed, d.Intent.Covering = true, d.Status.Covering
	d.Intent.Weight, d.Intent.Mirror, d.Intent.Cookies = RouteOf(d.Status)
}

// RouteOf returns the route that a status authorises.
func RouteOf(s v1beta1.CanaryStatus) (weight int32, mirror bool, cookies Cookies) {
	return s.RoutedWeight, s.Mirroring, Cookies{s.SessionAffinityCookie, s.PrimarySessionAffinityCookie, s.PreviousSessionAffinityCookie}
}

func (d *decision) wantedWeight() int32 {
	switch run := d.Status.Run; {
	case !d.obs.Candidate.serves() || !d.canCover():
		return 0
	case d.stableLostInSplit(), d.recreatingAfterAbort(), run != nil && d.promotionEmptiedStable():
		return 100
	case run != nil:
		return allowedWeight(run)
	case d.leaningOnCandidate():
		return 100
	default:
		return 0
	}
}

// stableLostInSplit is true when the stable side has no pod for its share, and the candidate has
// traffic. However few pods that has, they do better than none. A pool's one Service needs no help.
func (d *decision) stableLostInSplit() bool {
	return d.Status.RoutedWeight > 0 && d.obs.Pool == nil && !d.obs.Stable.serves() && d.obs.Candidate.serves()
}

// promotionEmptiedStable is true when a promotion, this run's or the one that it repairs, has left
// the stable side no pod, as the Recreate strategy does, and the candidate may take traffic.
// Any share left with the stable side would fail, and under Traefik the whole route would.
func (d *decision) promotionEmptiedStable() bool {
	run := d.Status.Run
	promoting := !before(run.Step, v1beta1.StepPromote) && run.Revision == d.obs.Source.Revision
	repairing := run.Weight > 0 && d.lastRun().Outcome == v1beta1.OutcomePromotionFailed
	return d.obs.Stable.Available == 0 && (promoting || repairing)
}

// leaningOnCandidate is true when the stable side has broken before the candidate was parked, and
// the candidate, which passed its analysis or was cloned, is all that can serve.
func (d *decision) leaningOnCandidate() bool {
	last := d.lastRun()
	trusted := cmp.Or(last.Revision, d.Status.PromotedRevision)
	if last.Outcome == v1beta1.OutcomeRolledBack || last.Outcome == v1beta1.OutcomeWithdrawn || trusted == "" {
		return false
	}
	return trusted == d.obs.Source.Revision && d.Status.Capacity != nil && !d.stableCanTakeOver()
}

// stableCanTakeOver is the bar for a retreat. It is low, since traffic is leaving pods that are
// failing or unjudged: half of the size at which the run began, or of what the candidate itself has.
// A later floor would not do, since a failing candidate can inflate that by making its scaler grow.
// No pods are never enough, or a repair that restarts the candidate would lose its traffic for good.
// A side that meets its own ready threshold always can, or its promotion would never end.
func (d *decision) stableCanTakeOver() bool {
	if d.recreatingAfterAbort() || d.stableLostInSplit() || d.stableIsComingBack() {
		return false
	}
	if d.pulls() || d.candidateHoldsRoom() { // work that is pulled can wait for more pods
		return d.obs.Stable.Available > 0
	}
	stable, needed := d.obs.Stable, min(d.stableFloor(), d.obs.Candidate.Available)
	if c := d.Status.Capacity; c != nil && c.Baseline > 0 {
		needed = min(needed, c.Baseline)
	}
	return 2*stable.Available >= max(needed, 1) || ready(stable, d.stableFloor(), d.canary.PrimaryReadyThreshold())
}

// stableIsComingBack is true until a stable side for which the candidate covers can be routed to: it must have no
// more pods to stop all at once, its Service must lead to each that it has, and the proxies must know of them.
func (d *decision) stableIsComingBack() bool {
	s, stable := &d.Status, d.obs.Stable
	// One that has not gone back by the start of the next run cannot, and serves better than that run's pods.
	goingBack := stable.Recreates && !Promoting(s.Run) && !Started(s.Run) && stable.Revision != s.PromotedRevision
	unlisted := stable.Unlisted >= stable.Available
	return s.Covering && d.obs.Candidate.serves() &&
		(goingBack || stable.Recreates && !stable.RolledOut || unlisted || !d.knownToProxies(stable))
}

// routeWritten reports whether the routes carry the current weight. The observation is of the
// stored weight, so one that was changed in this decision is not written yet.
func (d *decision) routeWritten() bool {
	stored := d.canary.Status
	return d.obs.Route.Written && d.Status.RoutedWeight == stored.RoutedWeight &&
		d.Status.Mirroring == stored.Mirroring && d.Status.Covering == stored.Covering && d.Status.HandingBack == stored.HandingBack
}
