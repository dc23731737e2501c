package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// The faults that only a group has.
const (
	Sync               Fault = "sync"
	RevertAll          Fault = "every member reverted"
	GroupCommand       Fault = "command to the group"
	EditGroup          Fault = "group edited"
	DeleteGroup        Fault = "group deleted"
	StaleGroup         Fault = "stale cache of groups"
	RefusedGroupStatus Fault = "group's status refused"
	// These strike a write of the group's status.
	CrashBeforeGroupWrite Fault = "crash before the group's write"
	CrashAfterGroupWrite  Fault = "crash after the group's write"
	LostGroupReply        Fault = "lost reply to the group's write"
	FailedGroupWrites     Fault = "failed writes of the group"
)

var groupInjectors = map[Fault]func(*group) bool{
	Sync: (*group).syncAgain, RevertAll: (*group).revertAll, GroupCommand: (*group).sendAny,
	EditGroup: (*group).edit, DeleteGroup: (*group).delete, StaleGroup: (*group).stallWatch,
	RefusedGroupStatus: (*group).refuseStatus,
}

var groupWriteFaults = map[Fault]Fault{
	CrashBeforeGroupWrite: CrashBeforeWrite, CrashAfterGroupWrite: CrashAfterWrite, LostGroupReply: LostReply,
	FailedGroupWrites: FailedWrites,
}

// GroupFaults lists every fault there is.
var GroupFaults = slices.Concat(Faults, analysisFaults, planFaults,
	slices.Sorted(maps.Keys(groupInjectors)), slices.Sorted(maps.Keys(groupWriteFaults)))

// triggerFaults schedules those that were waiting for the phase of the group or of their member.
func (g *group) triggerFaults() {
	g.faults = slices.DeleteFunc(g.faults, func(f aimedFault) bool {
		a := g.appNamed(f.member)
		due := g.lastSync != nil &&
			(f.groupPhase == "" && f.phase == a.status.Phase || f.groupPhase != "" && f.groupPhase == g.status.Phase)
		if due {
			g.After(f.delay, func() { g.inject(f.fault, a) })
		}
		return due
	})
}

func (g *group) inject(fault Fault, a *app) {
	g.disturbed = true
	switch inject := groupInjectors[fault]; {
	case groupWriteFaults[fault] != "":
		g.writeFaults = append(g.writeFaults, writeFault{fault: groupWriteFaults[fault], resource: shop.Resource})
	case inject != nil:
		if g.Logf("FAULT", "%s", fault); inject(g) {
			g.Hits = append(g.Hits, Hit{Fault: fault})
		}
	case a.inject(fault):
		g.Group.Aimed = append(g.Group.Aimed, a.name)
	}
}

// noteWriteFault counts one that has struck the group's status, whatever it was aimed at.
func (g *group) noteWriteFault(fault Fault) {
	for aimed, kind := range groupWriteFaults {
		if kind == fault {
			g.Hits = append(g.Hits, Hit{Fault: aimed})
		}
	}
}

func (g *group) syncAgain() bool {
	c := changes{}
	for _, a := range g.apps {
		if len(c) == 0 || g.Rand.IntN(2) == 0 {
			c[a.name] = release{image: pick(g.Rand, good, good, good, bad)}
		}
	}
	g.apply(c)
	return true
}

// revertAll asks for what each app had when the cluster was last at rest.
func (g *group) revertAll() bool {
	for _, a := range g.apps {
		before := a.member.restedOn
		g.After(g.Between(0, time.Second), func() { a.setVersion(before) })
	}
	return true
}

// edit changes the policy, reverses the stages, or takes a member out and may put it in another stage.
func (g *group) edit() bool {
	if g.API.Get(shop) == nil {
		return false
	}
	g.stages = slices.Clone(g.stages)
	switch g.Rand.IntN(4) {
	case 0:
		g.onFailure = pick(g.Rand, v1alpha1.OnFailureUndo, v1alpha1.OnFailureStop)
	case 1:
		slices.Reverse(g.stages)
	default:
		name := pick(g.Rand, g.apps...).name
		for i, names := range g.stages {
			g.stages[i] = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
		}
		if i := g.Rand.IntN(2 * len(g.stages)); i < len(g.stages) || len(slices.Concat(g.stages...)) == 0 {
			g.stages[i%len(g.stages)] = append(g.stages[i%len(g.stages)], name)
		}
		g.stages = slices.DeleteFunc(g.stages, func(names []string) bool { return len(names) == 0 })
	}
	g.writeGroup()
	return true
}

// delete may make the group again, at once or later.
func (g *group) delete() bool {
	if g.API.Get(shop) == nil {
		return false
	}
	g.noteSpec(v1alpha1.CanaryGroupSpec{})
	if g.remove(shop); g.Rand.IntN(2) == 0 {
		g.After(g.Between(0, pick(g.Rand, 20*time.Millisecond, 10*time.Second)), g.writeGroup)
	}
	return true
}

func (g *group) stallWatch() bool {
	g.web.stall(shop.Resource, g.Between(200*time.Millisecond, 10*time.Second))
	return true
}

func (g *group) refuseStatus() bool {
	lasting := pick(g.Rand, 2*time.Second, 30*time.Second)
	g.statusRefusedUntil = max(g.statusRefusedUntil, g.Now()+lasting)
	g.noteDowntime(lasting)
	return true
}
