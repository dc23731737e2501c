package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
)

// rolledBackAnnotation is on a Canary whose run was rolled back while no status could be stored. It names the run
// and gives the reason, so that a controller which finds the stored status ends the run, and does not resume it.
const rolledBackAnnotation = kube.Prefix + "rolled-back"

// RenderTakeBack wants the candidate to get no traffic, and wants nothing else. It goes by the stored status and
// the live objects, as for a Canary that is halted.
func (w *World) RenderTakeBack() []kube.Change {
	status := w.canary.Status
	status.Run, status.RoutedWeight, status.Mirroring, status.Covering = nil, 0, false, false
	if w.Observation.InPlace != nil {
		return w.renderPods(rollout.Decision{Status: status, Intent: rollout.Intent{Frozen: true, Retreat: true}})
	}
	return slices.Concat(w.renderRetreats(), w.renderKnativeRetreat(), w.renderPoolRetreat(status))
}

// runPrefix has the time, since run ids begin anew when a Canary is restored with no status.
func (w *World) runPrefix() string {
	run := w.canary.Status.Run
	return fmt.Sprintf("run %d of %d: ", run.ID, run.StartedAt.Unix())
}

// UnstoredRollback returns the reason that RenderUnstoredRollback left for the stored run, if any.
func (w *World) UnstoredRollback() string {
	if w.canary.Status.Run == nil {
		return ""
	}
	if reason, ok := strings.CutPrefix(w.meta.Annotations[rolledBackAnnotation], w.runPrefix()); ok {
		return reason
	}
	return ""
}

// RenderUnstoredRollback wants the Canary to say that its stored run was rolled back.
func (w *World) RenderUnstoredRollback(reason string) []kube.Change {
	if w.canary.Status.Run == nil || w.UnstoredRollback() != "" {
		return nil
	}
	return w.annotateRolledBack(w.runPrefix() + reason)
}

// ClearUnstoredRollback wants that gone, once the stored status has ended the run.
func (w *World) ClearUnstoredRollback() []kube.Change {
	if _, marked := w.meta.Annotations[rolledBackAnnotation]; !marked || w.UnstoredRollback() != "" {
		return nil
	}
	return w.annotateRolledBack(nil)
}

func (w *World) annotateRolledBack(value any) []kube.Change {
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{rolledBackAnnotation: value}}}
	return []kube.Change{kube.Patch(Canaries.Resource, w.meta, patch)}
}
