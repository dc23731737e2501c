package rollout

import (
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// maxSettling bounds how long a floor outlasts the traffic's return.
const maxSettling = 5 * time.Minute

// drained reports whether no request can reach the candidate's pods any more.
func (d *decision) drained() bool {
	s := &d.Status
	if s.Drain == nil {
		return true
	}
	if s.RoutedWeight > 0 || s.Mirroring || s.Run != nil && s.Run.Weight > 0 || !d.routeWritten() || !d.poolRestored() ||
		d.awaitsCover() {
		s.Drain = &v1beta1.Drain{CoveredSince: s.Drain.CoveredSince}
		return false
	}
	if s.Drain.Since == nil {
		if !d.gatewayHeard() {
			return false
		}
		s.Drain = &v1beta1.Drain{Since: d.after(0)}
	}
	pods := d.obs.Candidate.Pods
	if s.HandingBack { // it is the stable side that drains
		pods += d.obs.Stable.Pods
	}
	if pods > 0 && !d.pulls() && !d.reached(s.Drain.Since.Add(d.canary.Drain())) {
		return false
	}
	s.Drain = nil
	d.settle()
	return true
}

// gatewayHeard reports whether a drain may begin: when the gateway has accepted the route, or
// has had the progress deadline in which to. A rollback does not wait, and nor does
// initialization, after which the old route leads to the primary too.
func (d *decision) gatewayHeard() bool {
	s := &d.Status
	if d.obs.Route.Pending == "" || s.Phase == v1beta1.PhaseFailed || s.Phase == v1beta1.PhaseInitializing {
		return true
	}
	if s.Drain.WrittenAt == nil {
		s.Drain.WrittenAt = d.after(0)
	}
	return d.reached(s.Drain.WrittenAt.Add(d.canary.ProgressDeadline()))
}

// draining says what a drain that is not over is waiting for.
func (d *decision) draining() string {
	switch drain := d.Status.Drain; {
	case d.obs.InPlace != nil:
		return d.rearranging()
	case drain.Since != nil:
		return "draining requests from " + d.obs.Candidate.Name
	case drain.WrittenAt != nil:
		return d.obs.Route.Pending
	default:
		return "waiting for the route to be written"
	}
}

// settle keeps the floor of a scaled stable side after traffic has come to it. Its scaler's metrics
// still describe the time without that traffic, and would take it down, under KEDA even to zero.
// The interval is the user's own measure of how long metrics take.
func (d *decision) settle() {
	s, limits := &d.Status, d.obs.Stable.Limits
	if s.Capacity != nil && limits != nil && (d.stableFloor() > limits.Min || d.obs.Start.StableSleeps) {
		s.Settling = &v1beta1.Settling{Floor: d.stableFloor(), Until: *d.after(d.settlingTime())}
	}
}

func (d *decision) settlingTime() time.Duration { return min(2*d.canary.Interval(), maxSettling) }

// settlingFloor returns the floor that holds until the stable side's scaler can be trusted with it, or 0.
func (d *decision) settlingFloor() int32 {
	s, unchecked := &d.Status, d.checkScaler()
	if s.Settling == nil || d.obs.Stable.Limits == nil || d.reached(s.Settling.Until.Time) {
		s.Settling = nil
		return unchecked
	}
	return max(within(d.obs.Stable.Limits, s.Settling.Floor), unchecked)
}

// heldTraffic says, for the message of a Canary with no run, that its traffic cannot leave the candidate.
func (d *decision) heldTraffic() string {
	if d.obs.InPlace != nil && d.Status.Drain != nil {
		return "; " + d.rearranging()
	}
	if d.Status.RoutedWeight == 0 {
		return ""
	}
	return fmt.Sprintf("; %d%% of traffic stays on %s until %s has pods for it", d.Status.RoutedWeight, d.obs.Candidate.Name, d.obs.Stable.Name)
}
