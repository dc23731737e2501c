package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// problemPatience is how long a member's problem may be one that the last apply has already mended.
const problemPatience = 10 * time.Second

// findVerdict returns a verdict that was reached during the wait, or else that of a group at rest. Until there is one,
// it says what is waited for.
func (w *groupWaiter) findVerdict(now time.Time) (_ *verdict, progress string, _ error) {
	s := &w.group.Status
	for _, r := range s.History {
		reopened := s.Release.Active() && s.Release.ID == r.ID
		if r.ID > w.lastEnded && !reopened && r.Outcome != v1alpha1.OutcomeWithdrawn && w.isAwaited(r) {
			return w.verdictOf(r), "", nil
		}
	}
	if m := w.first(func(m *awaitedMember) bool { return m.superseded }); m != nil {
		v := newVerdict(ExitSuperseded, "", "its target changed again before the release had a verdict")
		return m.own(v), "", nil
	}
	if s.Release.Active() {
		return nil, s.Message, nil
	}
	failed := s.Phase == v1alpha1.PhaseFailed
	if m := w.first(func(m *awaitedMember) bool { return m.busy() && (!failed || !w.isStuck(m, now)) }); m != nil {
		return nil, m.name + ": " + m.describeProgress(m.canary), nil
	}
	next := w.nextStatus(now)
	if s.ObservedGeneration < w.group.Generation || next.Phase != s.Phase || !atRest(next) {
		return nil, "waiting for the controller to take up the release", nil
	}
	if n := len(s.History); failed && n > 0 {
		v := w.verdictOf(s.History[n-1])
		v.Message = s.Message // which also names any change that waits for a fix
		return v, "", nil
	}
	return w.verdictOfMembers(next)
}

func (w *groupWaiter) first(holds func(*awaitedMember) bool) *awaitedMember {
	if i := slices.IndexFunc(w.members, holds); i >= 0 {
		return w.members[i]
	}
	return nil
}

// isAwaited reports whether a release had only awaited revisions, and every one that was yet to be released.
func (w *groupWaiter) isAwaited(r v1alpha1.ReleaseRecord) bool {
	for _, m := range w.members {
		i := slices.IndexFunc(r.Members, func(record v1alpha1.MemberRecord) bool { return record.Name == m.name })
		if i < 0 && (m.changed || len(m.ids) == 0) || i >= 0 && !m.isAwaited(r.Members[i].Revision) {
			return false
		}
	}
	return true
}

// busy is true until the Canary has taken up its revision, and during a run that does not wait for the group.
func (m *awaitedMember) busy() bool {
	run := m.canary.Status.Run
	return !m.takenUp() || run != nil && run.Group == nil && run.Steering.Hold == ""
}

// isStuck is true of a member that cannot take up a change, so that no change to it can end a failure.
func (w *groupWaiter) isStuck(m *awaitedMember, now time.Time) bool {
	return m.canary.Spec.Suspend ||
		slices.ContainsFunc(m.canary.Status.Problems, blocks) && now.Sub(w.began) > problemPatience
}

// nextStatus asks the controller's own decision what it would make of the members as they are. The stored status
// cannot tell whether it has seen a change, nor whether that change ends a failure.
func (w *groupWaiter) nextStatus(now time.Time) v1alpha1.CanaryGroupStatus {
	s, canaries := &w.group.Status, maps.Clone(w.canaries)
	if slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Reason == "MemberInOtherShard" }) {
		for _, m := range s.Members {
			if m.UID == "" && canaries[m.Name] != nil {
				canaries[m.Name] = nil // as the group's own shard sees it
			}
		}
	}
	return group.Decide(w.group, group.Observation{Canaries: canaries}, rollout.Options{}, now).Status
}

func atRest(s v1alpha1.CanaryGroupStatus) bool {
	return !s.Release.Active() &&
		!meta.IsStatusConditionPresentAndEqual(s.Conditions, string(v1beta1.ConditionReady), metav1.ConditionUnknown)
}

func (w *groupWaiter) verdictOf(r v1alpha1.ReleaseRecord) *verdict {
	v := newVerdict(ExitFailed, "", "release %d failed: %s", r.ID, r.Reason)
	switch watched := w.first(func(m *awaitedMember) bool { return m.hasFailedWatch(&m.canary.Status) }); {
	case r.Outcome == v1alpha1.OutcomePromoted:
		v = newVerdict(ExitOK, "", "release %d %s", r.ID, r.Reason)
	case watched != nil && slices.ContainsFunc(r.Members, func(m v1alpha1.MemberRecord) bool {
		return m.Name == watched.name && m.State == v1alpha1.MemberFailed
	}):
		v.Result, v.Watch = resultFailedWatch, watched.canary.Status.Watch.State
	case r.Outcome == v1alpha1.OutcomeStopped:
		v.Result = string(r.Outcome) // some members are still in production, so RolledBack would mislead
	}
	v.Release = r.ID
	if i := slices.IndexFunc(r.Members, func(m v1alpha1.MemberRecord) bool {
		return m.State == v1alpha1.MemberFailed
	}); i >= 0 {
		v.Member, v.Revision = r.Members[i].Name, r.Members[i].Revision
	}
	return v
}

// verdictOfMembers is for a group that has not failed. A member's target may still hold a revision that was rejected
// outside the last release.
func (w *groupWaiter) verdictOfMembers(s v1alpha1.CanaryGroupStatus) (_ *verdict, progress string, _ error) {
	for _, entry := range s.Members {
		if entry.UID == "" {
			return nil, "", exitf(ExitError, "%s", cmp.Or(entry.Message, "member "+entry.Name+" is missing"))
		}
	}
	for _, m := range w.members {
		switch v := m.findVerdict(m.canary); {
		case v == nil:
			return nil, m.name + ": " + m.canary.Status.Message, nil
		case v.code != ExitOK:
			return m.own(v), "", nil
		}
	}
	v := newVerdict(ExitOK, "", "every member runs what its target asks for")
	if s.Release != nil && s.Release.Outcome == v1alpha1.OutcomePromoted {
		v.Release = s.Release.ID
	}
	return v, "", nil
}

// own makes the group's verdict of a member's.
func (m *awaitedMember) own(v *verdict) *verdict {
	v.Member, v.Message = m.name, m.name+": "+v.Message
	return v
}

// watches returns, by member, those that are under way or that followed the last release.
func (w *groupWaiter) watches() map[string]v1beta1.Watch {
	watches := map[string]v1beta1.Watch{}
	for _, m := range w.members {
		released := slices.ContainsFunc(w.group.Status.Members, func(entry v1alpha1.Member) bool {
			return entry.Name == m.name && entry.State != v1alpha1.MemberUnchanged
		})
		if watch := m.canary.Status.Watch; watch != nil && m.isAwaited(watch.Revision) && (released || watch.Open()) {
			watches[m.name] = *watch
		}
	}
	return watches
}

// judgeWatches returns a failure at once. Once all are over, it returns the first that did not pass, or the promotion.
func (w *groupWaiter) judgeWatches(
	ctx context.Context, watches map[string]v1beta1.Watch, promotion *verdict,
) (*verdict, error) {
	var unsure *verdict
	var open []*awaitedMember
	for _, m := range w.members {
		watch, watched := watches[m.name]
		if !watched {
			continue
		}
		switch v, err := m.judgeWatch(ctx, m.canary, watch); {
		case err != nil:
			return nil, fmt.Errorf("member %s: %w", m.name, err)
		case v == nil:
			open = append(open, m)
		case v.code == ExitFailed:
			v.Release = promotion.Release
			return m.own(v), nil
		case v.code != ExitOK && unsure == nil:
			unsure, v.Release = m.own(v), promotion.Release
		}
	}
	switch r := w.group.Status.Release; {
	case r != nil && r.ID == promotion.Release && r.Failure != nil: // an undo of the group ends the watches
		v := newVerdict(ExitFailed, "", "release %d was promoted, and then failed: %s", r.ID, r.Failure.Reason)
		v.Release = r.ID
		return v, nil
	case len(open) > 0:
		w.printOnce(open[0].name + ": " + open[0].canary.Status.Message)
		return nil, nil
	default:
		return cmp.Or(unsure, promotion), nil
	}
}
