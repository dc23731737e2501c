package snapshot

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// checkAbsentConfig finds a deploy that is only half there: the source has lost config that
// production has, and refers to optional config that does not exist. Its pods would start with neither.
func (w *World) checkAbsentConfig(promoted *revision.Stored) {
	if promoted == nil {
		return
	}
	lost := slices.ContainsFunc(promoted.View.Configs, func(c revision.Config) bool { return !hasConfig(w.source.Configs, c.ConfigName) })
	for _, ref := range w.source.Absent {
		alwaysAbsent := slices.Contains(promoted.View.Reads, ref) && !hasConfig(promoted.View.Configs, ref.ConfigName)
		if !lost || alwaysAbsent {
			continue
		}
		if w.Observation.Source.Incomplete = true; ref.Versioned {
			w.report(problem.NoRun("ConfigNotFound", "%s %s/%s not found, and its name says that it belongs to this version of %s: create it, or deploy again",
				ref.Kind, w.canary.Namespace, ref.Name, w.Observation.Candidate.Name))
		}
	}
}

// replacedConfig returns config of the promoted revision that is gone, and that the target no longer reads.
func (w *World) replacedConfig(promoted *revision.Stored, refreshed revision.Source) *workload.ConfigRef {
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
