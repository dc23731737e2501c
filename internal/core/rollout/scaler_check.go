package rollout

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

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
	// Ambiguous names those that give a 0 which may stand for no data, or is empty.
	Ambiguous string
	// Period is how old the scaler's report can be.
	Period time.Duration
	// Lookback is how long a query goes on finding the data of pods that are gone.
	Lookback time.Duration
	// Costly is true if a check that finds no data can keep the scaler from scaling up.
	Costly bool
}

// checkScaler returns the next status.scalerCheck.
func checkScaler(s state, out *effects) *v1beta1.ScalerCheck {
	if s.obs.Queries == nil {
		if s.obs.Stable.Limits == nil && s.canary.Spec.AutoscalerRef != nil { // it may be back in a moment
			return s.status.ScalerCheck
		}
		return nil
	}
	if check := s.restartedScalerCheck(out.ended != nil); check != nil {
		return advanceScalerCheck(s, out, *check)
	}
	return nil
}

// restartedScalerCheck begins a check at a handover, a promotion or an edit. An app that was idle has no size to keep,
// and a release of it changes nothing that its scaler could see.
func (s state) restartedScalerCheck(runEnded bool) *v1beta1.ScalerCheck {
	stored := &s.canary.Status
	promoted := s.status.PromotedRevision != stored.PromotedRevision
	handedOver := promoted && stored.PromotedRevision == "" && stored.Revision != ""
	floor, idle := s.obs.Stable.Desired, false
	if c := stored.Capacity; c != nil {
		floor, idle = max(floor, c.Primary), c.Idle && floor <= within(s.obs.Stable.Limits, 1)
	}
	if !handedOver && !s.obs.Queries.Changed && (!promoted || !runEnded || idle) {
		return s.status.ScalerCheck
	}
	check := ptr.Deref(s.status.ScalerCheck, v1beta1.ScalerCheck{})
	if check.DataSince, check.RetryAt = nil, nil; promoted {
		check.Since = nil
	}
	if !idle {
		check.Floor = max(check.Floor, floor)
	}
	return &check
}

// advanceScalerCheck returns nil once every query has given data, for as long as it takes to be sure that the
// report is of these queries and these pods.
func advanceScalerCheck(s state, out *effects, c v1beta1.ScalerCheck) *v1beta1.ScalerCheck {
	q := s.obs.Queries
	// During a run, the stable side has only part of the traffic, and may be about to change.
	if s.status.Capacity != nil || q.Paused || c.RetryAt != nil && !out.waitUntil(c.RetryAt.Time) {
		c.Since, c.DataSince = nil, nil
		return &c
	}
	if c.Since == nil {
		c.Since, c.RetryAt = s.after(0), nil
	}
	settled := c.Since.Add(min(max(2*s.canary.Interval(), q.Lookback), maxSettling))
	c.DataSince = s.sinceIf(q.Missing == "" && !q.Changed, c.DataSince)
	if !out.waitUntil(settled.Add(q.Period)) || c.DataSince != nil && !out.waitUntil(c.DataSince.Add(q.Period)) {
		return &c
	}
	finding := q.Missing
	if finding == "" && c.Floor > s.obs.Stable.Limits.Min {
		finding = q.Ambiguous
	}
	if finding == "" && c.DataSince != nil {
		return nil
	}
	Truncate(&finding, textLimit)
	if c.Finding = cmp.Or(finding, c.Finding); q.Costly && q.Missing != "" {
		c.Since, c.RetryAt = nil, s.after(checkRetry)
		out.requeueAt(c.RetryAt.Time)
	}
	return &c
}
