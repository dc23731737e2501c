package sim

import (
	"slices"
	"testing"
	"time"

	groups "github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

var groupStory = story{"GroupStory", RunGroup}

func TestGroups(t *testing.T) {
	seeds, struck, all := oneIn(50, 2), map[Fault]int{}, GroupReport{Checked: map[int]int{}}
	groupStory.check(t, seeds, func(report Report) {
		for _, hit := range report.Hits {
			struck[hit.Fault]++
		}
		g := report.Group
		all.Outcomes, all.Accepted = append(all.Outcomes, g.Outcomes...), append(all.Accepted, g.Accepted...)
		all.Aimed = append(all.Aimed, g.Aimed...)
		for rule, n := range g.Checked {
			all.Checked[rule] += n
		}
	})
	t.Logf("%d seeds, %d releases, checks by rule %v", seeds.count, len(all.Outcomes), all.Checked)
	if !coversEverything() {
		return
	}
	demand(t, "the fault", GroupFaults, func(f Fault) bool { return struck[f] > 0 })
	demand(t, "a fault aimed at", memberNames, among(all.Aimed))
	demand(t, "the accepted command", groups.Verbs, among(all.Accepted))
	demand(t, "anything to judge by rule", []int{16, 17, 18, 19}, func(rule int) bool { return all.Checked[rule] > 0 })
	demand(t, "the outcome", []v1alpha1.Outcome{
		v1alpha1.OutcomePromoted, v1alpha1.OutcomeRolledBack, v1alpha1.OutcomeStopped, v1alpha1.OutcomeWithdrawn,
	}, among(all.Outcomes))
}

func among[T comparable](seen []T) func(T) bool {
	return func(wanted T) bool { return slices.Contains(seen, wanted) }
}

func demand[T any](t *testing.T, what string, wanted []T, seen func(T) bool) {
	t.Helper()
	if lacking := slices.DeleteFunc(slices.Clone(wanted), seen); len(lacking) > 0 {
		t.Errorf("no seed has %s %+v", what, lacking)
	}
}

func TestGroupStory(t *testing.T) { groupStory.replay(t) }

// badFrontEnd releases an API and a worker, takes both back for the front end, and releases all three after its fix.
func badFrontEnd(edit func(*scenario)) Report {
	return playGroup(1, nil, func(s *scenario) {
		small := spec{
			provider: traefik, weighted: true, ladder: []int{25, 50}, steps: 1, interval: 2 * time.Second,
			threshold: 1, readyPercent: 100, replicas: 1, surge: 2, alerts: true,
		}
		worker := small
		worker.provider, worker.worker = replicas, true
		*s = scenario{startup: time.Second, spec: small, grouped: &groupScenario{
			specs:  map[string]spec{"api": small, "worker": worker},
			stages: [][]string{{"api"}, {"worker"}, {"web"}}, settleTime: v1alpha1.DefaultSettleTime,
			syncs: []changes{{"api": {image: good}, "worker": {image: good}, "web": {image: bad}}},
		}}
		edit(s)
	})
}

// No member has a run while the front end drains, and the other app is first to have a pass after the restart.
func TestARestartKeepsTheSlotOfAGroupThatIsRollingBack(t *testing.T) {
	onlyInFirstRange(t)
	got := badFrontEnd(func(s *scenario) {
		s.limit, s.grouped.specs["other"] = 1, s.spec
		s.grouped.faults = []aimedFault{
			{phaseFault: phaseFault{fault: Push}, member: "other", groupPhase: v1alpha1.PhaseProgressing},
			{
				phaseFault: phaseFault{fault: Crash, delay: drain / 2},
				member:     "web",
				groupPhase: v1alpha1.PhaseRollingBack,
			},
		}
	})
	if got.Violation != nil || got.Queued == 0 || len(got.Hits) != 2 {
		t.Errorf("violation %v, hits %v, queued %d times", got.Violation, got.Hits, got.Queued)
	}
}

// This crashes after each write of the group's status. The later ranges of a soak do so after the members' writes too.
func TestACrashAtAnyWriteChangesNoGroup(t *testing.T) {
	asTold := func(r Report) bool {
		return r.Violation == nil &&
			slices.Equal(r.Group.Outcomes, []v1alpha1.Outcome{v1alpha1.OutcomeRolledBack, v1alpha1.OutcomePromoted}) &&
			slices.Equal(r.Outcomes, []v1beta1.Outcome{
				promoted, promoted, rolledBack, unanalysed, unanalysed, promoted, promoted, promoted,
			})
	}
	calm := badFrontEnd(func(*scenario) {})
	if !asTold(calm) {
		t.Fatalf("with no crash: %+v, violation %v", calm, calm.Violation)
	}
	if *seedCount < fullCount {
		return
	}
	each(calm.Writes-calm.WritesToInitialize, func(n int) {
		write := calm.WritesToInitialize + n
		if *firstSeed == 1 && !slices.Contains(calm.Group.Writes, write) {
			return
		}
		got := badFrontEnd(func(s *scenario) { s.crashKind, s.crashAt = CrashAfterWrite, write })
		if len(got.Hits) == 0 || !asTold(got) {
			t.Errorf("a crash after write %d: %+v, violation %v", write, got, got.Violation)
		}
	})
}
