package clone

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// needsCopy reports whether a target that is handed back must read the promoted revision's copy of some
// config, since the original has moved on. A copy never changes again, and an old credential stops
// working, so a Secret is read in the original unless there is something against that.
func (a *app) needsCopy(config revision.Config) bool {
	if !a.TrackConfig || a.canCopy(config) || a.configCopy(config) == nil {
		return false
	}
	original := a.originalConfig(config)
	if config.Kind != workload.Secret || original == nil {
		return true
	}
	return a.secretLostKey(config, original.View.Hash) || a.secretWasRejected(config, original.View.Hash)
}

// secretLostKey reports whether a Secret lacks a key that production's copy has. It uses a copy of the present data,
// since the keys of an original are not cached.
func (a *app) secretLostKey(promoted revision.Config, present string) bool {
	for _, r := range a.revisions {
		for _, config := range r.View.Configs {
			if config.ConfigName != promoted.ConfigName || config.Hash != present {
				continue
			}
			keys := a.keysOf(config)
			for key := range a.keysOf(promoted) {
				if keys != nil && keys[key] == "" {
					return true
				}
			}
		}
	}
	return false
}

// secretWasRejected reports whether a Secret's present data, or a difference that it still has, was turned down.
func (a *app) secretWasRejected(promoted revision.Config, present string) bool {
	status := a.Canary.Status
	configIn := func(id string) (config revision.Config) {
		if r := a.revisions.Find(id); r != nil {
			config, _ = secretOf(r, promoted.Name)
		}
		return config
	}
	withdrawn := false
	for _, run := range status.History {
		failed := run.Outcome == v1beta1.OutcomeRolledBack || run.Outcome == v1beta1.OutcomePromotionFailed
		// Data that is no longer kept may be the present data.
		tried := configIn(run.Revision)
		if failed && (tried.Hash == present || tried.IsUnknown() && !a.hasServed(tried)) {
			return true
		}
		withdrawn = run.Outcome == v1beta1.OutcomeWithdrawn
	}
	taken := configIn(status.TakenRevision).Hash
	judged := status.Run == nil && !withdrawn && taken != "" && taken != promoted.Hash
	return judged || status.Rotation != nil && status.Rotation.Failed != ""
}

// hasServed reports whether production is known to have read a copy, so that a failed run had nothing new in it.
func (a *app) hasServed(config revision.Config) bool {
	reading := a.revisions.Reading(workload.ConfigName{Kind: config.Kind, Name: config.Copy})
	first := func(r *revision.Stored) bool { return r.View.Number == 1 }
	promoted := func(run v1beta1.RunRecord) bool {
		passed := run.Outcome == v1beta1.OutcomePromoted || run.Outcome == v1beta1.OutcomeSkippedAnalysis
		return passed && reading.Find(run.Revision) != nil
	}
	return slices.ContainsFunc(reading, first) || slices.ContainsFunc(a.Canary.Status.History, promoted)
}

// keptCopies names the copies that the target of a deleted Canary has been made to read.
func (a *app) keptCopies() (names []string) {
	promoted := a.revisions.Find(a.Canary.Status.PromotedRevision)
	if a.Canary.DeletionTimestamp == nil || promoted == nil {
		return nil
	}
	for _, config := range promoted.View.Configs {
		if a.targetReads(workload.ConfigName{Kind: config.Kind, Name: config.Copy}) {
			names = append(names, string(config.Kind)+" "+config.Copy+" in place of "+config.Name)
		}
	}
	return names
}
