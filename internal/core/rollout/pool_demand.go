package rollout

import (
	"math"
	"time"
)

// An HPA that is held at one size still measures, and publishes each metric beside its target.
// The total is worked out from those, by the HPA's own arithmetic and within its behavior.

// Gauge is what the HPA of the stable side last measured.
type Gauge struct {
	// Pods is the size that the stable side had.
	Pods     int32
	Readings []Reading
	// Partial is true when some metric could not be read.
	Partial  bool
	Up, Down Pace
}

// Reading is one metric of a Gauge.
type Reading struct {
	// Ratio is its value over its target.
	Ratio float64
	// Whole is true for an amount of work, such as a queue's length, that is all of the app's but was
	// divided among the stable side's pods alone. Any other says how loaded a pod is, on either side.
	Whole bool
}

// Pace is an HPA's behavior in one direction.
type Pace struct {
	// Tolerance is how far a ratio may be from 1 with no effect.
	Tolerance float64
	// Window is how long a change must have been asked for.
	Window time.Duration
	// Of the Rates the greatest applies, or the least if Cautious. With none, nothing changes.
	Rates    []Rate
	Cautious bool
}

// Rate allows a change of so many pods, or so many percent, in each period.
type Rate struct {
	Pods, Percent int32
	Period        time.Duration
}

// followDemand keeps the total of a pool at what all of the work needs.
func (d *decision) followDemand() {
	s, stable := &d.Status, d.obs.Stable
	switch c := s.Capacity; {
	case d.unsplit():
		c.Primary = max(stable.Desired, 1)
	case !d.splitting():
		if s.RequestedReplicas == 0 {
			c.Primary = max(c.Primary, stable.Desired)
		}
	case stable.Limits == nil:
		if stable.Requested > 0 { // someone has scaled production by hand
			c.Primary = stable.Requested
		}
	case s.Pool != nil:
		c.Primary = d.total()
		d.followGauge(d.obs.Pool.Gauge)
		return
	}
	if s.Pool != nil {
		s.Pool.Wanted, s.Pool.WantedSince = 0, nil
	}
}

func (d *decision) followGauge(g *Gauge) {
	pool, total, stable := d.Status.Pool, &d.Status.Capacity.Primary, d.obs.Stable
	if g == nil || g.Pods != stable.Desired || g.Pods != stable.Pods && !stable.NoRoom { // it was read at another size
		return
	}
	// Under a quota, the pods that exist are those that were measured, and no more can be had.
	g = &Gauge{Pods: stable.Pods, Readings: g.Readings, Partial: g.Partial, Up: g.Up, Down: g.Down}
	if stable.NoRoom {
		g.Up.Rates = nil
	}
	if d.noteWanted(d.demand(g)); pool.Wanted == 0 {
		return
	}
	pace, sign := g.Up, int32(1)
	if pool.Wanted < *total {
		pace, sign = g.Down, -1
	}
	if !d.reached(pool.WantedSince.Add(pace.Window)) {
		return
	}
	if by := min(sign*(pool.Wanted-*total), d.allowance(pace)); by > 0 {
		*total, pool.ResizedAt = *total+sign*by, d.after(0)
		if *total == pool.Wanted {
			pool.Wanted, pool.WantedSince = 0, nil
		}
		d.noteWanted(d.demand(g))
	}
}

// demand returns the total that the neediest metric asks for. Nothing shrinks while one is unknown.
func (d *decision) demand(g *Gauge) int32 {
	total := float64(d.total())
	stable, candidate, _ := d.working()
	need := 0.0
	if g.Partial || len(g.Readings) == 0 {
		need = total
	}
	for _, r := range g.Readings {
		ratio, pods := r.Ratio, r.Ratio*float64(stable+candidate)
		if r.Whole {
			pods = r.Ratio * float64(g.Pods)
			ratio = pods / total
		}
		switch {
		case ratio > 1+g.Up.Tolerance:
			need = max(need, pods, total)
		case ratio < 1-g.Down.Tolerance:
			need = max(need, min(pods, total))
		default:
			need = max(need, total)
		}
	}
	return within(d.obs.Stable.Limits, int32(min(math.Ceil(need), math.MaxInt32)))
}

// noteWanted remembers the least change that has been asked for since the metrics turned in its direction.
func (d *decision) noteWanted(demand int32) {
	switch pool, total := d.Status.Pool, d.total(); {
	case demand == total:
		pool.Wanted, pool.WantedSince = 0, nil
	case demand > total && pool.Wanted > total:
		pool.Wanted = min(pool.Wanted, demand)
	case demand < total && pool.Wanted < total && pool.Wanted > 0:
		pool.Wanted = max(pool.Wanted, demand)
	default:
		pool.Wanted, pool.WantedSince = demand, d.after(0)
	}
}

// allowance returns by how many pods the total may change now. A rate allows nothing within its period of the last change.
func (d *decision) allowance(pace Pace) (allowed int32) {
	last := d.Status.Pool.ResizedAt
	for i, rate := range pace.Rates {
		by := int32(0)
		if last == nil || d.reached(last.Add(rate.Period)) {
			by = rate.Pods + divideUp(d.total(), rate.Percent, 100)
		}
		if i == 0 || pace.Cautious == (by < allowed) {
			allowed = by
		}
	}
	return allowed
}
