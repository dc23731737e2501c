package group

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// Queued reports whether a status has a release that lacks only a slot.
func Queued(status *v1alpha1.CanaryGroupStatus) bool {
	return status.Release.Active() && status.Release.Hold == v1beta1.HoldQueue
}

func (d *decision) approved(hold v1beta1.Hold) bool {
	return slices.Contains(d.status.Release.Approved, hold)
}

func (d *decision) hold(hold v1beta1.Hold, why string) {
	d.status.Release.Hold, d.status.Message = hold, why
}

// awaitAdmission waits until the runs of a stage may start. A freeze, a window and the limit are asked once for the
// whole release, so none can hold it between two stages. A member that is alone asks them itself.
func (d *decision) awaitAdmission(stage []member) bool {
	release := d.status.Release
	if !slices.ContainsFunc(stage, func(m member) bool { return !m.started() }) {
		return d.awaitObstacles(stage)
	}
	if !d.awaitMembers(stage) {
		return false
	}
	if !d.awaitMembersSeen() {
		d.status.Message = "looking for changes that came while the controller was away"
		return false
	}
	if !release.Alone && !release.Admitted {
		release.Admitted = d.awaitThaw() && d.awaitWindows() && d.awaitSlot()
	}
	return release.Alone || release.Admitted
}

// awaitObstacles waits for a person to mend whatever stops any of the members.
func (d *decision) awaitObstacles(members []member) bool {
	for _, m := range members {
		if why := m.obstacle(); why != "" && !d.approved(v1alpha1.HoldMember) {
			d.hold(v1alpha1.HoldMember, why+"; or send approve to go on without it")
			d.warnOfHold()
			return false
		}
	}
	return true
}

// awaitMembers waits for each of a stage to have a run, and for all that it may depend on to be known and at rest.
func (d *decision) awaitMembers(stage []member) bool {
	earlier := func(m member) bool { return m.Stage < d.status.Release.Stage }
	unknown := d.where(func(m member) bool { return earlier(m) && m.unavailable != "" })
	if !d.awaitObstacles(slices.Concat(unknown, stage)) {
		return false
	}
	awaited := d.where(func(m member) bool {
		if !earlier(m) || m.obstacle() != "" {
			return false
		}
		// A run that is held may be waiting for the slot that this release has.
		return m.joining || m.canary.Status.Run != nil && !rollout.Held(&m.canary.Status)
	})
	for _, m := range stage {
		if m.run() == nil {
			awaited = append(awaited, m)
		}
	}
	if len(awaited) > 0 {
		d.status.Message = "waiting for " + names(awaited)
	}
	return len(awaited) == 0
}

func (d *decision) awaitThaw() bool {
	if d.obs.Freeze == nil || d.approved(v1beta1.HoldFreeze) {
		return true
	}
	d.hold(v1beta1.HoldFreeze, "waiting for approval, since "+rollout.DescribeFreeze(*d.obs.Freeze))
	d.warnOfHold()
	return false
}

// awaitWindows waits for a time at which every member that has yet to start may do so.
func (d *decision) awaitWindows() bool {
	release := d.status.Release
	if release.OwnWindows = false; d.approved(v1beta1.HoldWindow) {
		return true
	}
	var calendars []window.Calendar
	for _, m := range d.where(func(m member) bool { return m.unfinished() && m.canary != nil }) {
		if windows := m.canary.Spec.ReleaseWindows; windows != nil && !m.started() {
			calendar, _ := window.Parse(*windows) // one that cannot be parsed never opens, and its Canary says why
			calendars = append(calendars, calendar)
		}
	}
	at, found := window.OpenTogether(calendars, d.now)
	if release.OwnWindows = !found; !found || d.waitUntil(at) {
		return true
	}
	d.hold(v1beta1.HoldWindow, "waiting until "+at.UTC().Format(time.RFC3339)+
		", when the release windows of all changed members are open")
	return false
}

// needsSlot stays true for a member that is left alone, until that has heard so and answers for its own pods.
func (d *decision) needsSlot() bool {
	if d.status.Release.Alone {
		return d.status.HoldsSlot && d.any(func(m member) bool { return m.run() != nil && !m.run().Group.Alone })
	}
	return d.status.HoldsSlot || d.any(member.started)
}

// awaitSlot takes over the slot of a member that began alone, or the two would wait for each other.
func (d *decision) awaitSlot() bool {
	if !d.obs.Limited || d.status.HoldsSlot || d.obs.Granted || d.any(member.started) || d.approved(v1beta1.HoldQueue) {
		d.status.HoldsSlot = d.obs.Limited
		return true
	}
	d.hold(v1beta1.HoldQueue, rollout.QueuedMessage)
	return false
}
