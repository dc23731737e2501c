package rollout

import (
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A deploy changes the target and not the Canary, so a tool that waits on the conditions could read the last verdict.
// One that also changes spec.deployID cannot: it waits for observedGeneration, and by then the Canary is Reconciling.

// deploySettleTime is how long a problem may be only that the rest of a deploy is yet to come.
const deploySettleTime = 10 * time.Second

// syncDeploy returns status.deploy. Each kind has a watch of its own, so a new id is confirmed only once a live read
// has found the target and its config as they are cached. Nothing but the conditions waits for that.
func syncDeploy(s state, out *effects) *v1beta1.Deploy {
	id, seen := s.canary.Spec.DeployID, s.status.Deploy
	if id == "" {
		return nil
	}
	if seen == nil || seen.ID != id {
		seen = &v1beta1.Deploy{ID: id, UnconfirmedSince: s.after(0)}
	}
	if since := seen.UnconfirmedSince; since == nil || !s.deleted() && !awaitRestOfDeploy(s, out, since.Time) {
		return seen
	}
	return &v1beta1.Deploy{ID: id}
}

func awaitRestOfDeploy(s state, out *effects, since time.Time) bool {
	if s.problem(v1beta1.EffectNoNewRun) != nil && !out.waitUntil(since.Add(deploySettleTime)) {
		return false
	}
	if s.problem(v1beta1.EffectNoRun) != nil { // there may be no target to read
		return true
	}
	if s.obs.Source.Unobserved {
		return false
	}
	// Each period has a read of its own, so one that confirms nothing is repeated with no write of the status.
	period, waited := liveReadRetry, s.now.Sub(since)
	if waited >= deploySettleTime {
		period = liveReadLifetime
	}
	next := since.Add(waited.Truncate(period) + period)
	id := TaskID(fmt.Sprintf("deploy-%d/%d/%s", s.canary.Generation, next.UnixMicro(), s.obs.Pods.Fingerprint))
	if s.obs.Results[id].Live.Confirmed {
		return true
	}
	out.request(Task{ID: id, Hook: LiveRead})
	out.requeueAt(next)
	return false
}

// DeployUnconfirmed reports whether the controller may have yet to see all of the deploy that spec.deployID names.
func DeployUnconfirmed(c *v1beta1.Canary, status *v1beta1.CanaryStatus) bool {
	seen := status.Deploy
	return c.Spec.DeployID != "" && (seen == nil || seen.ID != c.Spec.DeployID || seen.UnconfirmedSince != nil)
}

// verdictOutdated is true while the phase may still be the last release's, though the target has changed: as config
// settles, in a run's first steps, and until the primary is back from a promotion that failed.
func (s state) verdictOutdated() bool {
	status := s.status
	if s.canary.Spec.Suspend && status.Deploy == nil { // nothing is coming, and no deploy has asked to be told
		return false
	}
	return status.Run != nil || !s.sourceUnchanged() ||
		status.Phase == v1beta1.PhaseFailed && s.obs.Source.Revision == status.PromotedRevision && !s.failedInWatch()
}

// describeUndoneDeploy says why a deploy has failed though the last run was promoted, as after an undo.
func (s state) describeUndoneDeploy() string {
	source, promoted := s.obs.Source.Revision, s.status.PromotedRevision
	if s.status.Deploy == nil || source == promoted {
		return ""
	}
	return fmt.Sprintf("revision %s is not in production, which runs %s: deploy another, or send retry",
		source, promoted)
}
