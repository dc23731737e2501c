package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func alertingEach(severities map[string]v1beta1.AlertSeverity) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) {
		for name, severity := range severities {
			s.Analysis.Alerts = append(s.Analysis.Alerts, v1beta1.CanaryAlert{
				Name: name, Severity: severity, ProviderRef: v1beta1.CrossNamespaceObjectReference{Name: name},
			})
		}
	}
}

// alertsTo returns the severities of the alerts that a receiver has had.
func (m *model) alertsTo(name string) (severities []v1beta1.AlertSeverity) {
	for _, call := range m.called(rollout.Alerts) {
		if call.Receiver.Name == name {
			severities = append(severities, call.Events[0].Severity)
		}
	}
	return severities
}

func (m *model) owedSeverities() (severities []v1beta1.AlertSeverity) {
	for _, a := range m.status().Outbox {
		if a.Hook == v1beta1.AlertAnnouncement {
			severities = append(severities, a.Severity)
		}
	}
	return severities
}

// rollingBack has ended a run while its receiver "slow" takes nothing.
func rollingBack(t *testing.T, edits ...func(*v1beta1.CanarySpec)) *model {
	t.Helper()
	receivers := alertingEach(map[string]v1beta1.AlertSeverity{
		"slow": "", "quick": "", "errors": v1beta1.SeverityError,
	})
	m := releasing(t, append(edits, receivers)...)
	m.hanging["alert slow"], m.verdicts["errors"] = true, v1beta1.CheckFail
	m.untilEnd(v1beta1.OutcomeRolledBack)
	m.elapse(time.Minute)
	return m
}

func TestAReceiverThatWaitsHoldsUpNoOtherAndEachGetsAnAlertOnce(t *testing.T) {
	m := rollingBack(t, hooks(v1beta1.PostRolloutHook))
	both := []v1beta1.AlertSeverity{v1beta1.SeverityInfo, v1beta1.SeverityError}
	equal(m, "the alerts of quick", m.alertsTo("quick"), both)
	equal(m, "post-rollout calls", len(m.called(v1beta1.PostRolloutHook)), 1)
	equal(m, "what is owed", m.owedSeverities(), both)

	var asked []string
	for _, task := range rollout.Decide(m.canary, rollout.Observation{}, m.opts, m.now).Tasks {
		asked = append(asked, fmt.Sprint(task.Receiver.Name, " ", task.Events[0].Severity))
	}
	equal(m, "the tasks after a restart", asked, []string{"slow info", "slow error"})

	clear(m.hanging)
	m.settle()
	equal(m, "the alerts", [][]v1beta1.AlertSeverity{m.alertsTo("slow"), m.alertsTo("quick"), m.alertsTo("errors")},
		[][]v1beta1.AlertSeverity{both, both, both[1:]})
	equal(m, "the outbox", m.status().Outbox, nil)
}

func TestAnErrorIsOwedForHoursAndOtherNewsForMinutes(t *testing.T) {
	m := rollingBack(t)
	m.elapse(30 * time.Minute)
	equal(m, "what is owed after half an hour", m.owedSeverities(), []v1beta1.AlertSeverity{v1beta1.SeverityError})

	late := m.now.Add(24 * time.Hour)
	restarted := rollout.Decide(m.canary, rollout.Observation{WatchingSince: late}, m.opts, late)
	equal(m, "the tasks of a controller that was away for a day", len(restarted.Tasks), 1)

	m.elapse(5 * time.Hour)
	equal(m, "what is owed after five more hours", len(m.owedSeverities()), 1)
	m.elapse(time.Hour)
	equal(m, "the outbox", m.status().Outbox, nil)
	equal(m, "Events", m.said("Alert slow was not delivered: it waited too long"), 2)
}

func TestAFullOutboxDropsTheLeastSevereAlertAndLeavesRoomForHooks(t *testing.T) {
	m := rollingBack(t, hooks(v1beta1.EventHook, v1beta1.PostRolloutHook))
	const pushes = 40
	for i := range pushes {
		m.push(fmt.Sprint("v", i+3))
		m.elapse(time.Second)
	}
	m.untilEnd(v1beta1.OutcomeRolledBack)
	m.elapse(time.Second)
	owed := m.owedSeverities()
	errors := slices.DeleteFunc(slices.Clone(owed),
		func(s v1beta1.AlertSeverity) bool { return s != v1beta1.SeverityError })
	equal(m, "alerts, and errors among them", []int{len(owed), len(errors)}, []int{30, 2})
	equal(m, "the oldest", owed[0], v1beta1.SeverityError)
	equal(m, "post-rollout calls for the last run", len(m.called(v1beta1.PostRolloutHook)), 1)
}

func TestOnlyANewAlertKeepsADeletedCanary(t *testing.T) {
	m := rollingBack(t)
	m.canary.DeletionTimestamp = &metav1.Time{Time: m.now}
	owedAt := m.status().Outbox[1].Time.Time
	fresh := rollout.Decide(m.canary, rollout.Observation{}, m.opts, owedAt)
	waited := rollout.Decide(m.canary, rollout.Observation{}, m.opts, m.now)
	equal(m, "whether it is kept", []bool{fresh.Delivering, waited.Delivering}, []bool{true, false})
	equal(m, "when that is looked at again", fresh.WakeAt, owedAt.Add(15*time.Second))
	equal(m, "the alerts that are still tried", len(waited.Tasks), 2)
}

func TestUnderACRDThatDropsSentToAnAnswerLastsAndIsReportedOnce(t *testing.T) {
	m := rollingBack(t)
	for i := range m.status().Outbox {
		m.status().Outbox[i].SentTo = nil
	}
	obs := m.observe()
	obs.Results = map[rollout.TaskID]rollout.Result{}
	asked := rollout.Decide(m.canary, obs, m.opts, m.now).Tasks
	quick := asked[slices.IndexFunc(asked, func(t rollout.Task) bool { return t.Receiver.Name == "quick" })].ID
	for _, noted := range []bool{false, true} {
		obs.Results[quick] = rollout.Result{
			Hooks: []rollout.HookResult{{Name: "quick", Failure: "no"}}, Recorded: noted,
		}
		d := rollout.Decide(m.canary, obs, m.opts, m.now)
		kept := slices.ContainsFunc(d.Tasks, func(t rollout.Task) bool { return t.ID == quick && t.Answered })
		equal(m, "kept, stored and reported", []bool{kept, d.Changed, len(d.Events) > 0}, []bool{true, !noted, !noted})
	}
}
