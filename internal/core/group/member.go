package group

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// member is an entry of the next status, with its Canary.
type member struct {
	*v1alpha1.Member
	// canary is nil unless it exists and has joined this group.
	canary *v1beta1.Canary
	// unavailable says why nothing can be known of its target, and joining is true if that needs nobody.
	unavailable string
	joining     bool
	// inOtherShard may only mean that the members are being moved one by one, so it fails nothing.
	inOtherShard bool
}

// readMembers lists the members as the spec now has them, and reports those that are unavailable.
func (d *decision) readMembers() {
	status, stored := d.status, map[string]v1alpha1.Member{}
	for _, m := range status.Members {
		stored[m.Name] = m
	}
	status.Members, status.Problems = nil, nil
	for stage, name := range d.group.Spec.Members() {
		if slices.ContainsFunc(status.Members, func(m v1alpha1.Member) bool { return m.Name == name }) {
			continue // the API server refuses that
		}
		m, known := stored[name]
		if m.Stage = stage; !known {
			m.Name, m.State = name, v1alpha1.MemberUnchanged
		}
		status.Members = append(status.Members, m)
	}
	for i := range status.Members {
		d.members = append(d.members, d.readMember(&status.Members[i]))
	}
}

func (d *decision) readMember(entry *v1alpha1.Member) member {
	m, name := member{Member: entry}, "Canary "+d.group.Namespace+"/"+entry.Name
	report := func(reason, format string, args ...any) {
		p := problem.NoNewRun(reason, "%s %s", name, fmt.Sprintf(format, args...))
		m.unavailable, d.status.Problems = p.Message, append(d.status.Problems, p)
	}
	switch c, exists := d.obs.Canaries[m.Name]; {
	case !exists || c != nil && c.DeletionTimestamp != nil:
		report("MemberNotFound", "does not exist: create it, or take it out of spec.stages")
	case c == nil:
		m.inOtherShard = true
		report("MemberInOtherShard", "belongs to another shard: give all members the same labels")
	case c.Status.Group != nil && c.Status.Group.Name != d.group.Name:
		report("MemberTaken", "is already in CanaryGroup %s: take it out of one of the two", c.Status.Group.Name)
	case c.Status.Group == nil || c.Status.Group.UID != d.group.UID:
		m.unavailable, m.joining = name+" has yet to join the group", true
	case firstProblem(c, v1beta1.EffectHalt) != "":
		m.canary = c
		report("MemberHalted", "is halted: %s", firstProblem(c, v1beta1.EffectHalt))
	case c.Status.PromotedRevision == "" && (c.Spec.Suspend || firstProblem(c, v1beta1.EffectNoRun) != "" ||
		d.waitUntil(c.CreationTimestamp.Add(c.ProgressDeadline()))):
		m.canary = c
		report("MemberNotInitialized", "is not initialized: see its status, or take it out of spec.stages")
	case c.Status.PromotedRevision == "" || c.Status.Group.Target == "":
		m.canary, m.unavailable, m.joining = c, name+" is not initialized yet", true
	default:
		m.canary = c
	}
	stages := d.group.Spec.Stages
	isLast := int(m.Stage) == len(stages) && len(stages[m.Stage-1].Canaries) == 1
	if m.CannotUndo = m.canary != nil && !rollout.CanUndo(m.canary); m.CannotUndo && !isLast &&
		d.group.Spec.OnFailure != v1alpha1.OnFailureStop {
		d.status.Problems = append(d.status.Problems, problem.Notice("MemberCannotBeUndone",
			"%s cannot be undone, so once it is promoted it and the stages before it stay: "+
				"give it the last stage to itself, or set onFailure to Stop", name))
	}
	return m
}

func firstProblem(c *v1beta1.Canary, effects ...v1beta1.ProblemEffect) string {
	for _, p := range c.Status.Problems {
		if slices.Contains(effects, p.Effect) {
			return p.Message
		}
	}
	return ""
}

// run returns the member's run, if it has one that waits for the group.
func (m member) run() *v1beta1.Run {
	if m.canary == nil || m.canary.Status.Run == nil || m.canary.Status.Run.Group == nil {
		return nil
	}
	return m.canary.Status.Run
}

// hasRevision reports whether a run is of the revision that the release has, but for a Secret that has rotated.
func (m member) hasRevision(run *v1beta1.Run) bool {
	return m.Revision != "" && (run.Revision == m.Revision || run.Group.RotatedFrom == m.Revision)
}

func (m member) lastRun() v1beta1.RunRecord {
	if history := m.canary.Status.History; len(history) > 0 {
		return history[len(history)-1]
	}
	return v1beta1.RunRecord{}
}

// target is empty if it is not known.
func (m member) target() v1beta1.TargetState {
	if m.canary == nil {
		return ""
	}
	return m.canary.Status.Group.Target
}

// version is the target's value of the group's versionLabel, or empty.
func (m member) version() string {
	if m.canary == nil {
		return ""
	}
	return m.canary.Status.Group.Version
}

// changed is true while the target has a revision that is neither in production nor rejected.
func (m member) changed() bool { return m.run() != nil || m.target() == v1beta1.TargetChanged }

// awaitsRun is true of a change that is about to get its run.
func (m member) awaitsRun() bool { return m.target() == v1beta1.TargetChanged && m.obstacle() == "" }

// rejected is true while the target has a revision that was rolled back or undone.
func (m member) rejected() bool { return m.run() == nil && m.target() == v1beta1.TargetTaken }

func (m member) inRelease() bool { return m.State != v1alpha1.MemberUnchanged }

func (m member) unfinished() bool {
	return m.State == v1alpha1.MemberWaiting || m.State == v1alpha1.MemberProgressing
}

func (m member) hasFailed() bool { return m.State == v1alpha1.MemberFailed }

// started is true once its run has passed all that holds its start.
func (m member) started() bool { return rollout.Admitted(m.run()) }

// obstacle says why a change to it could not go on without a person, or is empty.
func (m member) obstacle() string {
	switch {
	case m.joining:
		return ""
	case m.unavailable != "":
		return m.unavailable
	case m.canary.Spec.Suspend:
		return "Canary " + m.Name + " is suspended: clear spec.suspend"
	case m.run() != nil:
		return ""
	}
	if why := firstProblem(m.canary, v1beta1.EffectNoNewRun, v1beta1.EffectNoRun); why != "" {
		return "Canary " + m.Name + " cannot be released: " + why
	}
	return ""
}

// where returns the members of which a predicate holds, in order.
func (d *decision) where(holds func(member) bool) []member {
	return slices.DeleteFunc(slices.Clone(d.members), func(m member) bool { return !holds(m) })
}

func (d *decision) any(holds func(member) bool) bool { return slices.ContainsFunc(d.members, holds) }

// names words a list of members, of which it names only the first few.
func names(members []member) string {
	const most = 4
	var list []string
	for _, m := range members {
		list = append(list, m.Name)
	}
	if len(list) > most {
		list = append(list[:most-1], fmt.Sprintf("%d others", len(list)-most+1))
	}
	if last := len(list) - 1; last > 0 {
		return strings.Join(list[:last], ", ") + " and " + list[last]
	}
	return strings.Join(list, "")
}
