package rollout

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// scale completes the intent of an initialized Canary from its status.
func (d *decision) scale() {
	if !d.candidateInUse() {
		d.status.Capacity = nil
	}
	d.syncScaler()
	d.intent = d.releaseIntent(Intent{StoreRevision: d.out.storeRevision, Pause: d.out.pause, Restart: d.out.restart})
}

func (s state) candidateInUse() bool {
	run := s.status.Run
	return s.status.Drain != nil || run != nil && !before(run.Step, v1beta1.StepStart) || s.onlyCandidateCanServe()
}

// releaseIntent completes what the parts have asked for.
func (s state) releaseIntent(intent Intent) Intent {
	status, run, candidate := s.status, s.status.Run, s.obs.Candidate
	intent = WithRoute(intent, status)
	if intent.Revision = status.PromotedRevision; Promoting(run) {
		intent.Revision = run.Revision
	}
	// The candidate's pods stay as they are for as long as requests can reach them. The exception is a
	// repair: when they are the last healthy pods, its Start step has to replace them.
	reachable := Exposed(*status) || status.Drain != nil && candidate.Paused && candidate.Desired > 0
	showsGate := s.obs.ArgoCD.ShowsGates && Held(status) || s.obs.ArgoCD.IgnoresCanary
	intent.Pause = (intent.Pause || reachable || showsGate) && (run == nil || run.Step.Name != v1beta1.StepStart)
	intent.Pause = intent.Pause || s.pausesForPreStart()

	inUse := s.candidateInUse()
	if inUse {
		intent.StableFloor, intent.StableExact = s.stableFloor(), Promoting(run) && status.RequestedReplicas > 0
	}
	switch {
	case direct(run) && status.Drain == nil,
		s.madeRoom(),
		!inUse && (!intent.StoreRevision || hasPreStartHooks(s.canary)):
		intent.Candidate = Parked
	case !inUse: // a run is a moment away, and can use any pods that the user has started
	case status.Capacity == nil: // the pods are only draining: keep them, and start none
		intent.CandidateFloor = s.candidateFloor()
	default:
		intent.Candidate, intent.CandidateFloor = Active, s.candidateFloor()
	}
	intent.StableFloor = max(intent.StableFloor, s.scalerFloor())
	if status.RequestedReplicas > s.obs.Stable.Desired {
		intent.StableFloor = max(intent.StableFloor, status.RequestedReplicas)
	}
	if !inUse && s.askedToShrink() {
		intent.StableFloor, intent.StableExact = status.RequestedReplicas, true
	} else if status.Rebuilding {
		intent.StableFloor = max(intent.StableFloor, within(s.obs.Stable.Limits, status.PrimaryReplicas))
	}
	return intent
}

// baselineCapacity fixes the stable side's floor at its size when a run starts.
func (s state) baselineCapacity() *v1beta1.Capacity {
	c := ptr.Deref(s.status.Capacity, v1beta1.Capacity{})
	c.Primary = max(c.Primary, s.obs.Stable.Desired, 1)
	c.Baseline = cmp.Or(c.Baseline, c.Primary)
	return &c
}

// startingCapacity adds the candidate's first pods.
func (s state) startingCapacity() *v1beta1.Capacity {
	c, status := s.baselineCapacity(), s.status
	if status.RoutedWeight == 0 {
		c.Canary = 1
	}
	if status.Run.Strategy == v1beta1.StrategyBlueGreen && s.obs.Candidate.Limits == nil &&
		status.RequestedReplicas == 0 {
		c.Canary = max(c.Canary, c.Primary) // tests are aimed at it directly, and no scaler would grow it
	}
	return c
}

// reserveShare raises the candidate's floor to what a weight needs.
// Pinned clients add up, so under session affinity any weight may come to be all of the traffic.
func (d draft) reserveShare(weight int32) {
	if e := d.trafficEntry(); e.selective() && weight <= e.weight && !d.status.Covering &&
		before(d.status.Run.Step, v1beta1.StepCover) {
		d.reserveEntry(e)
		return
	}
	if d.sticky() {
		weight = 100
	}
	if c := d.status.Capacity; c != nil {
		c.Canary = max(c.Canary, divideUp(c.Primary, weight, 100))
	}
}

// followScalers raises the estimate of what all the traffic needs when a scaler has grown a side
// past its floor. Otherwise load that rose during a run would be handed back to too few pods.
func (s state) followScalers() *v1beta1.Capacity {
	if s.status.Capacity == nil {
		return nil
	}
	c, weight, stable, candidate := *s.status.Capacity, s.status.RoutedWeight, s.obs.Stable, s.obs.Candidate
	both := stable.Desired + candidate.Desired
	if stable.Desired > s.stableFloor() && s.status.RequestedReplicas == 0 {
		c.Primary = stable.Desired
		if stable.Limits != nil && !stable.Limits.Shared && weight > 0 && weight < 100 {
			c.Primary = min(both, divideUp(stable.Desired, 100, 100-weight))
		}
	}
	if candidate.Desired > s.candidateFloor() && candidate.Limits != nil {
		if c.Canary = candidate.Desired; weight > 0 && !candidate.Limits.Shared {
			c.Primary = max(c.Primary, min(both, divideUp(candidate.Desired, 100, weight)))
		}
	}
	return &c
}

func (s state) stableFloor() int32 {
	if Promoting(s.status.Run) && s.status.RequestedReplicas > 0 {
		return s.status.RequestedReplicas
	}
	return within(s.obs.Stable.Limits, ptr.Deref(s.status.Capacity, v1beta1.Capacity{}).Primary)
}

func (s state) candidateFloor() int32 { return s.placement.candidateFloor(s) }

// mustMakeRoom is true if a promotion has no room for its new pods, under a quota or on full nodes, until the candidate
// is given up. The stable side then takes back the traffic, as it can whichever revision its pods run.
func (s state) mustMakeRoom() bool {
	run, stable, candidate := s.status.Run, s.obs.Stable, s.obs.Candidate
	return !run.MakingRoom && stable.NoRoom && stable.Revision == run.Revision && !stable.Recreates &&
		!candidate.Podless && candidate.Pods > 0 && s.stableCanTakeTraffic()
}

// madeRoom reports whether the candidate is to be scaled down for that, since its requests have drained.
func (s state) madeRoom() bool {
	status := s.status
	return status.Run != nil && status.Run.MakingRoom && status.RoutedWeight == 0 && status.Drain == nil &&
		s.wantedWeight() == 0
}

// within brings a floor inside a scaler's bounds. A floor is always at least one pod.
func within(l *Limits, floor int32) int32 {
	if l != nil {
		floor = min(max(floor, l.Min), l.Max)
	}
	return max(floor, 1)
}

func (s state) stableReady(revision string) bool {
	return s.obs.Stable.Revision == revision && ready(s.obs.Stable, s.stableFloor(), s.canary.PrimaryReadyThreshold())
}

// ready reports whether a side has the given percentage of size pods serving its current template.
// No pods at all are never enough.
func ready(side Side, size, percent int32) bool {
	needed := max(int64(size)*int64(percent)/100, 1)
	return side.RolledOut && side.Desired >= size && int64(side.Available-side.Unlisted) >= needed
}

// divideUp returns n*by/over, rounded up.
func divideUp(n, by, over int32) int32 {
	const limit = 1 << 30
	return int32(min((int64(n)*int64(by)+int64(over)-1)/int64(over), limit))
}
