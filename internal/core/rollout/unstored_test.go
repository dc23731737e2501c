package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// unstored says what may be done if the model's next decision cannot be stored, nor could any for some time.
func (m *model) unstored(failingFor time.Duration) rollout.Unstored {
	obs := m.observe()
	next := rollout.Decide(m.canary, obs, m.opts, m.now)
	return rollout.DecideUnstored(m.canary, obs, next, m.now.Add(-failingFor), m.now)
}

func TestARunThatCannotBeStoredKeepsItsTrafficForItsThreshold(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	equal(m, "after one interval", m.unstored(interval), rollout.Unstored{WakeAt: m.now.Add(interval)})
	equal(m, "after two", m.unstored(2*interval), rollout.Unstored{TakeBack: true, Expired: true})
	m.stable.available = 0
	equal(m, "with a primary that has no pods", m.unstored(time.Hour).TakeBack, false)
}

func TestARollbackThatCannotBeStoredTakesTheTrafficAtOnce(t *testing.T) {
	m := releasing(t)
	m.verdicts["errors"] = v1beta1.CheckFail
	m.until("the last result", func() bool { return len(m.called(v1beta1.RolloutHook)) == 2 })
	equal(m, "what may be done", m.unstored(0), rollout.Unstored{TakeBack: true})
}

func TestAPromotionThatCannotBeStoredIsLeftAlone(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepPromote, 0)
	m.until("its end", func() bool {
		if m.status().Run == nil {
			return true
		}
		equal(m, "what may be done", m.unstored(time.Hour), rollout.Unstored{})
		return false
	})
}
