package rollout

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// A member and its CanaryGroup each write only their own status, and read the other's. This file keeps the member's
// report, group_hold.go waits for the group, and group_instruction.go carries out what the group asks.

// Group is what a Canary sees of its CanaryGroup.
type Group struct {
	// Object is nil for a Canary that no group names.
	Object *v1alpha1.CanaryGroup
	// Unknown is true while groups cannot be read. No run starts, and one that is in a group stays where it is.
	Unknown bool
	// Member is its part in the group's release. It is zero until the group has seen this Canary.
	Member v1alpha1.Member
	// Version is the target's value of the group's versionLabel.
	Version string
}

// release returns the group's, or a zero one.
func (g Group) release() v1alpha1.Release {
	if g.Object == nil || g.Object.Status.Release == nil {
		return v1alpha1.Release{}
	}
	return *g.Object.Status.Release
}

// syncMembership joins or leaves a group. A run that is under way does so with it.
func (d *decision) syncMembership() {
	status, group, run := d.status, d.obs.Group.Object, d.status.Run
	switch {
	case d.obs.Group.Unknown:
	case group == nil:
		if status.Group = nil; run != nil {
			run.Group = nil
		}
	case status.Group == nil || status.Group.UID != group.UID:
		status.Group = &v1beta1.Membership{Name: group.Name, UID: group.UID}
		if run != nil {
			run.Group = d.groupOfRun(d.obs.Config.SecretsOnly)
		}
	case run != nil && run.Group != nil:
		run.Group.Alone = d.instruction().Action == v1alpha1.ActionAlone
	}
}

// groupOfRun returns run.group for a run that begins or joins. A credential and a rollback wait for no other service.
func (s state) groupOfRun(secretsOnly bool) *v1beta1.RunInGroup {
	if s.status.Group == nil || secretsOnly || s.status.Run.Steering.Override != "" {
		return nil
	}
	return &v1beta1.RunInGroup{}
}

// releasedWithOthers is true of a run whose alerts and slot are its group's.
func releasedWithOthers(run *v1beta1.Run) bool {
	return run != nil && run.Group != nil && !run.Group.Alone
}

// instruction returns the group's for the run under way, or a zero one.
func (s state) instruction() v1alpha1.Instruction {
	if i, run := s.obs.Group.Member.Instruction, s.status.Run; run != nil && run.Group != nil && i.Run == run.ID {
		return i
	}
	return v1alpha1.Instruction{}
}

// reportToGroup completes status.group. A halted Canary's target is not read, so its last report stands.
func (d *decision) reportToGroup() {
	status, source := d.status, d.obs.Source.Revision
	if status.Group == nil || d.deleted() || status.PromotedRevision == "" {
		return
	}
	status.Group.RollingBack = !d.awaitRolledBack()
	if d.obs.Group.Unknown || d.halted() || d.obs.Source.Unobserved {
		return
	}
	// The observation knows nothing of a run that this decision has withdrawn.
	if d.obs.Config.Change.ofSecrets() && source != status.PromotedRevision && d.out.ended == nil {
		source = status.TakenRevision
	}
	switch status.Group.Version = d.obs.Group.Version; {
	case source == status.PromotedRevision, d.obs.Config.SecretsOnly && source == d.canary.Status.TakenRevision &&
		(status.Run == nil || status.Run.Group == nil):
		status.Group.Target = v1beta1.TargetPromoted
	case source == status.TakenRevision:
		status.Group.Target = v1beta1.TargetTaken
	default:
		status.Group.Target = v1beta1.TargetChanged
	}
}

// awaitRolledBack waits until a revision that has failed serves no more, since what it depends on is undone next.
// It gives up at the progress deadline.
func (d *decision) awaitRolledBack() bool {
	last := d.lastRun()
	if last.Group == "" || WasPromoted(last) || Admitted(d.status.Run) || direct(d.status.Run) {
		return true
	}
	return d.status.Drain == nil && (last.Outcome != v1beta1.OutcomePromotionFailed || d.stableRunsPromoted()) ||
		d.out.waitUntil(last.EndedAt.Add(d.canary.Drain()+d.canary.ProgressDeadline()))
}

// groupAlertsInstead is true if what happens to the Canary now is part of a release that its group reports on.
func (e *effects) groupAlertsInstead() bool {
	run, group := cmp.Or(e.state.status.Run, e.endedRun), e.state.obs.Group
	if run != nil && !direct(run) {
		return releasedWithOthers(run)
	}
	// This goes by the run, since a controller that has just started may end it before it can read groups.
	membership := e.state.status.Group
	undoing := run != nil && membership != nil && run.Steering.OverriddenBy == sentByGroup(membership.Name)
	return undoing || e.state.status.Watch.Failed() && group.Member.InProduction && !group.release().Alone
}

// passToGroup leaves an alert to the group, which sends a warning once for all the members that have it.
func (e *effects) passToGroup(severity v1beta1.AlertSeverity, message string, facts []v1beta1.Fact) {
	if run := e.state.status.Run; releasedWithOthers(run) && severity != v1beta1.SeverityInfo {
		run.Group.Warning = &v1beta1.Fact{Name: message}
		if len(facts) > 0 {
			run.Group.Warning.Value = facts[0].Value
			Truncate(&run.Group.Warning.Value, textLimit)
		}
	}
}

// takeGroupAlerts moves to the outbox those of the group's alerts that this member is to deliver.
func (d *decision) takeGroupAlerts() {
	group, membership := d.obs.Group.Object, d.status.Group
	if group == nil {
		return
	}
	for _, alert := range group.Status.Alerts {
		i := slices.IndexFunc(alert.Senders, func(s v1alpha1.Sender) bool { return s.Name == d.canary.Name })
		if i < 0 || alert.ID <= membership.LastAlert {
			continue
		}
		membership.LastAlert = alert.ID
		d.out.announce(Alerts, v1beta1.Announcement{
			Group: group.Name, Severity: alert.Severity, Message: alert.Message, Facts: slices.Clone(alert.Facts),
			SentTo: slices.Clone(alert.Senders[i].Skip),
		})
	}
}

// ReceiverKeys returns a short hash of each receiver that a Canary has for alerts of a severity.
func ReceiverKeys(c *v1beta1.Canary, opts Options, severity v1beta1.AlertSeverity) (keys []string) {
	for _, r := range receiversOf(c.Planned(), opts, v1beta1.Announcement{Severity: severity}) {
		keys = append(keys, r.key())
	}
	return keys
}
