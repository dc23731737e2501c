package clone

import (
	"cmp"
	"fmt"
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
	// transition, if set, is for a primary that has pods of two revisions and no canary to cover for it.
	transition workload.TargetPorts
}

// readPorts comes after the revisions and what a command wants.
func (a *app) readPorts(set *service.Set) ports {
	status, source := a.Canary.Status, a.Observation.Source.Revision
	p := ports{wanted: set.Wanted(), byRevision: map[string]service.Side{}}
	p.running, p.rolledOut = a.Observation.Stable.Revision, a.Observation.Stable.RolledOut
	p.target = service.Side{Ports: cmp.Or(a.target, a.primary).View.Template.Ports, TargetPorts: p.wanted}
	serving, frozen := set.LivePrimary(), a.targetPortsFrozen()
	if frozen {
		var declared []workload.Port // by the pods, which after a push are not the template's
		if status.Run != nil && status.Run.Revision == source && status.Run.Weight > 0 {
			declared = p.target.Ports
		}
		p.target.TargetPorts = set.LiveCanary().Follow(p.wanted, declared)
	}
	// Until the primary has had traffic, it follows the target in everything.
	cloning := status.Phase == v1beta1.PhaseInitializing && status.Drain == nil && !set.HandedOver() &&
		!set.FollowersMoved()
	p.unstored = serving.Follow(p.wanted, cmp.Or(a.primary, a.target).View.Template.Ports)
	moved := serving.Differs(p.wanted)
	for _, r := range a.revisions {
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
	for _, r := range a.revisions {
		if ports := p.byRevision[r.View.ID].TargetPorts; moved && (!cloning || r.View.TargetPorts != nil) {
			a.revisionNotes = append(a.revisionNotes, revision.RecordTargetPorts(r, ports))
		}
	}
	if promoted, ok := p.byRevision[status.PromotedRevision]; ok && !frozen && a.Observation.Source.Restored {
		p.target.TargetPorts = promoted.TargetPorts
	}
	a.checkPorts(p)
	a.checkWantedPorts(p)
	p.transition = a.transitionPorts(p)
	return p
}

// targetPortsFrozen is true while requests reach the target's pods, and once a run has judged them.
func (a *app) targetPortsFrozen() bool {
	status := a.Canary.Status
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
func (a *app) checkPorts(p ports) {
	c, obs := a.Canary, &a.Observation
	next := obs.Source.Revision
	if run := c.Status.Run; run != nil {
		next = run.Revision
	} else if wanted := obs.Commands.Direct; wanted != nil {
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
		a.Report(a.placement.portProblems(c, next, from, to)...)
	case next == c.Status.PromotedRevision && from.TargetPorts.Differs(p.wanted):
		a.Report(problem.Notice("PortPending", "%s keeps its target ports, port names and protocols, since the new "+
			"ones may be meant for a template that is yet to come: they apply from the next release, which kubectl "+
			"rollout restart on the target starts", obs.Stable.Name))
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
	case status.Covering, // it keeps an aborted revision until its requests have drained
		p.rolledOut && !status.HandingBack: // or for as long as it cannot go back
		id = p.running
	}
	primary, stored := p.byRevision[id]
	if !stored {
		primary.TargetPorts = p.unstored
	}
	if p.transition != nil {
		primary.TargetPorts = p.transition
	}
	primary.Ports = declared
	return primary, p.target
}

// sharedPorts returns target ports that reach the pods of both the promoted revision and another, if there are any.
func (a *app) sharedPorts(p ports, id string) (workload.TargetPorts, bool) {
	from, to := p.byRevision[a.Canary.Status.PromotedRevision], p.byRevision[id]
	return from.TargetPorts.Shared(from.Ports, to.TargetPorts, to.Ports)
}

// checkWantedPorts refuses an undo in which the primary's Service could reach only the old pods or the new.
func (a *app) checkWantedPorts(p ports) {
	commands := a.Observation.Commands
	command := a.RequestedCommand()
	if commands.Direct == nil || command.Verb != v1beta1.VerbUndo {
		return
	}
	from, to := p.byRevision[a.Canary.Status.PromotedRevision], p.byRevision[command.To]
	alike := a.placement.apexServes(a.ProviderName()) || from.TargetPorts.SpeaksLike(to.TargetPorts)
	if _, shared := a.sharedPorts(p, command.To); !shared || !alike {
		commands.Direct.Obstacle = fmt.Sprintf("revision %s listens on another port with another name, or has another "+
			"protocol or port name, so requests would fail: deploy its manifests again and use promote --full, for "+
			"which the canary covers", command.To)
	}
}

// transitionPorts returns the shared ports while the primary is between two revisions, in an undo or on its way back
// from one.
func (a *app) transitionPorts(p ports) workload.TargetPorts {
	s, stable, commands := &a.Canary.Status, a.Observation.Stable, a.Observation.Commands
	var other, goal string
	switch n := len(s.History); {
	case commands.Direct != nil && commands.Direct.Revision != "":
		other, goal = commands.Direct.Revision, commands.Direct.Revision
	case s.Run != nil && s.Run.Steering.Override == v1beta1.VerbUndo:
		other = s.Run.Revision // with no goal, since an abort can turn the primary round until the run ends
	case rollout.Started(s.Run) && rollout.Promoting(s.Run): // a canary covers for it
		return nil
	case s.Surging && n > 0 && s.History[n-1].Outcome == v1beta1.OutcomePromotionFailed:
		other, goal = s.History[n-1].Revision, s.PromotedRevision
	case s.Phase == v1beta1.PhaseTerminating && n > 0 && s.History[n-1].Command == v1beta1.VerbUndo: // it was cut short
		other, goal = s.PreviousRevision, s.PromotedRevision
	default:
		return nil
	}
	if shared, ok := a.sharedPorts(p, other); ok && (goal == "" || stable.Revision != goal || !stable.RolledOut) {
		return shared
	}
	return nil
}
