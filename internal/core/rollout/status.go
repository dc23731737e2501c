package rollout

import (
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// completeStatus fills in what follows from the rest of the status, and reports whether it needs storing.
func (d *decision) completeStatus() (changed bool) {
	status, stored, now := d.status, &d.canary.Status, d.second()
	status.ObservedGeneration, status.Resources = d.canary.Generation, d.obs.Resources
	status.Provider, status.ConfigUntracked = d.obs.Provider, d.obs.ConfigUntracked
	// takeOver needs a status that is still Flagger's as Flagger left it.
	ours := status.TakenRevision != "" || status.LastAppliedSpec == ""
	if ours {
		d.setFlaggerFields()
	}
	status.Conditions = d.conditions(d.blocker, d.out.opts.KStatus)
	if onlyAddsEvidence(stored, *status) {
		*status = *stored.DeepCopy()
		return false
	}
	if changed = !equality.Semantic.DeepEqual(status, stored); changed && ours {
		status.LastTransitionTime = &now
	}
	return changed
}

// setFlaggerFields fills in the fields that only other programs read. Flagger's two hashes stay
// until they change, so that going straight back to Flagger starts no run.
func (d *decision) setFlaggerFields() {
	s, stored := d.status, &d.canary.Status
	s.TrackedConfigs = concealSecrets(s.TrackedConfigs, d.obs.Source)
	if s.LastAppliedSpec == "" || s.Run != nil ||
		stored.TakenRevision != "" && stored.TakenRevision != s.TakenRevision {
		s.LastAppliedSpec = s.TakenRevision
	}
	if s.LastPromotedSpec == "" || stored.PromotedRevision != "" && stored.PromotedRevision != s.PromotedRevision {
		s.LastPromotedSpec = s.PromotedRevision
	}
	s.CanaryWeight = s.RoutedWeight
	if s.Run != nil && s.Run.Strategy != v1beta1.StrategyWeighted || len(s.RoutedMatch) > 0 && !s.Covering {
		s.CanaryWeight = 0
	}
}

// concealSecrets replaces each checksum against which a reader could test a guess at a Secret.
func concealSecrets(tracked map[string]string, source Source) map[string]string {
	const checksumLength = 16
	concealed := maps.Clone(tracked)
	for key, value := range tracked {
		if !strings.HasPrefix(key, "secret/") || len(value) != checksumLength {
			continue
		}
		if concealed[key] = "unknown"; value == source.Configs[key] && source.CopyTags[key] != "" {
			concealed[key] = source.CopyTags[key]
		}
	}
	return concealed
}

// Reassigned returns c's status under another claim, or under none. The deadlines start afresh,
// since nobody can say how long the Canary goes without an owner. The step and its timer are kept.
func Reassigned(c *v1beta1.Canary, claim *v1beta1.ShardClaim, now time.Time) v1beta1.CanaryStatus {
	s := newState(c, &Observation{}, now)
	status := s.status
	status.Shard = claim
	if run := status.Run; run != nil {
		run.WaitingSince, run.ErrorSince, run.GateSince, run.Steering.HeldSince = nil, nil, nil, nil
	}
	if status.Phase == "" { // Argo CD's health script fails on a status that has no phase or conditions
		status.Phase = v1beta1.PhaseInitializing
		status.Conditions = s.conditions("", false)
	}
	return *status
}
