package snapshot

import (
	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/pdb"
)

// readBudgets works out the primary's PodDisruptionBudget. No release waits for that.
func (w *World) readBudgets() {
	if w.SkipBudgets || w.primary == nil || w.identity.Key == "" {
		return
	}
	switch ready, err := kube.Ready(w.reader, pdb.Budgets); {
	case err != nil:
		w.report(problem.Notice(pdb.Reason, "the primary gets no copy of a PodDisruptionBudget: %v, or pass -skip-disruption-budgets", err))
	case ready:
		changes, problems := pdb.App{Canary: w.canary, Identity: w.identity, Target: w.target, Primary: w.primary, Inherit: w.Inherit}.Plan(w.reader)
		w.budgets = changes
		w.report(problems...)
	default: // what was said stands, or each restart would write it twice
		for _, p := range w.canary.Status.Problems {
			if p.Reason == pdb.Reason {
				w.report(p)
			}
		}
	}
}

// readWindows gives windows that cannot be read as ones that never open, for a run that is already waiting.
func (w *World) readWindows() {
	if w.canary.Spec.ReleaseWindows == nil {
		return
	}
	calendar, err := window.Parse(*w.canary.Spec.ReleaseWindows)
	if w.Observation.Start.Windows = &calendar; err != nil {
		w.report(problem.NoNewRun("InvalidWindow", "%v", err))
	}
}
