package clone

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// readRevisions finds the stored revisions, and which of them the target now is.
func (a *app) readRevisions(now time.Time) {
	c, status := a.Canary, a.Canary.Status
	for _, r := range list(a, revision.Revisions) {
		if kube.Owns(c, r.Meta()) && a.CheckReadable(revision.Revisions.Resource, r.Meta()) {
			a.revisions = append(a.revisions, r)
		}
	}
	a.readSuccessors(now)
	a.readSecrets()
	if a.primary != nil && (status.PromotedRevision == "" || a.Observation.Stable.Revision == "") {
		a.Observation.Stable.Revision = ""
		if running := a.revisions.RunBy(a.primary); running != nil {
			a.Observation.Stable.Revision = running.View.ID
		}
	}
	if a.target == nil {
		a.Observation.Source.Unstorable = true
		return
	}
	a.readAlteredTarget()
	a.readSource(now)
	for _, name := range a.source.Missing {
		a.Report(problem.NoRun("ConfigNotFound", "%s %s/%s not found, and %s needs it: create it, "+
			"or mark the reference optional", name.Kind, c.Namespace, name.Name, a.Observation.Candidate.Name))
	}
	source, taken := &a.Observation.Source, a.copyNameProblems()
	a.Report(taken...)
	source.Unstorable = len(taken)+len(a.source.Missing) > 0
	if fingerprint := a.source.Fingerprint(); fingerprint != a.memory.source {
		a.memory.source = fingerprint
		a.memory.changes.note(now)
	}
	source.Images, source.Configs, source.CopyTags = a.source.Template.Images, a.source.Checksums, a.source.CopyTags()
	source.ChangedAt, source.EditedAt = a.memory.changes.settlesFrom(), a.target.View.EditedAt
	promoted := cmp.Or(status.PromotedRevision, a.Observation.Stable.Revision)
	if match := a.releasableRevisions(promoted).Match(a.source, status.TakenRevision, promoted); match != nil &&
		len(a.source.Missing) == 0 {
		if id := match.View.ID; id == promoted || id == status.TakenRevision || len(a.lostCopies(match)) == 0 {
			source.Revision = id
		} else { // no run starts until it has them again
			a.derived = revision.DerivationOf(match)
		}
	}
	a.checkAbsentConfig(a.revisions.Find(promoted))
	a.readReturn(a.revisions.Find(promoted))
	source.Restored = source.Revision == promoted || a.wasRestored(promoted)
	source.NewTemplate, source.NewConfig = true, len(a.source.Configs) > 0
	if last := a.revisions.Find(status.TakenRevision); last != nil {
		source.NewTemplate, source.NewConfig = !last.View.HasTemplate(a.source), !last.View.HasConfig(a.source)
	}
	a.Report(a.promotedProblems()...)
}

// readReturn finds the stored revisions that the source goes back to. Secrets may have rotated since, so their id
// need not be the source's.
func (a *app) readReturn(promoted *revision.Stored) {
	source := &a.Observation.Source
	if promoted == nil || source.Revision == promoted.View.ID {
		return
	}
	for _, r := range a.revisions {
		if !r.View.SameButForData(a.source) ||
			len(revision.ChangedData(r.View.Configs, a.source.Configs, workload.ConfigMap)) > 0 {
			continue
		}
		unknown := func(name string) bool {
			now, _ := revision.ConfigNamed(a.source.Configs, workload.ConfigName{Kind: workload.Secret, Name: name})
			served, read := secretOf(promoted, name)
			return !read || served.Hash != now.Hash
		}
		source.Resembles = append(source.Resembles, r.View.ID)
		if !slices.ContainsFunc(revision.ChangedData(r.View.Configs, a.source.Configs, workload.Secret), unknown) {
			source.ReturnsTo = append(source.ReturnsTo, r.View.ID)
		}
	}
}

// podSource gives a Job the primary's template, which reads the revision's own copies of its config.
func (a *app) podSource() snapshot.PodSource {
	if a.target == nil || !a.kind.HasPods() {
		return snapshot.PodSource{}
	}
	store, revisions := a.Revisions, a.revisions
	return snapshot.PodSource{
		Labels: a.target.Labels, Containers: a.target.View.Template.Containers,
		Template: func(id string) func(context.Context) (map[string]any, error) {
			return func(ctx context.Context) (map[string]any, error) {
				stored := revisions.Find(id)
				if stored == nil {
					return nil, fmt.Errorf("revision %s is no longer stored", id)
				}
				data, err := store.Load(ctx, stored)
				return data.Primary, err
			}
		},
	}
}

// releasableRevisions leaves out the earlier revisions that read a copy of Flagger's which no longer holds their
// config.
func (a *app) releasableRevisions(promoted string) revision.Set {
	overwritten := func(config revision.Config) bool {
		if !config.IsFlaggers() || !a.TrackConfig {
			return false
		}
		copied := a.cachedCopy(config)
		return copied != nil && copied.View.Hash != config.Hash
	}
	return slices.DeleteFunc(slices.Clone(a.revisions), func(r *revision.Stored) bool {
		return r.View.ID != promoted && slices.ContainsFunc(r.View.Configs, overwritten)
	})
}

// promotedProblems name the loss of something that the primary needs and that cannot be made again.
func (a *app) promotedProblems() (problems []v1beta1.Problem) {
	namespace, id := a.Canary.Namespace, a.Canary.Status.PromotedRevision
	promoted := a.revisions.Find(id)
	if promoted == nil {
		if id != "" && a.Recovery() == nil {
			problems = append(problems,
				problem.Notice("RevisionLost", "the ControllerRevision of promoted revision %s "+
					"is gone, so the primary cannot be rebuilt from it: release a new revision", id))
		}
		return problems
	}
	for _, config := range a.lostCopies(promoted) {
		switch {
		case config.IsUnknown(): // its old data would not be recognised
			problems = append(problems, problem.Notice("ConfigCopyLost", "Secret %s/%s is gone and nothing shows that "+
				"%s has its data, so new pods of the primary cannot start: restore that copy, release a new revision, "+
				"or use promote --config-only", namespace, config.Copy, config.Name))
		case !a.canCopy(config):
			problems = append(problems, problem.Notice("ConfigCopyLost", "%s %s/%s is gone and its original has "+
				"changed, so new pods of the primary cannot start: restore the old data in %s, or release a new "+
				"revision", config.Kind, namespace, config.Copy, config.Name))
		}
	}
	return problems
}

// Recovery stores the primary's revision again, from the primary itself.
func (a *app) Recovery() snapshot.Planner {
	c, id := a.Canary, a.Observation.Stable.Revision
	switch {
	case a.primary == nil, a.target == nil, a.revisions.Find(id) != nil, a.Halted(),
		c.Spec.Suspend && c.DeletionTimestamp == nil, c.Status.Phase == v1beta1.PhaseTerminated,
		a.Observation.Recovery.Awaited != "", // a restore skips a revision whose name is taken
		id == "" && c.Status.Revision != "":  // with only its annotation lost, the promoted revision sets it right
		return nil
	}
	return func(ctx context.Context) ([]kube.Change, error) {
		return a.Revisions.Recover(ctx, a.saveRequest(), a.primary)
	}
}

// StoreRevision returns the changes that store the revision which is awaited: one that is derived from
// another, or else the source. It reads from the API server.
func (a *app) StoreRevision(ctx context.Context) ([]kube.Change, error) {
	if a.derived != nil {
		return a.Revisions.Derive(ctx, a.Canary, a.revisions, a.derived, a.configCopy)
	}
	return a.Revisions.Save(ctx, a.saveRequest())
}

func (a *app) saveRequest() revision.SaveRequest {
	copies := map[workload.ConfigName]*kube.Object{}
	for _, config := range a.source.Configs {
		copies[config.ConfigName] = a.configCopy(config)
	}
	return revision.SaveRequest{
		Canary: a.Canary, Kind: a.kind, Identity: a.identity, Source: a.source, Stored: a.revisions, Secrets: a.secrets,
		Taken: a.takenRevision(), Copies: copies,
	}
}

func (a *app) AdoptedCopies() (copies []kube.OwnedObject) {
	for _, r := range a.revisions {
		for _, config := range r.View.Configs {
			if !a.TrackConfig || !config.IsFlaggers() {
				continue
			}
			if live := a.configCopy(config); live != nil {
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
