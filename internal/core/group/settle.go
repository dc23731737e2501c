package group

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// versionPatience is how long a sync may take before a person is told that a member lacks its version.
const versionPatience = 10 * time.Minute

// noteChange makes the release wait for the rest of a deploy, and then ask again for all that holds a start.
func (d *decision) noteChange() {
	release := d.status.Release
	release.ChangedAt, release.Admitted, release.Approved = &metav1.MicroTime{Time: d.now}, false, nil
}

// addChanges takes into the release every member that has changed. A revision is empty while it has no run, and
// after a revert.
func (d *decision) addChanges() {
	for _, m := range d.members {
		if m.canary == nil || !m.unfinished() && !m.changed() {
			continue
		}
		was, known := m.Revision, m.unfinished()
		rotated := m.run() != nil && m.hasRevision(m.run())
		switch run := m.run(); {
		case m.unavailable != "" && run == nil: // its last report stands
		case run != nil && m.target() != v1beta1.TargetChanged:
			m.Revision, m.Images = run.Revision, run.Images
		case m.rejected():
			m.Revision = m.canary.Status.TakenRevision
		default:
			m.Revision, m.Images = "", nil
		}
		if m.State = v1alpha1.MemberWaiting; m.started() {
			m.State = v1alpha1.MemberProgressing
		}
		if !m.InProduction {
			m.From = m.canary.Status.PromotedRevision
		}
		if !known || m.Revision != was && (!rotated || m.Revision == "") {
			d.noteChange()
		}
	}
}

// awaitSettled waits for the rest of the deploy that made the last change.
func (d *decision) awaitSettled() bool {
	release := d.status.Release
	if release.ChangedAt == nil {
		return true
	}
	version, behind, everyMember := d.versions()
	switch isNew := everyMember && version != d.status.Version; {
	case d.approved(v1alpha1.HoldVersion):
	case len(behind) > 0:
		d.hold(v1alpha1.HoldVersion, fmt.Sprintf("waiting for %s to have %s=%s: deploy that, or send approve",
			names(behind), d.group.Spec.VersionLabel, version))
		if d.waitUntil(release.ChangedAt.Add(versionPatience)) {
			d.warnOfHold()
		}
		return false
	case isNew && d.any(member.awaitsRun): // or its run would count as a later change, with no new version
		d.status.Message = "waiting for " + names(d.where(member.awaitsRun))
		return false
	case !isNew && (!d.waitUntil(release.ChangedAt.Add(d.group.SettleTime())) || !d.awaitMembersSeen()):
		d.status.Message = fmt.Sprintf("waiting %s for the rest of the deploy", d.group.SettleTime())
		return false
	}
	release.ChangedAt, release.Alerted, d.status.Version = nil, nil, version
	return true
}

// awaitMembersSeen gives a controller that has just taken charge the time to find what was pushed meanwhile.
func (d *decision) awaitMembersSeen() bool {
	return d.waitUntil(d.obs.WatchingSince.Add(min(d.group.SettleTime(), v1alpha1.DefaultSettleTime)))
}

// versions returns the version that is being released and the members that have another, and whether every member has
// one. A changed member's comes before another's, and a new one before the last.
func (d *decision) versions() (version string, behind []member, everyMember bool) {
	labelled := d.where(func(m member) bool { return m.version() != "" })
	if d.group.Spec.VersionLabel == "" || len(labelled) == 0 {
		return "", nil, false
	}
	isNew := func(m member) bool { return m.version() != d.status.Version }
	lead := slices.IndexFunc(labelled, func(m member) bool { return m.changed() && isNew(m) })
	if lead < 0 {
		lead = slices.IndexFunc(labelled, member.changed)
	}
	if lead < 0 {
		lead = max(slices.IndexFunc(labelled, isNew), 0)
	}
	version, everyMember = labelled[lead].version(), len(labelled) == len(d.members)
	return version, slices.DeleteFunc(labelled, func(m member) bool { return m.version() == version }), everyMember
}

// dropReverted lets go of the members whose change was taken back before it was promoted. The release fails if what
// may depend on such a change is still to come.
func (d *decision) dropReverted() {
	reverted := func(m member) bool {
		return m.unfinished() && m.target() == v1beta1.TargetPromoted && m.canary.Status.Run == nil
	}
	for _, m := range d.where(reverted) {
		later := d.where(func(o member) bool { return o.Stage > m.Stage && o.unfinished() && !reverted(o) })
		switch {
		case m.InProduction:
			m.State, m.Revision = v1alpha1.MemberPromoted, m.canary.Status.PromotedRevision
		case len(later) > 0:
			d.memberFailed(m, fmt.Sprintf("%s was reverted, and %s may depend on its change", m.Name, names(later)))
		default:
			m.State, m.From = v1alpha1.MemberUnchanged, ""
		}
	}
}
