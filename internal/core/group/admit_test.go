package group_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAFreezeHoldsTheStartAndNewChangesButNoLaterStage(t *testing.T) {
	s := newShop(t, "api", "web", "mail")
	s.obs.Freeze = &v1beta1.Freeze{}
	s.release("api web mail")
	s.expect("Waiting(Freeze) api:Waiting web:Waiting mail:Waiting")
	s.command(v1beta1.VerbApprove)
	s.promote("api")
	s.expect("Progressing api:Promoted web:Waiting/Proceed mail:Waiting")
	s.push("mail", "v3")
	s.wait(v1alpha1.DefaultSettleTime)
	s.promote("web")
	s.expect("Waiting(Freeze) api:Promoted web:Promoted mail:Waiting")
}

func (s *shop) openAt(name, start string) {
	s.obs.Canaries[name].Spec.ReleaseWindows = &v1beta1.ReleaseWindows{
		TimeZone: "UTC", Allow: []v1beta1.ReleaseWindow{{Start: start, Duration: "2h"}},
	}
}

func TestAReleaseWaitsForAllWindowsAtOnce(t *testing.T) {
	s := newShop(t, "api", "web")
	s.openAt("api", "0 12 * * *")
	s.openAt("web", "0 13 * * *")
	s.release("api web")
	s.expect("Waiting(Window) api:Waiting web:Waiting")
	assert.Equal(t, "the timer", s.last.WakeAt, s.now.Truncate(time.Hour).Add(time.Hour))
	s.wait(time.Hour)
	s.wait(5 * time.Hour)
	s.promote("api")
	s.expect("Progressing api:Promoted web:Waiting/Proceed")
	assert.Equal(t, "whether members wait for their own", s.group.Status.Release.OwnWindows, false)
}

func TestWindowsThatNeverMeetAreEachMembersOwn(t *testing.T) {
	s := newShop(t, "api", "web")
	s.openAt("api", "0 2 * * *")
	s.openAt("web", "0 14 * * *")
	s.release("api web")
	s.expect("Progressing api:Waiting/Proceed web:Waiting")
	assert.Equal(t, "whether members wait for their own", s.group.Status.Release.OwnWindows, true)
}

func TestAReleaseTakesOneSlot(t *testing.T) {
	s := newShop(t, "api", "web")
	s.obs.Limited = true
	s.release("api web")
	assert.Equal(t, "whether it is queued", group.Queued(&s.group.Status), true)
	s.obs.Granted = true
	s.decide()
	s.obs.Granted = false
	s.promote("api")
	s.expect("Progressing api:Promoted web:Waiting/Proceed")
	assert.Equal(t, "the slot between stages", s.group.Status.HoldsSlot, true)
	s.promote("web")
	assert.Equal(t, "the slot at rest", s.group.Status.HoldsSlot, false)
}

func TestAReleaseTakesOverTheSlotOfAMemberThatBeganAlone(t *testing.T) {
	s := newShop(t, "api web")
	s.obs.Limited = true
	s.release("api")
	s.reach("api", 1)
	s.release("web")
	s.expect("Progressing api:Progressing/Proceed web:Waiting/Proceed")
}

func TestAnUnavailableMemberHoldsOnlyLaterStages(t *testing.T) {
	for reason, spoil := range map[string]func(*shop){
		"MemberNotFound":     func(s *shop) { delete(s.obs.Canaries, "cache") },
		"MemberInOtherShard": func(s *shop) { s.obs.Canaries["cache"] = nil },
		"MemberTaken":        func(s *shop) { s.status("cache").Group = &v1beta1.Membership{Name: "other"} },
		"MemberHalted": func(s *shop) {
			s.status("cache").Problems = []v1beta1.Problem{{Effect: v1beta1.EffectHalt, Message: "x"}}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newShop(t, "api", "cache", "web")
			spoil(s)
			s.decide()
			assert.Equal(t, "the problem", s.group.Status.Problems[0].Reason, reason)
			s.expectCondition(v1beta1.ConditionReconciling) // the rest of a sync may mend it
			s.wait(10 * time.Second)
			s.expectCondition(v1beta1.ConditionStalled)
			s.release("api web")
			s.promote("api")
			s.expect("Waiting(Member) api:Promoted web:Waiting")
			s.command(v1beta1.VerbApprove)
			s.expect("Progressing api:Promoted web:Waiting/Proceed")
		})
	}
}

func TestAChangeThatCannotStartHoldsItsStage(t *testing.T) {
	s := newShop(t, "api", "web")
	s.obs.Canaries["api"].Spec.Suspend, s.status("api").Group.Target = true, v1beta1.TargetChanged
	s.release("web")
	s.expect("Waiting(Member) api:Waiting web:Waiting")
	s.expectMessage("Canary api is suspended")
	s.command(v1beta1.VerbApprove)
	s.promote("web")
	s.expect("Succeeded web:Promoted")
}

func TestOneApprovalAndOneWarningServeAStage(t *testing.T) {
	s := newShop(t, "api web")
	s.release("api web")
	s.reach("api web", 1)
	s.change("api web", func(c *v1beta1.CanaryStatus) {
		c.Run.Steering.Hold, c.Run.Group.Warning = v1beta1.HoldWeight, &v1beta1.Fact{Name: "It waits."}
	})
	s.expect("Waiting(Approval) api:Progressing/Proceed1 web:Progressing/Proceed1")
	assert.Equal(t, "the alerts", s.alerts(), []string{"api: It waits."})
	s.command(v1beta1.VerbApprove)
	assert.Equal(t, "the approvals", []bool{s.member("api").Gate.Approved, s.member("web").Gate.Approved},
		[]bool{true, true})
	s.change("web", func(c *v1beta1.CanaryStatus) { c.Run.Steering.Hold = v1beta1.HoldPromotion })
	assert.Equal(t, "whether web's next gate is approved", s.member("web").Gate.Approved, false)
}

func TestEachReceiverGetsAnAlertFromOneMember(t *testing.T) {
	s := newShop(t, "api web worker")
	for name, providers := range map[string][]string{"api": {"chat"}, "web": {"chat", "pager"}, "worker": {"pager"}} {
		for _, provider := range providers {
			alerts := &s.obs.Canaries[name].Spec.Analysis.Alerts
			*alerts = append(
				*alerts,
				v1beta1.CanaryAlert{ProviderRef: v1beta1.CrossNamespaceObjectReference{Name: provider}},
			)
		}
	}
	s.release("api web worker")
	s.promote("api web worker")
	alert := s.group.Status.Alerts[0]
	skipped := map[string]int{}
	for _, sender := range alert.Senders {
		skipped[sender.Name] = len(sender.Skip)
	}
	assert.Equal(t, "how many receivers each sender skips", skipped, map[string]int{"api": 0, "web": 1})
	s.change("api web", func(c *v1beta1.CanaryStatus) { c.Group.LastAlert = alert.ID })
	assert.Equal(t, "the alerts once they are taken", s.alerts(), nil)
}

func TestAReleaseThatWentOnWithoutASuspendedRunComesToRest(t *testing.T) {
	s := newShop(t, "api web")
	s.obs.Canaries["web"].Spec.Suspend = true
	s.release("api web")
	s.command(v1beta1.VerbApprove)
	s.promote("api")
	s.expect("Succeeded api:Promoted")
}

func TestAMemberThatNeverInitializesIsReported(t *testing.T) {
	s := newShop(t, "api", "web")
	api := s.obs.Canaries["api"]
	api.CreationTimestamp.Time, api.Status.PromotedRevision = s.now, ""
	s.release("web")
	s.expect("Waiting web:Waiting")
	s.wait(api.ProgressDeadline())
	s.expect("Waiting(Member) web:Waiting")
	assert.Equal(t, "the alerts", s.alerts(), []string{"Release 1 is waiting."})
}

func TestAMemberThatMovesToAnotherShardOnlyHoldsTheRelease(t *testing.T) {
	s := newShop(t, "api web")
	s.release("api web")
	web := s.obs.Canaries["web"]
	s.obs.Canaries["web"] = nil
	s.decide()
	s.expect("Waiting(Member) api:Waiting/Proceed web:Waiting")
	s.obs.Canaries["web"] = web
	s.decide()
	s.expect("Progressing api:Waiting/Proceed web:Waiting/Proceed")
}

func TestARotatedSecretIsNoPush(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.obs.Freeze = &v1beta1.Freeze{}
	s.change("web", func(c *v1beta1.CanaryStatus) { c.Run.Revision, c.Run.Group.RotatedFrom = "v2s", "v2" })
	s.promote("api")
	s.expect("Progressing api:Promoted web:Waiting/Proceed")
}

func TestAMemberKeepsItsTurnThroughARestart(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("web")
	s.obs.WatchingSince = s.now
	s.decide()
	s.expect("Progressing web:Waiting/Alone")
}
