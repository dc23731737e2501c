package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// GroupSummary is one line about a CanaryGroup.
type GroupSummary struct {
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	Phase     v1alpha1.GroupPhase `json:"phase"`
	// Hold is why the release waits. The command approve ends it.
	Hold v1beta1.Hold `json:"hold,omitempty"`
	// Message is what the group is doing or waiting for, or why the last release ended.
	Message string `json:"message"`
	// Release is the id of the one under way, or 0. Stage counts from 1 to StageCount once that has begun.
	Release    int64             `json:"release,omitempty"`
	Stage      int32             `json:"stage,omitempty"`
	StageCount int               `json:"stageCount"`
	Problems   []v1beta1.Problem `json:"problems,omitempty"`
	ChangedAt  *metav1.Time      `json:"changedAt,omitempty"`
}

// Group is all that is shown of one CanaryGroup.
type Group struct {
	GroupSummary `json:",inline"`
	OnFailure    v1alpha1.FailurePolicy `json:"onFailure"`
	// Version is the last value of the version label on which the members agreed.
	Version string `json:"version,omitempty"`
	// StartedAt is that of the release under way.
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// Failure is why the release is being taken back, or was.
	Failure *v1alpha1.Failure `json:"failure,omitempty"`
	Stages  []Stage           `json:"stages"`
	// History is newest first, and begins with the release under way.
	History []GroupRelease `json:"history,omitempty"`
	// Commands are those that apply now, each addressed to this very state and ready to be sent.
	Commands []v1beta1.Command `json:"commands,omitempty"`
	// Pending is a command that the controller has yet to answer.
	Pending *v1beta1.Command `json:"pending,omitempty"`
	// Unread says why the members' Canaries could not be read.
	Unread string `json:"unread,omitempty"`
}

// Stage is members that are released together.
type Stage struct {
	// Number counts from 1.
	Number  int32    `json:"number"`
	Members []Member `json:"members"`
}

// Member is one Canary's part in the release under way, or else in the last.
type Member struct {
	Name string `json:"name"`
	// State is empty until the controller has seen it in the group.
	State v1alpha1.MemberState `json:"state,omitempty"`
	// Message says why it is held, has failed or cannot be released, or else what its run is doing.
	Message string `json:"message,omitempty"`
	// Revision and Images are those that it has in the release, or else those in production.
	Revision string   `json:"revision,omitempty"`
	Images   []string `json:"images,omitempty"`
	// InProduction is true if the release has promoted it, and From is then what an undo brings back.
	InProduction bool   `json:"inProduction,omitempty"`
	From         string `json:"from,omitempty"`
	// NeedsApproval is true while it waits at a gate of its own.
	NeedsApproval bool `json:"needsApproval,omitempty"`
	// Missing is true if its Canary does not exist, or is not this group's.
	Missing bool `json:"missing,omitempty"`
	// Canary has its weight and step. It is nil for one that is missing or was not read.
	Canary *Summary `json:"canary,omitempty"`
}

// SummarizeGroup describes a group in one line.
func SummarizeGroup(g *v1alpha1.CanaryGroup) GroupSummary {
	s := &g.Status
	summary := GroupSummary{
		Namespace: g.Namespace, Name: g.Name, Phase: s.Phase, Message: s.Message, StageCount: len(g.Spec.Stages),
		Problems: s.Problems,
	}
	if s.ObservedGeneration < 1 {
		summary.Message = "no Haldane controller has seen this group yet"
	}
	if ready := meta.FindStatusCondition(s.Conditions, "Ready"); ready != nil {
		summary.ChangedAt = &ready.LastTransitionTime
	}
	if r := s.Release; r.Active() {
		summary.Release, summary.Stage, summary.Hold = r.ID, r.Stage, r.Hold
	}
	return summary
}

// DescribeGroup returns all that is shown of a group. canary returns one of its namespace, or nil if it has none.
func DescribeGroup(g *v1alpha1.CanaryGroup, canary func(name string) *v1beta1.Canary, now time.Time) Group {
	v := Group{
		GroupSummary: SummarizeGroup(g), OnFailure: cmp.Or(g.Spec.OnFailure, v1alpha1.OnFailureUndo),
		Version: g.Status.Version, Stages: []Stage{}, History: GroupHistory(g),
	}
	if r := g.Status.Release; r.Active() {
		v.StartedAt, v.Failure = &r.StartedAt, r.Failure
	} else if r != nil && v.Phase == v1alpha1.PhaseFailed {
		v.Failure = r.Failure
	}
	for number, name := range g.Spec.Members() {
		if n := len(v.Stages); n == 0 || v.Stages[n-1].Number != number {
			v.Stages = append(v.Stages, Stage{Number: number})
		}
		stage := &v.Stages[len(v.Stages)-1]
		stage.Members = append(stage.Members, describeMember(g, name, canary(name), now))
	}
	for _, verb := range group.Verbs {
		if command := group.NewCommand(g, verb); group.Refusal(g, command) == "" {
			v.Commands = append(v.Commands, command)
		}
	}
	v.Pending, _ = g.PendingCommand() // the controller reports a malformed one as a problem
	return v
}

func describeMember(g *v1alpha1.CanaryGroup, name string, c *v1beta1.Canary, now time.Time) Member {
	v := Member{Name: name}
	// An entry also lacks its uid for the moment that its Canary takes to join, which is no problem.
	joining := !slices.ContainsFunc(g.Status.Problems, func(p v1beta1.Problem) bool {
		return p.Effect != v1beta1.EffectNone
	})
	if i := slices.IndexFunc(g.Status.Members, func(m v1alpha1.Member) bool { return m.Name == name }); i >= 0 {
		m := g.Status.Members[i]
		v.State, v.Message, v.Revision, v.Images = m.State, m.Message, m.Revision, m.Images
		v.NeedsApproval, v.Missing = m.Gate != nil && !m.Gate.Approved, m.UID == "" && !joining
		if m.InProduction {
			v.InProduction, v.From = true, m.From
		}
	}
	if c == nil || v.Missing {
		return v
	}
	v.Canary = new(Summarize(c, now))
	if v.Message == "" && (c.Status.Run != nil || c.Status.Watch.Open()) {
		v.Message = c.Status.Message
	}
	if v.Revision == "" && v.State == v1alpha1.MemberUnchanged {
		v.Revision, v.Images = c.Status.PromotedRevision, imagesOf(&c.Status, c.Status.PromotedRevision)
	}
	return v
}
