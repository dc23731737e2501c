package group_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestStagesGoInOrderAndTheirMembersTogether(t *testing.T) {
	s := newShop(t, "api", "cache", "web worker")
	s.expectCondition(v1beta1.ConditionReady)
	s.push("worker web", "v2")
	s.wait(4 * time.Second)
	s.push("api", "v2")
	s.wait(4 * time.Second)
	s.expect("Waiting api:Waiting web:Waiting worker:Waiting")
	s.expectCondition(v1beta1.ConditionReconciling)
	assert.Equal(t, "the timer", s.last.WakeAt, s.now.Add(time.Second))
	s.wait(time.Second)
	s.expect("Progressing api:Waiting/Proceed web:Waiting worker:Waiting")
	s.promote("api")
	s.reach("web", 1)
	s.expect("Progressing api:Promoted web:Progressing/Proceed worker:Waiting/Proceed")
	s.expectMessage("stage 3 of 3: waiting for worker to start")
	s.reach("worker", 1)
	s.reach("web", 2)
	s.expect("Progressing api:Promoted web:Progressing/Proceed1 worker:Progressing/Proceed1")
	s.reach("worker", 0) // it has one step, and holds nobody back
	s.reach("web", 3)
	s.expect("Progressing api:Promoted web:Progressing/Proceed3 worker:Progressing/Proceed3")
	s.change("worker", func(c *v1beta1.CanaryStatus) { c.Run.Steering.Recheck = true })
	s.reach("web", 0)
	s.expect("Progressing api:Promoted web:Progressing/Proceed worker:Progressing/Proceed")
	s.change("worker", func(c *v1beta1.CanaryStatus) { c.Run.Steering.Recheck = false })
	s.expect("Progressing api:Promoted web:Progressing/Promote worker:Progressing/Promote")
	s.promote("web worker")
	s.expect("Succeeded api:Promoted web:Promoted worker:Promoted")
	s.expectCondition(v1beta1.ConditionReady)
	assert.Equal(t, "the alerts", s.alerts(), []string{"Release 1 has promoted api, web and worker."})
	assert.Equal(t, "the timer at rest", s.last.WakeAt, time.Time{})
}

func TestAMemberAloneIsLeftToItself(t *testing.T) {
	s := newShop(t, "api", "web")
	s.obs.Freeze, s.obs.Limited = &v1beta1.Freeze{}, true
	s.release("api")
	s.expect("Progressing api:Waiting/Alone")
	s.fail("api")
	s.expect("Failed api:Failed")
	s.release("web")
	s.expect("Progressing web:Waiting/Alone")
	assert.Equal(t, "the slot", s.group.Status.HoldsSlot, false)
	assert.Equal(t, "the alerts", s.alerts(), nil)
}

func TestAMemberThatWasAloneDoesNotSlipThroughAFreeze(t *testing.T) {
	s := newShop(t, "api", "web")
	s.obs.Freeze = &v1beta1.Freeze{}
	s.release("api")
	s.release("web")
	s.expect("Waiting(Freeze) api:Waiting web:Waiting")
}

func TestAPushToAnEarlierStageRestartsTheLater(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.promote("api")
	s.reach("web", 2)
	s.push("api", "v3")
	s.expect("Progressing api:Waiting web:Progressing/Restart")
	s.push("web", "v2")
	s.wait(v1alpha1.DefaultSettleTime)
	s.fail("api")
	s.follow()
	s.expect("RollingBack api:Failed/Undo web:RolledBack")
	assert.Equal(t, "what api goes back to", s.member("api").From, "v1")
}

func TestNothingIsPromotedWhileAPushSettles(t *testing.T) {
	s := newShop(t, "api", "web")
	s.release("api web")
	s.push("web", "v3")
	s.reach("api", 0)
	s.expect("Progressing api:Progressing/Proceed web:Waiting")
	s.wait(v1alpha1.DefaultSettleTime)
	s.expect("Progressing api:Progressing/Promote web:Waiting")
}

func TestARevertInMidRelease(t *testing.T) {
	for reverted, want := range map[string]string{
		"web":     "Progressing api:Waiting/Alone",
		"api":     "RollingBack api:Failed web:Waiting/RollBack",
		"api web": "Succeeded",
	} {
		s := newShop(t, "api", "web")
		s.release("api web")
		s.revert(reverted)
		s.wait(v1alpha1.DefaultSettleTime)
		s.expect(want)
	}
}

func TestAVersionStandsInPlaceOfTheTime(t *testing.T) {
	s := newShop(t, "api", "cache", "web")
	s.group.Spec.VersionLabel = "version"
	label := func(names, version string) {
		s.change(names, func(c *v1beta1.CanaryStatus) { c.Group.Version = version })
	}
	label("api cache web", "1")
	s.status("web").Group.Version = "2"
	s.push("web", "v2")
	s.wait(time.Hour)
	s.expect("Waiting(Version) web:Waiting")
	s.expectMessage("waiting for api and cache to have version=2")
	label("cache", "2")
	s.change("api", func(c *v1beta1.CanaryStatus) { c.Group.Version, c.Group.Target = "2", v1beta1.TargetChanged })
	s.push("api", "v2")
	s.expect("Progressing api:Waiting/Proceed web:Waiting")
	s.promote("api")
	s.promote("web")

	s.push("web", "v3") // config alone, under the same version
	s.expect("Waiting web:Waiting")
	s.wait(v1alpha1.DefaultSettleTime)
	s.expect("Progressing web:Waiting/Alone")
	s.promote("web")

	s.status("web").Group.Version = "2.1"
	s.push("web", "v4")
	s.command(v1beta1.VerbApprove)
	s.promote("web")
	s.push("web", "v5")
	s.expectMessage("waiting for api and cache to have version=2.1")
}

func TestANewControllerStartsNothingBeforeItHasSeenTheMembers(t *testing.T) {
	s := newShop(t, "api", "web")
	s.push("web", "v2")
	s.obs.WatchingSince = s.now.Add(time.Hour)
	s.wait(time.Hour)
	s.expect("Waiting web:Waiting")
	s.wait(v1alpha1.DefaultSettleTime)
	s.expect("Progressing web:Waiting/Alone")
}
