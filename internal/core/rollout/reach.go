package rollout

import (
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// unroutable says why the candidate may not be given its first requests yet, or nothing if it may.
// It asks for the pause that they need.
func (d *decision) unroutable() string {
	s, candidate := &d.Status, d.obs.Candidate
	if s.RoutedWeight > 0 || s.Mirroring || d.obs.InPlace != nil {
		return ""
	}
	d.Intent.Pause = true
	switch {
	case d.obs.Route.Unwritten != "":
		return d.unwrittenService()
	case candidate.Unpaused:
		return "waiting for " + candidate.Name + " to be paused, so that a push cannot reach its traffic"
	case !d.knownToProxies(candidate):
		return waitingForProxies(candidate)
	default:
		return ""
	}
}

// awaitRoutable reports whether the candidate may be given traffic.
func (d *decision) awaitRoutable() bool {
	why := d.unroutable()
	if why != "" {
		d.await(why, time.Time{})
	}
	return why == ""
}

// knownToProxies reports whether a side's Service has listed a pod for long enough. A proxy watches
// routes and endpoints apart, and fails the share of a Service that it still takes to be empty.
func (d *decision) knownToProxies(side Side) bool {
	routed := d.obs.Route.Splits && d.obs.Pool == nil
	return !routed || d.reached(side.ListedAt.Add(min(d.canary.Drain(), proxyLag)))
}

func waitingForProxies(side Side) string {
	return "waiting for proxies to learn of the pods of " + side.Name
}

func (d *decision) unwrittenService() string {
	name := d.obs.Route.Unwritten
	return because("waiting for "+name+" to be written", d.writeFailure(name))
}

// keepPaused holds the candidate's pods as they are for as long as requests can reach them. The
// exception is a repair: when they are the last healthy pods, its Start step has to replace them.
func (d *decision) keepPaused() {
	s, candidate := &d.Status, d.obs.Candidate
	reached := s.RoutedWeight > 0 || s.Mirroring || s.Drain != nil && candidate.Paused && candidate.Desired > 0
	repairing := s.Run != nil && s.Run.Step.Name == v1beta1.StepStart
	d.Intent.Pause = (d.Intent.Pause || reached) && !repairing
}

// watchRoute notes that the traffic on which a round is judged is not routed, and reports whether the
// rounds go on. They do once they have begun, since requests may still be failing, but the next cannot pass.
func (d *decision) watchRoute() bool {
	run := d.Status.Run
	routed := d.obs.InPlace != nil || run.Weight == 0 && !run.Mirror || d.awaitRoute()
	run.Unrouted = run.DueAt != nil && (run.Unrouted || !routed)
	return d.Status.Run != nil && (routed || run.DueAt != nil)
}

// endRoutedRound begins the next round, and reports whether the last had its route throughout.
func (d *decision) endRoutedRound() bool {
	run := d.Status.Run
	routed := !run.Unrouted
	run.Unrouted = false
	return d.watchRoute() && routed
}

// awaitsUncover holds back a run that would replace the pods which cover for the stable side, with a revision
// that nothing has judged. That side has the progress deadline in which to come back from the last run.
func (d *decision) awaitsUncover() bool {
	covers := d.Status.Covering || d.Status.RoutedWeight > 0 && d.recreatingAfterAbort()
	if waits := d.awaitsCover() || covers && d.stableMayComeBack(); !waits {
		if d.canary.Status.RoutedWeight > 0 { // the next wait has a deadline of its own
			d.Status.Run.WaitingSince = nil
		}
		return false
	}
	d.Status.Message = "waiting for " + d.obs.Stable.Name + " to take its traffic back"
	return true
}

func (d *decision) stableMayComeBack() bool {
	last := d.lastRun()
	switch failed := last.Outcome == v1beta1.OutcomePromotionFailed; {
	case failed && !d.obs.Stable.Recreates: // it is known to be broken, and this run may be the repair
		return false
	case failed && last.Command == v1beta1.VerbAbort: // it cannot go back while suspended, or with no controller
		return !d.overdue()
	default:
		return !d.reached(last.EndedAt.Add(d.canary.ProgressDeadline()))
	}
}
