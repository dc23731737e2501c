package clone

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func (a *app) cachedCopy(config revision.Config) *kube.Cached[revision.Content] {
	return kube.Get(a.Reader, revision.ConfigTypes[config.Kind], a.Canary.Namespace, config.Copy)
}

func (a *app) configCopy(config revision.Config) *kube.Object { return a.cachedCopy(config).Meta() }

// keysOf returns the keys of a Secret's copy, or nil if that is gone.
func (a *app) keysOf(config revision.Config) revision.Keys {
	if copied := a.cachedCopy(config); copied != nil {
		return copied.View.Keys
	}
	return nil
}

func (a *app) originalConfig(config revision.Config) *kube.Cached[revision.Content] {
	return kube.Get(a.Reader, revision.ConfigTypes[config.Kind], a.Canary.Namespace, config.Name)
}

func (a *app) canCopy(config revision.Config) bool {
	original := a.originalConfig(config)
	return original != nil && original.View.Hash == config.Hash
}

// lostCopies returns the config of a revision whose copies do not exist.
func (a *app) lostCopies(r *revision.Stored) []revision.Config {
	exists := func(config revision.Config) bool { return !a.TrackConfig || a.configCopy(config) != nil }
	return slices.DeleteFunc(slices.Clone(r.View.Configs), exists)
}

// nameTaken reports whether something other than its copy has the name of a config's copy. A policy
// may alter a copy as it is made. One that production already reads is accepted as it is.
func (a *app) nameTaken(config revision.Config) bool {
	live, promoted := a.cachedCopy(config), a.revisions.Find(a.Canary.Status.PromotedRevision)
	if live == nil {
		return false
	}
	serving := promoted != nil && slices.Contains(promoted.View.Configs, config)
	return !kube.Owns(a.Canary, live.Meta()) || live.View.Hash != config.Hash && !live.View.Sealed && !serving
}

// copyNameProblems keep the primary from being given, as a copy, data that was never analysed.
func (a *app) copyNameProblems() (problems []v1beta1.Problem) {
	for _, config := range a.source.Configs {
		if a.nameTaken(config) {
			problems = append(problems, problem.NoRun("NameTaken", "%s %s/%s exists and is not this Canary's copy "+
				"of %s: delete it", config.Kind, a.Canary.Namespace, config.Copy, config.Name))
		}
	}
	return problems
}

// requestRevision describes a derivation as a revision for the primary. If it is not stored yet, StoreRevision will
// store it.
func (a *app) requestRevision(d *revision.Derivation) *rollout.DirectRevision {
	wanted, stored := &rollout.DirectRevision{Images: d.From.View.Primary.Images}, a.revisions.Derived(d)
	for _, config := range d.Configs {
		name := string(config.Kind) + " " + config.Copy
		switch {
		case !a.TrackConfig:
		case a.configCopy(config) == nil && config.Hash != "" && !a.canCopy(config):
			wanted.Obstacle = name + " is gone, and its original has changed: release a new revision"
		case !config.IsFlaggers() && a.nameTaken(config):
			wanted.Obstacle = name + " exists and is not this Canary's copy: delete it"
		}
	}
	switch {
	case wanted.Obstacle != "":
	case stored != nil && len(a.lostCopies(stored)) == 0:
		wanted.Revision = stored.View.ID
	case a.derived == nil:
		a.derived = d
	}
	return wanted
}

// renderCopies makes again any config copy that a revision in use has lost.
func (a *app) renderCopies(status v1beta1.CanaryStatus) (changes []kube.Change) {
	for _, id := range slices.Compact([]string{status.PromotedRevision, status.TakenRevision, status.Revision}) {
		stored := a.revisions.Find(id)
		if stored == nil {
			continue
		}
		for _, config := range a.lostCopies(stored) {
			made := func(c kube.Change) bool { return c.Name == config.Copy }
			if !slices.ContainsFunc(changes, made) && a.canCopy(config) {
				changes = append(changes, a.Revisions.Copy(a.Canary, config, nil))
			}
		}
	}
	return changes
}

// canStartPods reports whether the primary may be given a revision. It could start no pod without the
// revision's copies, and might stop those that it has.
func (a *app) canStartPods(r *revision.Stored) bool {
	return a.primary == nil || a.Observation.Stable.Revision == r.View.ID || len(a.lostCopies(r)) == 0
}

// checkAbsentConfig finds a deploy that is only partly applied: the source has lost config that
// production has, and refers to optional config that does not exist. Its pods would start with neither.
func (a *app) checkAbsentConfig(promoted *revision.Stored) {
	if promoted == nil {
		return
	}
	lost := slices.ContainsFunc(promoted.View.Configs,
		func(c revision.Config) bool { return !hasConfig(a.source.Configs, c.ConfigName) })
	for _, ref := range a.source.Absent {
		alwaysAbsent := slices.Contains(promoted.View.Reads, ref) && !hasConfig(promoted.View.Configs, ref.ConfigName)
		if !lost || alwaysAbsent {
			continue
		}
		if a.Observation.Source.Incomplete = true; ref.Versioned {
			a.Report(problem.NoRun("ConfigNotFound", "%s %s/%s not found, and its name says that it belongs to this "+
				"version of %s: create it, or deploy again",
				ref.Kind, a.Canary.Namespace, ref.Name, a.Observation.Candidate.Name))
		}
	}
}

// replacedConfig returns config of the promoted revision that is gone, and that the target no longer reads.
func (a *app) replacedConfig(promoted *revision.Stored, refreshed revision.Source) *workload.ConfigRef {
	for _, ref := range refreshed.Absent {
		if hasConfig(promoted.View.Configs, ref.ConfigName) && !a.targetReads(ref.ConfigName) {
			return &ref
		}
	}
	return nil
}

func hasConfig(configs []revision.Config, name workload.ConfigName) bool {
	return slices.ContainsFunc(configs, func(c revision.Config) bool { return c.ConfigName == name })
}
