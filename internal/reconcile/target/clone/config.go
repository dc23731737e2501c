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

func (w *workloads) cachedCopy(config revision.Config) *kube.Cached[revision.Content] {
	return kube.Get(w.Reader, revision.ConfigTypes[config.Kind], w.Canary.Namespace, config.Copy)
}

func (w *workloads) configCopy(config revision.Config) *kube.Object {
	return w.cachedCopy(config).Meta()
}

// keysOf returns the keys of a Secret's copy, or nil if that is gone.
func (w *workloads) keysOf(config revision.Config) revision.Keys {
	if copied := w.cachedCopy(config); copied != nil {
		return copied.View.Keys
	}
	return nil
}

func (w *workloads) originalConfig(config revision.Config) *kube.Cached[revision.Content] {
	return kube.Get(w.Reader, revision.ConfigTypes[config.Kind], w.Canary.Namespace, config.Name)
}

func (w *workloads) canCopy(config revision.Config) bool {
	original := w.originalConfig(config)
	return original != nil && original.View.Hash == config.Hash
}

// lostCopies returns the config of a revision whose copies do not exist.
func (w *workloads) lostCopies(r *revision.Stored) []revision.Config {
	exists := func(config revision.Config) bool { return !w.TrackConfig || w.configCopy(config) != nil }
	return slices.DeleteFunc(slices.Clone(r.View.Configs), exists)
}

// nameTaken reports whether something other than its copy has the name of a config's copy. A policy
// may alter a copy as it is made. One that production already reads is accepted as it is.
func (w *workloads) nameTaken(config revision.Config) bool {
	live, promoted := w.cachedCopy(config), w.revisions.Find(w.Canary.Status.PromotedRevision)
	if live == nil {
		return false
	}
	serving := promoted != nil && slices.Contains(promoted.View.Configs, config)
	return !kube.Owns(w.Canary, live.Meta()) || live.View.Hash != config.Hash && !live.View.Sealed && !serving
}

// checkCopyNames keeps the primary from being given, as a copy, data that was never analysed.
// It reports whether every name is free.
func (w *workloads) checkCopyNames() bool {
	free := true
	for _, config := range w.source.Configs {
		if w.nameTaken(config) {
			w.Report(problem.NoRun("NameTaken", "%s %s/%s exists and is not this Canary's copy of %s: delete it",
				config.Kind, w.Canary.Namespace, config.Copy, config.Name))
			free = false
		}
	}
	return free
}

// requestRevision describes a derivation as a revision for the primary. If it is not stored yet, StoreRevision will
// store it.
func (w *workloads) requestRevision(d *revision.Derivation) *rollout.DirectRevision {
	wanted, stored := &rollout.DirectRevision{Images: d.From.View.Primary.Images}, w.revisions.Derived(d)
	for _, config := range d.Configs {
		name := string(config.Kind) + " " + config.Copy
		switch {
		case !w.TrackConfig:
		case w.configCopy(config) == nil && config.Hash != "" && !w.canCopy(config):
			wanted.Obstacle = name + " is gone, and its original has changed: release a new revision"
		case !config.IsFlaggers() && w.nameTaken(config):
			wanted.Obstacle = name + " exists and is not this Canary's copy: delete it"
		}
	}
	switch {
	case wanted.Obstacle != "":
	case stored != nil && len(w.lostCopies(stored)) == 0:
		wanted.Revision = stored.View.ID
	case w.derived == nil:
		w.derived = d
	}
	return wanted
}

// renderCopies makes again any config copy that a revision in use has lost.
func (w *workloads) renderCopies(status v1beta1.CanaryStatus) (changes []kube.Change) {
	for _, id := range slices.Compact([]string{status.PromotedRevision, status.TakenRevision, status.Revision}) {
		stored := w.revisions.Find(id)
		if stored == nil {
			continue
		}
		for _, config := range w.lostCopies(stored) {
			made := func(c kube.Change) bool { return c.Name == config.Copy }
			if !slices.ContainsFunc(changes, made) && w.canCopy(config) {
				changes = append(changes, w.Revisions.Copy(w.Canary, config, nil))
			}
		}
	}
	return changes
}

// canStartPods reports whether the primary may be given a revision. It could start no pod without the
// revision's copies, and might stop those that it has.
func (w *workloads) canStartPods(r *revision.Stored) bool {
	return w.primary == nil || w.Observation.Stable.Revision == r.View.ID || len(w.lostCopies(r)) == 0
}

// checkAbsentConfig finds a deploy that is only partly applied: the source has lost config that
// production has, and refers to optional config that does not exist. Its pods would start with neither.
func (w *workloads) checkAbsentConfig(promoted *revision.Stored) {
	if promoted == nil {
		return
	}
	lost := slices.ContainsFunc(promoted.View.Configs,
		func(c revision.Config) bool { return !hasConfig(w.source.Configs, c.ConfigName) })
	for _, ref := range w.source.Absent {
		alwaysAbsent := slices.Contains(promoted.View.Reads, ref) && !hasConfig(promoted.View.Configs, ref.ConfigName)
		if !lost || alwaysAbsent {
			continue
		}
		if w.Observation.Source.Incomplete = true; ref.Versioned {
			w.Report(problem.NoRun("ConfigNotFound", "%s %s/%s not found, and its name says that it belongs to this "+
				"version of %s: create it, or deploy again",
				ref.Kind, w.Canary.Namespace, ref.Name, w.Observation.Candidate.Name))
		}
	}
}

// replacedConfig returns config of the promoted revision that is gone, and that the target no longer reads.
func (w *workloads) replacedConfig(promoted *revision.Stored, refreshed revision.Source) *workload.ConfigRef {
	for _, ref := range refreshed.Absent {
		if hasConfig(promoted.View.Configs, ref.ConfigName) && !w.targetReads(ref.ConfigName) {
			return &ref
		}
	}
	return nil
}

func hasConfig(configs []revision.Config, name workload.ConfigName) bool {
	return slices.ContainsFunc(configs, func(c revision.Config) bool { return c.ConfigName == name })
}
