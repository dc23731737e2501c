package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const runStarts = "info: New revision detected, progressing canary analysis."

func alerting(s *v1beta1.CanarySpec) { s.Analysis.Alerts = []v1beta1.CanaryAlert{{Name: "chat"}} }

func gateTimeout(limit v1beta1.Duration) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) { s.Analysis.GateTimeout = limit }
}

// alerts returns those sent since the last push, and each one's severity and text.
func (m *model) alerts() (sent []v1beta1.Announcement, headlines []string) {
	for _, call := range m.called(rollout.Alerts) {
		for _, a := range call.Events {
			sent, headlines = append(sent, a), append(headlines, fmt.Sprintf("%s: %s", a.Severity, a.Message))
		}
	}
	return sent, headlines
}

func (m *model) assertAlerts(want ...string) []v1beta1.Announcement {
	m.t.Helper()
	sent, headlines := m.alerts()
	equal(m, "the alerts", headlines, want)
	return sent
}

func TestEveryOutcomeSendsOneAlert(t *testing.T) {
	for name, c := range map[string]struct {
		cause           func(*model)
		headline, facts string
	}{
		"promoted": {func(*model) {}, "info: Canary analysis completed successfully, promotion finished.",
			"{Reason it passed its analysis} {errors Pass}"},
		"skipped": {func(m *model) { m.edit(skipAnalysis(true)) },
			"info: Canary analysis was skipped, promotion finished.", "{Reason spec.skipAnalysis is set}"},
		"threshold": {
			func(m *model) { m.verdicts["errors"] = v1beta1.CheckFail },
			"error: Failed checks threshold reached 2", "errors gave Fail} {errors Fail, value 7.5, max 1}",
		},
		"provider": {
			func(m *model) {
				m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.ErrorTimeout = "1m" })
				m.verdicts["errors"] = v1beta1.CheckError
			},
			"error: Metric errors could not be measured for 1m0s", "errors gave Error}",
		},
		"deadline": {func(m *model) { m.candidate.failsOn = "v2" }, "error: Progress deadline exceeded",
			"Deployment shop/web to have a ready pod"},
		"rollback hook": {func(m *model) { m.edit(hooks(v1beta1.RollbackHook)) },
			"error: Rolling back manual webhook invoked", "invoked: rollback}"},
		"promotion": {
			func(m *model) { m.stable.failsOn = "v2" },
			"error: Promotion failed, primary not ready: waiting for Deployment shop/web-primary to have 4 " +
				"ready pods " +
				"of its current template", "{Reason primary not ready",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, alerting)
			c.cause(m)
			m.settle()
			outcome := m.assertAlerts(runStarts, c.headline)[1]
			equal(m, "the revision and images", append([]string{outcome.Revision}, outcome.Images...),
				[]string{"v2", "app:v2"})
			contains(m, "the facts", fmt.Sprint(outcome.Facts), c.facts)
		})
	}
}

func TestTheFirstAlertDescribesTheCanary(t *testing.T) {
	for routing, strategy := range map[string]func(*v1beta1.CanarySpec){
		"Weight step: 20 max: 40": matching, "Weight steps: 5,25 max: 40": stepWeights(5, 25),
		"Blue/Green": blueGreen(1), "A/B Testing": abTest(1),
	} {
		t.Run(routing, func(t *testing.T) {
			m := newModel(t, strategy)
			m.opts.AlertReceiver = true
			m.settle()
			equal(m, "the facts",
				fmt.Sprint(m.assertAlerts("info: New Deployment detected, initialization completed.")[0].Facts),
				"[{Target Deployment/web.shop} {Failed checks threshold 2} {Progress deadline 600s} {Traffic routing "+
					routing+"}]")
		})
	}
}

var gateAlerts = map[v1beta1.HookType][]string{
	v1beta1.ConfirmRolloutHook:         {"warn: Canary is waiting for approval."},
	v1beta1.ConfirmTrafficIncreaseHook: {runStarts, "warn: Canary traffic increase is waiting for approval."},
	v1beta1.ConfirmPromotionHook:       {runStarts, "warn: Canary promotion is waiting for approval."},
}

func TestAClosedGateAlertsOnceUnlessMuted(t *testing.T) {
	for hook, want := range gateAlerts {
		for _, muted := range []bool{false, true} {
			t.Run(fmt.Sprint(hook, "/muted=", muted), func(t *testing.T) {
				m := releasing(t, alerting, hooks(hook),
					func(s *v1beta1.CanarySpec) { s.Analysis.Webhooks[0].MuteAlert = muted })
				m.refusing[string(hook)] = true
				m.elapse(10 * time.Minute)
				want := want
				if muted {
					want = append([]string(nil), want[:len(want)-1]...)
				}
				m.assertAlerts(want...)
				equal(m, "Events", m.said("Halt web.shop advancement waiting"), 1)
			})
		}
	}
}

func TestAGateRollsBackAtItsTimeLimit(t *testing.T) {
	for hook, before := range gateAlerts {
		t.Run(string(hook), func(t *testing.T) {
			m := releasing(t, alerting, hooks(hook), gateTimeout("25s"))
			m.refusing[string(hook)] = true
			m.until("the refusal", func() bool { return m.said("Halt") > 0 })
			refused := m.now
			contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason,
				"approval within 25s: webhook "+string(hook))
			equal(m, "the wait", m.now.Sub(refused), 25*time.Second)
			m.assertRestsOn("v1", v1beta1.PhaseFailed)
			sent, _ := m.alerts()
			equal(m, "the severity of the one further alert", []any{len(sent), sent[len(before)].Severity},
				[]any{len(before) + 1, v1beta1.SeverityError})
		})
	}
}

func TestAnApprovalGivenJustInTimeIsHeard(t *testing.T) {
	m := releasing(t, hooks(v1beta1.ConfirmRolloutHook), gateTimeout("25s"))
	m.refusing["confirm-rollout"] = true
	m.elapse(24 * time.Second)
	m.refusing["confirm-rollout"] = false
	m.untilEnd(v1beta1.OutcomePromoted)
}

func TestEachHookOfAGateHasItsOwnLimitAndAlert(t *testing.T) {
	m := releasing(t, alerting, gateTimeout("1m"), func(s *v1beta1.CanarySpec) {
		s.Analysis.Webhooks = []v1beta1.CanaryWebhook{
			{Name: "window", Type: v1beta1.ConfirmRolloutHook, GateTimeout: "1h", MuteAlert: true},
			{Name: "person", Type: v1beta1.ConfirmRolloutHook},
		}
	})
	m.refusing["window"], m.refusing["person"] = true, true
	m.elapse(10 * time.Minute)
	m.refusing["window"] = false
	m.elapse(time.Minute)
	m.assertAlerts(gateAlerts[v1beta1.ConfirmRolloutHook]...)
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "webhook person")
}

func TestALongHoldIsAnnouncedOnceForEachStep(t *testing.T) {
	const held = "warn: Canary has been held for 30m0s."
	m := releasing(t, alerting, func(s *v1beta1.CanarySpec) {
		s.Analysis.OnNoData, s.Analysis.EvidenceTimeout = v1beta1.NoDataHold, "24h"
	})
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.verdicts["errors"] = v1beta1.CheckNoData
	m.elapse(30 * time.Minute)
	m.assertAlerts(runStarts) // the step's own interval is no hold
	m.elapse(time.Hour)
	contains(m, "the facts", fmt.Sprint(m.assertAlerts(runStarts, held)[1].Facts), "errors gave NoData")

	clear(m.verdicts)
	m.untilStep(v1beta1.StepAnalyse, 40)
	m.verdicts["errors"] = v1beta1.CheckNoData
	m.elapse(time.Hour)
	m.assertAlerts(runStarts, held, held)
}

func TestWhatIsNoLongHold(t *testing.T) {
	for name, edit := range map[string]func(*v1beta1.CanarySpec){
		"a long interval": func(s *v1beta1.CanarySpec) { s.Analysis.Interval = "2h" },
		"a suspension":    func(s *v1beta1.CanarySpec) { s.Suspend = true },
		"a limit of 0s":   func(s *v1beta1.CanarySpec) { s.Analysis.HoldAlertAfter = "0s" },
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, alerting)
			m.hanging["rollout"] = true
			m.untilStep(v1beta1.StepAnalyse, 20)
			m.edit(edit)
			m.elapse(time.Hour)
			m.canary.Spec.Suspend = false
			m.elapse(time.Minute)
			m.assertAlerts(runStarts)
		})
	}
}

func TestARevisionThatAProblemKeepsWaitingAlertsOnce(t *testing.T) {
	m := releasing(t, alerting)
	m.problems = []v1beta1.Problem{problem.NoNewRun("Odd", "odd")}
	m.elapse(time.Hour)
	equal(m, "the facts", fmt.Sprint(m.assertAlerts("warn: Canary cannot be released.")[0].Facts), "[{Reason odd}]")
}
