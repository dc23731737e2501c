package group_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAFailureUndoesTheStagesInReverseOrder(t *testing.T) {
	s := newShop(t, "db", "api", "web worker")
	s.release("db api web worker")
	s.promote("db")
	s.promote("api")
	s.status("web").Group.RollingBack = true
	s.fail("web")
	s.expect("RollingBack db:Promoted api:Promoted web:Failed worker:Waiting/RollBack")
	s.follow()
	s.expect("RollingBack db:Promoted api:Promoted web:Failed worker:RolledBack")
	s.change("web", func(c *v1beta1.CanaryStatus) { c.Group.RollingBack = false })
	s.expect("RollingBack db:Promoted api:Undoing/Undo web:Failed worker:RolledBack")
	s.follow()
	s.expect("RollingBack db:Undoing/Undo api:Undone web:Failed worker:RolledBack")
	s.follow()
	s.expect("Failed db:Undone api:Undone web:Failed worker:RolledBack")
	s.expectCondition(v1beta1.ConditionStalled)
	assert.Equal(t, "the alerts", s.alerts(), []string{"Release 1 is being taken back. Undoing db and api."})
}

func TestStopKeepsWhatWasPromotedUntilAnUndo(t *testing.T) {
	s := newShop(t, "api", "web")
	s.group.Spec.OnFailure = v1alpha1.OnFailureStop
	s.release("api web")
	s.promote("api")
	s.fail("web")
	s.expect("Failed api:Promoted web:Failed")
	s.expectMessage("production keeps api")
	s.command(v1beta1.VerbUndo)
	s.follow()
	s.expect("Failed api:Undone web:Failed")
	assert.Equal(t, "whether api returns with no approval", s.member("api").UndoneByGroup, false)
	assert.Equal(t, "the releases in the history", len(s.group.Status.History), 1)
}

func TestAMemberThatCannotBeUndoneKeepsWhatItDependsOn(t *testing.T) {
	s := newShop(t, "db", "api", "web")
	s.release("db api web")
	s.promote("db")
	s.promote("api")
	s.fail("web")
	s.change("api", func(c *v1beta1.CanaryStatus) {
		c.Group.LastUndo, c.Group.UndoRefusal = s.member("api").Instruction.ID, "it is a StatefulSet"
	})
	s.expect("Failed db:Promoted api:UndoFailed web:Failed")
	s.expectMessage("api cannot be undone: it is a StatefulSet, so production keeps db and api")
	assert.Equal(t, "the number of alerts", len(s.alerts()), 2)
}

func TestWhatFollowsAFailure(t *testing.T) {
	const failed = "Failed api:Undone web:Failed worker:RolledBack mail:RolledBack"
	const again = "Progressing api:Waiting/Proceed web:Waiting worker:Waiting mail:Waiting"
	for name, c := range map[string]struct {
		act  func(*shop)
		want string
	}{
		"a fix":                         {func(s *shop) { s.push("web", "v3") }, again},
		"a push to what it depends on":  {func(s *shop) { s.push("api", "v3") }, again},
		"retry":                         {func(s *shop) { s.command(v1beta1.VerbRetry) }, again},
		"a push to another":             {func(s *shop) { s.push("mail", "v3") }, failed},
		"a revert that others may need": {func(s *shop) { s.revert("web") }, failed},
		"a revert that none needs": {
			func(s *shop) { s.revert("web mail") }, "Progressing api:Waiting/Proceed worker:Waiting",
		},
		"a revert of all": {
			func(s *shop) { s.revert("api web worker mail") }, "Succeeded" + failed[len("Failed"):],
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := failedAtWeb(t)
			c.act(s)
			s.wait(v1alpha1.DefaultSettleTime)
			s.follow()
			s.expect(c.want)
			assert.Equal(t, "whether api returns with no approval", s.member("api").UndoneByGroup, true)
		})
	}
}

func TestAFixThatComesWithTheFailureIsNotRolledBack(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	end(s.status("api"), v1beta1.OutcomeRolledBack, "")
	s.push("api", "v3")
	s.expect("RollingBack api:Failed web:Waiting/RollBack")
	s.follow()
	s.expect("Waiting api:Waiting web:Waiting/Retry")
}

func TestAnAbortOutlastsARetryThatWasOnItsWay(t *testing.T) {
	s := failedAtWeb(t)
	s.command(v1beta1.VerbRetry)
	s.wait(v1alpha1.DefaultSettleTime)
	s.command(v1beta1.VerbAbort)
	s.follow()
	s.follow()
	s.expect("Failed api:RolledBack web:RolledBack worker:RolledBack mail:RolledBack")
}

func TestAFailedWatchTakesBackAReleaseThatHadSucceeded(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.promote("api")
	s.promote("web")
	s.change("web", func(c *v1beta1.CanaryStatus) { c.Watch = &v1beta1.Watch{State: v1beta1.WatchUndoing} })
	s.expect("RollingBack api:Promoted web:Failed")
	s.change("web", func(c *v1beta1.CanaryStatus) {
		undo(c, "v1")
		c.Watch.State = v1beta1.WatchUndone
	})
	s.follow()
	s.expect("Failed api:Undone web:Failed")
}

func TestAPersonsUndoOfOneMemberAfterTheReleaseLeavesTheRest(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.promote("api")
	s.promote("web")
	s.change("web", func(c *v1beta1.CanaryStatus) { undo(c, "v1") })
	s.expect("Succeeded api:Promoted web:Undone")
	s.expectMessage("a person has since undone web")
}

func TestAStatefulSetIsReportedUnlessLastAndRefusesAnUndo(t *testing.T) {
	s := newShop(t, "db", "index")
	s.change("db index", func(c *v1beta1.CanaryStatus) { c.Target = "StatefulSet/x" })
	assert.Equal(t, "the problems", s.group.Status.Problems, []v1beta1.Problem{{
		Reason: "MemberCannotBeUndone", Effect: v1beta1.EffectNone,
		Message: "Canary ns/db cannot be undone, so once it is promoted it and the stages before it stay: " +
			"give it the last stage to itself, or set onFailure to Stop",
	}})
	s.release("db index")
	s.promote("db")
	s.promote("index")
	assert.Equal(t, "whether an undo is accepted", s.send(group.NewCommand(s.group, v1beta1.VerbUndo)).Accepted, false)
}

func TestAMemberThatIsDeletedFailsTheRelease(t *testing.T) {
	s := newShop(t, "api web")
	s.release("api web")
	delete(s.obs.Canaries, "api")
	s.decide()
	s.expect("RollingBack api:Failed web:Waiting/RollBack")
}

func TestCommandsThatDoNotApplyChangeNothing(t *testing.T) {
	s := newShop(t, "api", "web")
	refused := func(command v1beta1.Command, want string) {
		t.Helper()
		answer := s.send(command)
		assert.Equal(t, "whether it was accepted", answer.Accepted, false)
		assert.Equal(t, "the answer", answer.Message, want)
	}
	refused(group.NewCommand(s.group, v1beta1.VerbAbort), "the group has had no release")
	s.obs.Freeze = &v1beta1.Freeze{}
	s.release("api web")
	refused(group.NewCommand(s.group, v1beta1.VerbUndo), "release 1 is under way: abort it, or let it end")
	refused(group.NewCommand(s.group, v1beta1.VerbPause),
		"a group takes approve, abort, retry and undo: send pause to one of its members")
	approval := group.NewCommand(s.group, v1beta1.VerbApprove)
	s.push("web", "v3")
	s.wait(v1alpha1.DefaultSettleTime)
	refused(approval, "it was meant for release 1 as it was, and the group has moved on: look at its status again")
	s.expect("Waiting(Freeze) api:Waiting web:Waiting")
}

func TestAnUnrelatedPushBringsBackNoSet(t *testing.T) {
	for name, takeBack := range map[string]func(*shop){
		"whose first member was reverted": func(s *shop) { s.fail("api"); s.follow(); s.revert("api") },
		"that was aborted":                func(s *shop) { s.command(v1beta1.VerbAbort); s.follow() },
		"that was undone": func(s *shop) {
			s.promote("api")
			s.promote("web")
			s.command(v1beta1.VerbUndo)
			s.follow()
			s.follow()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, "api", "web", "mail")
			s.release("api web")
			takeBack(s)
			s.release("mail")
			s.expectMessage("the change to mail waits for a fix, a revert or retry")
			assert.Equal(t, "the release", s.group.Status.Release.ID, 1)
		})
	}
}

func TestAFixHasTheSetRetriedBeforeItSettles(t *testing.T) {
	s := failedAtWeb(t)
	s.push("web", "v3")
	s.expect("Waiting api:Waiting/Retry web:Waiting worker:Waiting/Retry mail:Waiting/Retry")
}

func TestAMemberAloneKeepsAnEarlierPush(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api")
	c := s.status("api")
	c.PromotedRevision = "v2"
	end(c, v1beta1.OutcomePromoted, "")
	s.push("api", "v3")
	s.wait(v1alpha1.DefaultSettleTime)
	s.fail("api")
	s.expect("Failed api:Failed")
}

func TestARestoredGroupFindsTheSetThatWasTakenBack(t *testing.T) {
	s := failedAtWeb(t)
	s.group.Status = v1alpha1.CanaryGroupStatus{}
	s.decide()
	s.expectCondition(v1beta1.ConditionStalled)
	s.push("web", "v3")
	s.follow()
	s.wait(v1alpha1.DefaultSettleTime)
	s.expect("Progressing api:Waiting/Proceed web:Waiting worker:Waiting mail:Waiting")
}

func TestAWatchThatFailsAfterAStopIsReported(t *testing.T) {
	s := newShop(t, "api", "web")
	s.group.Spec.OnFailure = v1alpha1.OnFailureStop
	s.release("api web")
	s.promote("api")
	s.fail("web")
	s.change("api", func(c *v1beta1.CanaryStatus) {
		undo(c, "v1")
		c.Watch = &v1beta1.Watch{State: v1beta1.WatchUndone}
	})
	s.expectMessage("then api failed its watch")
	assert.Equal(t, "the outcome", s.group.Status.Release.Outcome, v1alpha1.OutcomeRolledBack)
	assert.Equal(t, "the number of alerts", len(s.alerts()), 2)
}

func TestAMemberThatIsBackAlreadyNeedsNoUndo(t *testing.T) {
	s := newShop(t, "db", "api", "web")
	s.release("db api web")
	s.promote("db")
	s.promote("api")
	s.push("api", "v1")
	s.wait(v1alpha1.DefaultSettleTime)
	s.promote("api")
	s.fail("web")
	s.expect("RollingBack db:Undoing/Undo api:Promoted web:Failed")
}

func TestAMembersUndoStopsLaterStagesAsItBegins(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.promote("api")
	s.change("api", func(c *v1beta1.CanaryStatus) {
		c.Run = &v1beta1.Run{ID: 2, Steering: v1beta1.Steering{Override: v1beta1.VerbUndo}}
	})
	s.expect("RollingBack api:Failed web:Waiting/RollBack")
}

func TestAnUndoThatWaitsForAPersonSaysSo(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.promote("api")
	s.obs.Canaries["api"].Spec.Suspend = true
	s.fail("web")
	s.wait(time.Minute)
	s.expectCondition(v1beta1.ConditionStalled)
	assert.Equal(t, "the last alert", s.alerts()[1], "The undo of release 1 is waiting.")
}
