package rollout

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// An HPA that is held at one size still measures, and publishes each metric beside its target.
// The total is worked out from those, by the HPA's own arithmetic and within its behavior.

// HPAStatus is what the HPA of the stable side last measured.
type HPAStatus struct {
	// Pods is the size that the stable side had.
	Pods    int32
	Metrics []HPAMetric
	// Partial is true when some metric could not be read.
	Partial  bool
	Up, Down ScalingRules
}

// HPAMetric is one metric of an HPAStatus.
type HPAMetric struct {
	// Ratio is its value over its target.
	Ratio float64
	// AppWide is true for an amount of work, such as a queue's length, that is all of the app's but was
	// divided among the stable side's pods alone. Any other says how loaded a pod is, on either side.
	AppWide bool
}

// ScalingRules is an HPA's behavior in one direction.
type ScalingRules struct {
	// Tolerance is how far a ratio may be from 1 with no effect.
	Tolerance float64
	// Window is how long a change must have been asked for.
	Window time.Duration
	// Of the Policies the greatest applies, or the least with SelectMin. With none, nothing changes.
	Policies  []ScalingPolicy
	SelectMin bool
}

// ScalingPolicy allows a change of so many pods, or so many percent, in each period.
type ScalingPolicy struct {
	Pods, Percent int32
	Period        time.Duration
}

// followHPA returns the next total, and the split with the change that is still wanted.
func (p byReplicas) followHPA(s state, out *effects) (total int32, split v1beta1.Pool) {
	hpa, stable := s.obs.ReplicaSplit.HPA, s.obs.Stable
	total, split = p.total(s), *s.status.Pool
	if hpa == nil || hpa.Pods != stable.Desired || hpa.Pods != stable.Pods && !stable.NoRoom { // read at another size
		return total, split
	}
	if split = p.withDemand(s, split, total); split.Wanted == 0 {
		return total, split
	}
	rules, sign := hpa.Up, int32(1)
	if split.Wanted < total {
		rules, sign = hpa.Down, -1
	} else if stable.NoRoom { // under a quota, no more pods can be had
		rules = ScalingRules{Window: rules.Window}
	}
	if !out.waitUntil(split.WantedSince.Add(rules.Window)) {
		return total, split
	}
	if by := min(sign*(split.Wanted-total), rules.limitChange(out, total, split.ResizedAt)); by > 0 {
		if total, split.ResizedAt = total+sign*by, s.after(0); total == split.Wanted {
			split.Wanted, split.WantedSince = 0, nil
		}
		split = p.withDemand(s, split, total)
	}
	return total, split
}

// withDemand remembers the least change that has been asked for since the metrics turned in its direction.
func (p byReplicas) withDemand(s state, split v1beta1.Pool, total int32) v1beta1.Pool {
	switch demand := p.demand(s, float64(total)); {
	case demand == total:
		split.Wanted, split.WantedSince = 0, nil
	case demand > total && split.Wanted > total:
		split.Wanted = min(split.Wanted, demand)
	case demand < total && split.Wanted < total && split.Wanted > 0:
		split.Wanted = max(split.Wanted, demand)
	default:
		split.Wanted, split.WantedSince = demand, s.after(0)
	}
	return split
}

// demand returns the total that the highest metric asks for. Nothing shrinks while one is unknown.
func (p byReplicas) demand(s state, total float64) int32 {
	hpa, need := s.obs.ReplicaSplit.HPA, 0.0
	stable, candidate, _ := p.working(s)
	if hpa.Partial || len(hpa.Metrics) == 0 {
		need = total
	}
	for _, r := range hpa.Metrics {
		ratio, pods := r.Ratio, r.Ratio*float64(stable+candidate)
		if r.AppWide {
			pods = r.Ratio * float64(s.obs.Stable.Pods) // those that exist are those that were measured
			ratio = pods / total
		}
		switch {
		case ratio > 1+hpa.Up.Tolerance:
			need = max(need, pods, total)
		case ratio < 1-hpa.Down.Tolerance:
			need = max(need, min(pods, total))
		default:
			need = max(need, total)
		}
	}
	return within(s.obs.Stable.Limits, int32(min(math.Ceil(need), math.MaxInt32)))
}

// limitChange returns by how many pods the total may change now. A policy allows nothing within its period of the
// last change.
func (p ScalingRules) limitChange(out *effects, total int32, last *metav1.MicroTime) (allowed int32) {
	for i, rate := range p.Policies {
		var by int32
		if last == nil || out.waitUntil(last.Add(rate.Period)) {
			by = rate.Pods + divideUp(total, rate.Percent, 100)
		}
		if i == 0 || p.SelectMin == (by < allowed) {
			allowed = by
		}
	}
	return allowed
}
