package cli

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// shop is a group of api, and then web and worker. A test moves the Canaries, and the real decision moves the group.
type shop struct {
	group    *v1alpha1.CanaryGroup
	canaries map[string]*v1beta1.Canary
	now      time.Time
}

var shopMembers = []string{"api", "web", "worker"}

// newShop has every member at rest on v1.
func newShop() *shop {
	s := &shop{canaries: map[string]*v1beta1.Canary{}, now: in(-60).Time, group: &v1alpha1.CanaryGroup{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", UID: "shop", Generation: 1},
		Spec: v1alpha1.CanaryGroupSpec{
			SettleTime: "1s",
			Stages:     []v1alpha1.Stage{{Canaries: shopMembers[:1]}, {Canaries: shopMembers[1:]}},
		},
	}}
	for _, name := range shopMembers {
		s.canaries[name] = &v1beta1.Canary{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Generation: 1},
			Spec: v1beta1.CanarySpec{
				TargetRef: v1beta1.LocalObjectReference{Kind: "Deployment", Name: name}, Provider: "traefik",
				Service:  &v1beta1.CanaryService{Port: 80},
				Analysis: v1beta1.CanaryAnalysis{Interval: "1m", Threshold: 2, StepWeights: []int32{25, 50}},
			},
			Status: v1beta1.CanaryStatus{
				ObservedGeneration: 1, Phase: v1beta1.PhaseInitialized, PromotedRevision: "v1", TakenRevision: "v1",
				Group: &v1beta1.Membership{Name: "shop", UID: "shop", Target: v1beta1.TargetPromoted},
			},
		}
	}
	s.decide()
	return s
}

// decide lets the group catch up, and its settle time pass.
func (s *shop) decide() {
	for range 2 {
		s.group.Status = group.Decide(s.group, group.Observation{Canaries: s.canaries}, rollout.Options{}, s.now).Status
		s.now = s.now.Add(s.group.SettleTime())
	}
}

// takeUp gives members a run that waits for the group.
func (s *shop) takeUp(revision string, names ...string) {
	for _, name := range names {
		status := &s.canaries[name].Status
		status.Phase, status.Message = v1beta1.PhaseWaiting, "waiting for its turn in CanaryGroup shop"
		status.TakenRevision, status.Group.Target = revision, v1beta1.TargetTaken
		status.Run = &v1beta1.Run{
			ID: int64(len(status.History) + 1), Revision: revision, Images: []string{name + ":" + revision},
			Strategy: v1beta1.StrategyWeighted, StartedAt: metav1.NewMicroTime(s.now), Group: &v1beta1.RunInGroup{},
			Step: v1beta1.Step{Name: v1beta1.StepConfirmRollout}, Steering: v1beta1.Steering{Hold: v1beta1.HoldGroup},
		}
	}
}

// holdAt25 has a member at its first weight, and waiting to leave it.
func (s *shop) holdAt25(name string, hold v1beta1.Hold, message string) {
	status := &s.canaries[name].Status
	status.Phase, status.Message, status.RoutedWeight = v1beta1.PhaseProgressing, message, 25
	status.Run.Step = v1beta1.Step{Name: v1beta1.StepConfirmIncrease, Weight: 50}
	status.Run.Steering.Hold, status.Run.Group.Step = hold, 1
}

func (s *shop) endRun(name string, outcome v1beta1.Outcome, by v1beta1.CommandVerb, reason string) {
	status := &s.canaries[name].Status
	run := status.Run
	status.History = append(status.History, v1beta1.RunRecord{
		ID: run.ID, Revision: run.Revision, Images: run.Images, Outcome: outcome, Command: by, Reason: reason,
		Group: "shop", StartedAt: metav1.NewTime(run.StartedAt.Time),
	})
	status.Run, status.RoutedWeight, status.Phase, status.Message = nil, 0, v1beta1.PhaseFailed, reason
	if outcome == v1beta1.OutcomePromoted {
		status.Phase, status.PromotedRevision = v1beta1.PhaseSucceeded, run.Revision
		status.Group.Target = v1beta1.TargetPromoted
	}
}

func (s *shop) promote(names ...string) {
	for _, name := range names {
		s.endRun(name, v1beta1.OutcomePromoted, "", "it passed its analysis")
	}
	s.decide()
}

// startAll begins release 1, of v2 of every member.
func (s *shop) startAll() {
	s.takeUp("v2", shopMembers...)
	s.decide()
}

func (s *shop) promoteAll() {
	s.startAll()
	s.promote(shopMembers...)
}

// fail has one member fail, and the group roll back the runs of the others.
func (s *shop) fail(name string) {
	s.endRun(name, v1beta1.OutcomeRolledBack, "", "too many errors")
	s.decide()
	for other, c := range s.canaries {
		if c.Status.Run != nil {
			s.endRun(other, v1beta1.OutcomeRolledBack, v1beta1.ByGroup, "its group has failed")
		}
	}
	s.decide()
}

// stopAtWeb has web fail after api is promoted, under onFailure: Stop.
func (s *shop) stopAtWeb() {
	s.group.Spec.OnFailure = v1alpha1.OnFailureStop
	s.startAll()
	s.promote("api")
	s.fail("web")
}
