package clone

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// readRevisions finds the stored revisions, and which of them the target now is.
func (w *workloads) readRevisions(memory *state, now time.Time) {
	c, status := w.Canary, w.Canary.Status
	for _, r := range kube.List(w.Reader, revision.Revisions, kube.KeyOf(c)) {
		if kube.Owns(c, r.Meta()) && w.CheckReadable(revision.Revisions.Resource, r.Meta()) {
			w.revisions = append(w.revisions, r)
		}
	}
	w.readSuccessors(memory, now)
	w.readSecrets(memory)
	if w.primary != nil && (status.PromotedRevision == "" || w.Observation.Stable.Revision == "") {
		w.Observation.Stable.Revision = ""
		if running := w.revisions.RunBy(w.primary); running != nil {
			w.Observation.Stable.Revision = running.View.ID
		}
	}
	if w.target == nil {
		w.Observation.Source.Unstorable = true
		return
	}
	w.readAlteredTarget()
	w.readSource(memory, now)
	for _, name := range w.source.Missing {
		w.Report(problem.NoRun("ConfigNotFound",
			"%s %s/%s not found, and %s needs it: create it, or mark the reference optional",
			name.Kind, c.Namespace, name.Name, w.Observation.Candidate.Name))
	}
	w.Observation.Source.Unstorable = !w.checkCopyNames() || len(w.source.Missing) > 0
	if fingerprint := w.source.Fingerprint(); fingerprint != memory.source {
		memory.source = fingerprint
		memory.changes.note(now)
	}
	source := &w.Observation.Source
	source.Images, source.Configs, source.ChangedAt = w.source.Template.Images, w.source.Checksums,
		memory.changes.settlesFrom()
	source.CopyTags = w.source.CopyTags()
	source.EditedAt = w.target.View.EditedAt
	promoted := cmp.Or(status.PromotedRevision, w.Observation.Stable.Revision)
	if match := w.releasableRevisions(promoted).Match(w.source, status.TakenRevision, promoted); match != nil &&
		len(w.source.Missing) == 0 {
		if id := match.View.ID; id == promoted || id == status.TakenRevision || len(w.lostCopies(match)) == 0 {
			source.Revision = id
		} else { // no run starts until it has them again
			w.derived = revision.DerivationOf(match)
		}
	}
	w.checkAbsentConfig(w.revisions.Find(promoted))
	source.Restored = source.Revision == promoted || w.wasRestored(promoted)
	source.NewTemplate, source.NewConfig = true, len(w.source.Configs) > 0
	if last := w.revisions.Find(status.TakenRevision); last != nil {
		source.NewTemplate, source.NewConfig = !last.View.HasTemplate(w.source), !last.View.HasConfig(w.source)
	}
	w.checkPromoted()
}

// releasableRevisions leaves out the earlier revisions that read a copy of Flagger's which no longer holds their
// config.
func (w *workloads) releasableRevisions(promoted string) revision.Set {
	overwritten := func(config revision.Config) bool {
		if !config.IsFlaggers() || !w.TrackConfig {
			return false
		}
		copied := w.cachedCopy(config)
		return copied != nil && copied.View.Hash != config.Hash
	}
	return slices.DeleteFunc(slices.Clone(w.revisions), func(r *revision.Stored) bool {
		return r.View.ID != promoted && slices.ContainsFunc(r.View.Configs, overwritten)
	})
}

// checkPromoted reports the loss of something that the primary needs and that cannot be made again.
func (w *workloads) checkPromoted() {
	c, id := w.Canary, w.Canary.Status.PromotedRevision
	promoted := w.revisions.Find(id)
	if promoted == nil {
		if id != "" && !w.NeedsRecovery() {
			w.Report(problem.Notice("RevisionLost", "the ControllerRevision of promoted revision %s is gone, "+
				"so the primary cannot be rebuilt from it: release a new revision", id))
		}
		return
	}
	for _, config := range w.lostCopies(promoted) {
		switch {
		case config.IsUnknown(): // its old data would not be recognised
			w.Report(problem.Notice("ConfigCopyLost", "Secret %s/%s is gone and nothing shows that %s has its data, "+
				"so new pods of the primary cannot start: restore that copy, release a new revision, "+
				"or use promote --config-only", c.Namespace, config.Copy, config.Name))
		case !w.canCopy(config):
			w.Report(problem.Notice("ConfigCopyLost", "%s %s/%s is gone and its original has changed, "+
				"so new pods of the primary cannot start: restore the old data in %s, or release a new revision",
				config.Kind, c.Namespace, config.Copy, config.Name))
		}
	}
}

// NeedsRecovery reports whether the primary runs a revision that is not stored.
func (w *workloads) NeedsRecovery() bool {
	c, id := w.Canary, w.Observation.Stable.Revision
	if w.primary == nil || w.target == nil || w.Halted() || c.Spec.Suspend && c.DeletionTimestamp == nil ||
		c.Status.Phase == v1beta1.PhaseTerminated {
		return false
	}
	if w.Observation.Recovery.Awaited != "" { // a restore skips a revision whose name is taken
		return false
	}
	// A primary that has only lost its annotation is set right from the promoted revision.
	return w.revisions.Find(id) == nil && (id != "" || c.Status.Revision == "")
}

// Recover stores the primary's revision again, from the primary itself.
func (w *workloads) Recover(ctx context.Context) ([]kube.Change, error) {
	return w.withOwners(w.Revisions.Recover(ctx, w.admission(w.source), w.primary))
}

// StoreRevision returns the changes that store the revision which is awaited: one that is derived from
// another, or else the source. It reads from the API server.
func (w *workloads) StoreRevision(ctx context.Context) ([]kube.Change, error) {
	if w.derived != nil {
		return w.withOwners(w.Revisions.Derive(ctx, w.Canary, w.revisions, w.derived, w.configCopy))
	}
	return w.withOwners(w.Revisions.Save(ctx, w.admission(w.source)))
}

func (w *workloads) admission(source revision.Source) revision.SaveRequest {
	a := revision.SaveRequest{
		Canary: w.Canary, Kind: w.kind, Identity: w.identity, Source: source, Stored: w.revisions, Secrets: w.secrets,
		Taken: w.takenRevision(), Copies: map[workload.ConfigName]*kube.Object{},
	}
	for _, config := range source.Configs {
		a.Copies[config.ConfigName] = w.configCopy(config)
	}
	return a
}

// withOwners sets the owners of the objects that changes make, so that no later write has to.
func (w *workloads) withOwners(changes []kube.Change, err error) ([]kube.Change, error) {
	return w.Owners().AddTo(changes), err
}

func (w *workloads) AdoptedCopies() (copies []kube.OwnedObject) {
	for _, r := range w.revisions {
		for _, config := range r.View.Configs {
			if !w.TrackConfig || !config.IsFlaggers() {
				continue
			}
			if live := w.configCopy(config); live != nil {
				copies = append(copies,
					kube.OwnedObject{Resource: revision.ConfigTypes[config.Kind].Resource, Object: live})
			}
		}
	}
	return copies
}

// longestDeploy is how long changes that follow each other closely are taken for parts of one deploy.
const longestDeploy = 10 * time.Second

// changeTimes follows the changes to a source, since a run waits for a moment after the last of them.
type changeTimes struct{ first, last time.Time }

func (c *changeTimes) note(now time.Time) {
	if now.Sub(c.last) > longestDeploy/4 {
		c.first = now
	}
	c.last = now
}

// settlesFrom is the time of the last change. Config that never stops changing does not put that off for ever.
func (c *changeTimes) settlesFrom() time.Time {
	if limit := c.first.Add(longestDeploy); c.last.After(limit) {
		return limit
	}
	return c.last
}
