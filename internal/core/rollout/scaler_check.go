package rollout

import (
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A scaler may read a query that finds nothing as no load. So whenever its queries, or the pods that they
// measure, are new, the stable side keeps its size until each query is seen to give data.

// checkRetry is how long a costly check that found no data is left off.
const checkRetry = 10 * time.Minute

// Queries is what is seen of the queries of the stable side's scaler.
type Queries struct {
	// Changed is true while the scaler does not yet have the queries that it should.
	Changed bool
	// Paused is true while the user has paused it, and so it asks nothing.
	Paused bool
	// Missing says why some query is not seen to give data, or is empty.
	Missing string
	// Doubtful names those that give a 0 which may stand for no data, or is empty.
	Doubtful string
	// Period is how old the scaler's report can be.
	Period time.Duration
	// Lookback is how long a query goes on finding the data of pods that are gone.
	Lookback time.Duration
	// Costly is true if a check that finds no data can keep the scaler from scaling up.
	Costly bool
}

// checkScaler keeps status.scalerCheck, and returns the floor that it holds, or 0.
func (d *decision) checkScaler() int32 {
	s, limits := &d.Status, d.obs.Stable.Limits
	if s.Capacity != nil && d.canary.Status.Capacity == nil && !d.obs.Stable.Missing && d.obs.Stable.Desired == 0 {
		s.Capacity.Idle = true
	}
	if d.obs.Queries == nil {
		if limits != nil || d.canary.Spec.AutoscalerRef == nil { // one that is missing may be back in a moment
			s.ScalerCheck = nil
		}
		return 0
	}
	if d.startCheck(); s.ScalerCheck != nil && d.advanceCheck() {
		s.ScalerCheck = nil
	}
	if s.ScalerCheck == nil || s.ScalerCheck.Floor == 0 {
		return 0
	}
	return within(limits, s.ScalerCheck.Floor)
}

// startCheck begins a check at a handover, a promotion or an edit. An app that was idle has no size to keep,
// and a release of it changes nothing that its scaler could see.
func (d *decision) startCheck() {
	s, stored := &d.Status, d.canary.Status
	promoted := s.PromotedRevision != stored.PromotedRevision
	handedOver := promoted && stored.PromotedRevision == "" && stored.Revision != ""
	floor, idle := d.obs.Stable.Desired, false
	if c := stored.Capacity; c != nil {
		floor, idle = max(floor, c.Primary), c.Idle && floor <= within(d.obs.Stable.Limits, 1)
	}
	if !handedOver && !d.obs.Queries.Changed && (!promoted || d.Ended == nil || idle) {
		return
	}
	if s.ScalerCheck == nil {
		s.ScalerCheck = &v1beta1.ScalerCheck{}
	}
	check := s.ScalerCheck
	check.DataSince, check.RetryAt = nil, nil
	if promoted {
		check.Since = nil
	}
	if !idle {
		check.Floor = max(check.Floor, floor)
	}
}

// advanceCheck reports whether every query has given data, for as long as it takes to be sure that the report is
// of these queries and these pods.
func (d *decision) advanceCheck() bool {
	s, q, c := &d.Status, d.obs.Queries, d.Status.ScalerCheck
	// During a run, the stable side has only part of the traffic, and may be about to change.
	if s.Capacity != nil || q.Paused || c.RetryAt != nil && !d.reached(c.RetryAt.Time) {
		c.Since, c.DataSince = nil, nil
		return false
	}
	if c.Since == nil {
		c.Since, c.RetryAt = d.after(0), nil
	}
	settled := c.Since.Add(min(max(2*d.canary.Interval(), q.Lookback), maxSettling))
	finding := q.Missing
	if finding != "" || q.Changed {
		c.DataSince = nil
	} else if c.DataSince == nil {
		c.DataSince = d.after(0)
	}
	if !d.reached(settled.Add(q.Period)) || c.DataSince != nil && !d.reached(c.DataSince.Add(q.Period)) {
		return false
	}
	if finding == "" && c.Floor > d.obs.Stable.Limits.Min {
		finding = q.Doubtful
	}
	if finding == "" {
		return c.DataSince != nil
	}
	clip(&finding, textLimit)
	if c.Finding = finding; q.Costly && q.Missing != "" {
		c.Since, c.RetryAt = nil, d.after(checkRetry)
		d.reached(c.RetryAt.Time)
	}
	return false
}
