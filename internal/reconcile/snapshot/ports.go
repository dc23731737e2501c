package snapshot

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ports says where the pods of each revision listen. The Canary names one set of target ports, which
// is for the target's template: a deploy that moves a port must not move it for the pods that serve.
type ports struct {
	wanted workload.TargetPorts
	// byRevision has an entry for each stored revision.
	byRevision map[string]service.Side
	// unstored is for a primary whose revision is not stored.
	unstored workload.TargetPorts
	// running is the revision that the primary is set to run, and rolledOut whether it has no pod of another.
	running   string
	rolledOut bool
	// target is for the pods that the target has.
	target service.Side
	// bridge, if set, is for a primary that has pods of two revisions and no canary to cover for it.
	bridge workload.TargetPorts
}

// readPorts comes after the revisions and what a command wants.
func (w *World) readPorts(set *service.Set) ports {
	status, source := w.canary.Status, w.Observation.Source.Revision
	p := ports{wanted: set.Wanted(), byRevision: map[string]service.Side{}}
	p.running, p.rolledOut = w.Observation.Stable.Revision, w.Observation.Stable.RolledOut
	p.target = service.Side{Ports: cmp.Or(w.target, w.primary).View.Template.Ports, TargetPorts: p.wanted}
	serving, frozen := set.LivePrimary(), w.targetPortsFrozen()
	if frozen {
		var declared []workload.Port // by the pods, which after a push are not the template's
		if status.Run != nil && status.Run.Revision == source && status.Run.Weight > 0 {
			declared = p.target.Ports
		}
		p.target.TargetPorts = set.LiveCanary().Follow(p.wanted, declared)
	}
	// Until the primary has had traffic, it follows the target in everything.
	cloning := status.Phase == v1beta1.PhaseInitializing && status.Drain == nil && !set.HandedOver()
	p.unstored = serving.Follow(p.wanted, cmp.Or(w.primary, w.target).View.Template.Ports)
	moved := serving.Differs(p.wanted)
	for _, r := range w.revisions {
		id, recorded := r.View.ID, r.View.TargetPorts
		onTrial := status.PromotedRevision != "" && id != status.PromotedRevision
		switch {
		case cloning, onTrial && id == source && !frozen:
			recorded = p.wanted
		case recorded != nil:
		case onTrial && id == status.TakenRevision && frozen:
			recorded = p.target.TargetPorts
		default:
			recorded = serving
		}
		declared := r.View.Primary.Ports
		p.byRevision[id] = service.Side{Ports: declared, TargetPorts: recorded.Follow(p.wanted, declared)}
		moved = moved || r.View.TargetPorts != nil
	}
	for _, r := range w.revisions {
		if moved && (!cloning || r.View.TargetPorts != nil) {
			w.records = append(w.records, revision.NoteTargetPorts(r, p.byRevision[r.View.ID].TargetPorts))
		}
	}
	if promoted, ok := p.byRevision[status.PromotedRevision]; ok && !frozen && w.Observation.Source.Restored {
		p.target.TargetPorts = promoted.TargetPorts
	}
	w.checkPorts(p)
	w.checkWantedPorts(p)
	p.bridge = w.bridge(p)
	return p
}

// targetPortsFrozen is true while requests reach the target's pods, and once a run has judged them.
func (w *World) targetPortsFrozen() bool {
	status := w.canary.Status
	if run := status.Run; run != nil && (run.Step.Name == v1beta1.StepStart || rollout.Promoting(run)) {
		return rollout.Promoting(run)
	}
	return status.Drain != nil && status.PromotedRevision != "" && !status.HandingBack
}

// failedPromotion returns the revision of the last run that reached the primary, if it failed there.
func failedPromotion(status v1beta1.CanaryStatus) string {
	for _, run := range slices.Backward(status.History) {
		switch run.Outcome {
		case v1beta1.OutcomeRolledBack, v1beta1.OutcomeWithdrawn:
		case v1beta1.OutcomePromotionFailed:
			return run.Revision
		default:
			return ""
		}
	}
	return ""
}

// checkPorts notes that the primary's next revision listens elsewhere, and reports what cannot follow.
func (w *World) checkPorts(p ports) {
	c, obs := w.canary, &w.Observation
	next := obs.Source.Revision
	if run := c.Status.Run; run != nil {
		next = run.Revision
	} else if wanted := obs.Orders.Wanted; wanted != nil {
		next = wanted.Revision
	}
	from, ok := p.byRevision[c.Status.PromotedRevision]
	to, known := p.byRevision[next]
	failed := failedPromotion(c.Status)
	if failed != "" && c.Status.Covering && from.TargetPorts.Differs(p.byRevision[failed].TargetPorts) {
		obs.Stable.PortsMove, obs.Stable.Recreates = true, true // it may be going back from there, whatever is next
	}
	switch {
	case c.DeletionTimestamp != nil: // a promotion that it has cut short may have left the primary pods of both
		other := c.Status.PreviousRevision
		if rollout.Promoting(c.Status.Run) {
			other = next
		}
		if c.Status.Covering && other != "" && from.TargetPorts.Differs(p.byRevision[other].TargetPorts) {
			obs.Stable.PortsMove, obs.Stable.Recreates = true, true
		}
	case !ok || !known:
	case from.TargetPorts.Differs(to.TargetPorts):
		obs.Stable.RecreatesLater = !obs.Stable.Recreates && !rollout.Promoting(c.Status.Run) && next != failed
		obs.Stable.PortsMove, obs.Stable.Recreates = true, true
		waived := c.Spec.SkipAnalysis || c.Status.Run != nil && c.Status.Run.Steering.Override != ""
		if _, shared := from.TargetPorts.Shared(from.Ports, to.TargetPorts, to.Ports); w.pooled() && !shared && !waived {
			w.report(problem.NoRun("PortMoved",
				"revision %s listens on another port or protocol than the primary, and provider replicas has one "+
					"Service for both: release it with spec.skipAnalysis, or, if only the number has moved, "+
					"give the port the same name in both templates", next))
		}
	case next == c.Status.PromotedRevision && from.TargetPorts.Differs(p.wanted):
		w.report(problem.Notice("PortPending", "%s keeps its target ports, since the new ones may be meant for a template that is yet to come: "+
			"they apply from the next release, which kubectl rollout restart on the target starts", obs.Stable.Name))
	}
}

// sides returns how a status has each side reached.
func (p ports) sides(status v1beta1.CanaryStatus, declared []workload.Port) (primary, target service.Side) {
	id := cmp.Or(status.PromotedRevision, status.Revision)
	_, known := p.byRevision[p.running]
	switch {
	case rollout.Promoting(status.Run):
		id = status.Run.Revision
	case !known:
	case status.Covering: // it keeps an aborted revision until its requests have drained
		id = p.running
	case p.rolledOut && !status.HandingBack: // or for as long as it cannot go back
		id = p.running
	}
	primary, stored := p.byRevision[id]
	if !stored {
		primary.TargetPorts = p.unstored
	}
	if p.bridge != nil {
		primary.TargetPorts = p.bridge
	}
	primary.Ports = declared
	return primary, p.target
}
