package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// groupPage is the page of one CanaryGroup.
type groupPage struct {
	view.Group
	Badge badge `json:"standing"`
	// MemberBadges holds those of the members' Canaries, by name.
	MemberBadges map[string]badge `json:"memberStandings"`
	// WhyNoCommands is why this user can send no command.
	WhyNoCommands string `json:"barred,omitempty"`
}

// groupRow is a group in the list.
type groupRow struct {
	view.GroupSummary
	Badge badge `json:"standing"`
	// Members holds the names in each stage.
	Members [][]string `json:"members"`
}

func groupRowOf(g *v1alpha1.CanaryGroup) groupRow {
	row := groupRow{GroupSummary: view.SummarizeGroup(g), Badge: groupBadgeOf(g), Members: [][]string{}}
	for _, stage := range g.Spec.Stages {
		row.Members = append(row.Members, stage.Canaries)
	}
	return row
}

// groupID tells a group in the list from a Canary of the same name.
func groupID(name types.NamespacedName) string { return name.Namespace + "/group/" + name.Name }

// streamGroup draws from the two watches, so it makes one request however long it is open.
func (s *Server) streamGroup(w http.ResponseWriter, r *http.Request) {
	name := nameIn(r)
	whyNoCommands := sync.OnceValue(func() string {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		return s.whyNoCommands(ctx, groupResource, v1alpha1.CanaryGroupKind, name)
	})
	s.stream(w, r, 0, func(state cacheState, f *frame) {
		if state.groupWatch.err != "" {
			f.WatchError = cmp.Or(f.WatchError, fmt.Sprintf("CanaryGroups cannot be watched: %s", state.groupWatch.err))
		}
		g := state.groups[name]
		if g == nil {
			f.Missing = state.groupWatch.synced || state.groupWatch.err != ""
			return
		}
		f.Group = groupPageOf(g, state.canaries)
		f.Group.WhyNoCommands = whyNoCommands()
	})
}

func groupPageOf(g *v1alpha1.CanaryGroup, canaries map[types.NamespacedName]*v1beta1.Canary) *groupPage {
	canary := func(name string) *v1beta1.Canary {
		return canaries[types.NamespacedName{Namespace: g.Namespace, Name: name}]
	}
	page := &groupPage{
		Group: view.DescribeGroup(g, canary, time.Now()), Badge: groupBadgeOf(g), MemberBadges: map[string]badge{},
	}
	for _, name := range g.Spec.Members() {
		if c := canary(name); c != nil {
			page.MemberBadges[name] = badgeOf(c)
		}
	}
	return page
}

var groupHoldBadges = map[v1beta1.Hold]badge{
	v1beta1.HoldFreeze:   {categoryAttention, "Frozen"},
	v1beta1.HoldWindow:   {categoryRunning, "Outside window"},
	v1beta1.HoldQueue:    {categoryRunning, "Queued"},
	v1alpha1.HoldVersion: {categoryRunning, "Versions differ"},
	v1alpha1.HoldMember:  {categoryAttention, "Held by member"},
}

func groupBadgeOf(g *v1alpha1.CanaryGroup) badge {
	switch s := &g.Status; {
	case s.ObservedGeneration < 1 && len(s.Problems) == 0:
		return badge{categoryAttention, "No controller"}
	case !s.Release.Active():
		return idleGroupBadge(s)
	case s.Release.Failure != nil:
		return badge{categoryAttention, "Rolling back"}
	case s.Release.Hold != "":
		return cmp.Or(groupHoldBadges[s.Release.Hold], badge{categoryAttention, "Needs approval"})
	case s.Phase == v1alpha1.PhaseWaiting:
		return badge{categoryRunning, "Settling"}
	default:
		return badge{categoryRunning, "Progressing"}
	}
}

func idleGroupBadge(s *v1alpha1.CanaryGroupStatus) badge {
	failed := s.Phase == v1alpha1.PhaseFailed && s.Release != nil && s.Release.Failure != nil
	switch {
	case failed && s.Release.Outcome == v1alpha1.OutcomeStopped: // some members are new, and some old
		return badge{categoryAttention, "Stopped"}
	case failed && s.Release.Failure.Command == v1beta1.VerbAbort:
		return badge{categoryFailed, "Aborted"}
	case failed && s.Release.Failure.Command == v1beta1.VerbUndo:
		return badge{categoryFailed, "Undone"}
	case s.Phase == v1alpha1.PhaseFailed:
		return badge{categoryFailed, "Rolled back"}
	case slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Effect != v1beta1.EffectNone }):
		return badge{categoryAttention, "Blocked"}
	case len(s.Problems) > 0:
		return badge{categoryAttention, "Has a problem"}
	case s.Phase == v1alpha1.PhaseSucceeded:
		return badge{categorySettled, "Promoted"}
	default:
		return badge{categorySettled, "Ready"}
	}
}
