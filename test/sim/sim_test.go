package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var mainStory = story{"Replay", Run}

func TestSeeds(t *testing.T) {
	hits, outcomes, accepted, passes := map[Hit]int{}, map[v1beta1.Outcome]int{}, map[v1beta1.CommandVerb]int{}, 0
	mainStory.check(t, oneIn(1, 0), func(report Report) {
		passes += report.Passes
		for _, hit := range report.Hits {
			hits[hit]++
		}
		for _, outcome := range report.Outcomes {
			outcomes[outcome]++
		}
		for _, verb := range report.Accepted {
			accepted[verb]++
		}
	})
	t.Logf("%d seeds, %d passes, outcomes %v, commands %v", *seedCount, passes, outcomes, accepted)
	if coversEverything() {
		checkCoverage(t, hits, outcomes)
		if len(accepted) < len(rollout.Verbs) {
			t.Errorf("of %v, only %v were carried out", rollout.Verbs, accepted)
		}
	}
}

// impossible lists the faults that have already happened in a phase: the Canary is deleted, or the target is paused.
var impossible = []Hit{{DeleteCanary, v1beta1.PhaseTerminating}, {PauseRollout, v1beta1.PhaseFinalising}}

func checkCoverage(t *testing.T, hits map[Hit]int, outcomes map[v1beta1.Outcome]int) {
	t.Helper()
	for _, fault := range Faults {
		for _, phase := range Phases {
			if hit := (Hit{fault, phase}); hits[hit] == 0 && !slices.Contains(impossible, hit) {
				t.Errorf("no seed has %q in phase %s", fault, phase)
			}
		}
	}
	for _, fault := range analysisFaults {
		if hits[Hit{fault, v1beta1.PhaseProgressing}] == 0 {
			t.Errorf("no seed has %q in a run", fault)
		}
	}
	for _, outcome := range []v1beta1.Outcome{
		v1beta1.OutcomePromoted, v1beta1.OutcomeSkippedAnalysis, v1beta1.OutcomeRolledBack,
		v1beta1.OutcomePromotionFailed, v1beta1.OutcomeWithdrawn,
	} {
		if outcomes[outcome] == 0 {
			t.Errorf("no run ends as %s", outcome)
		}
	}
}

func TestReplay(t *testing.T) { mainStory.replay(t) }

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	oneIn(100, 3).each(func(seed uint64) {
		var trace strings.Builder
		untraced := Run(seed, nil)
		assert.Equal(t, fmt.Sprint("the traced report of seed ", seed), Run(seed, &trace), untraced)
		assert.Equal(t, fmt.Sprint("the second trace of seed ", seed), mainStory.trace(seed), trace.String())
	})
}

// Seeds crash at writes of their choosing. This takes stories with no other fault, and tries every write.
func TestACrashAtAnyWriteChangesNoOutcome(t *testing.T) {
	seeds := oneIn(1000, 1)
	for i := range seeds.count {
		seed := uint64(seeds.first + i)
		crash := func(kind Fault, write int) Report {
			return play(seed, nil, func(s *scenario) {
				s.phaseFaults, s.overQuota, s.crashKind, s.crashAt = nil, "", kind, write
				s.neighbour, s.releases = nil, s.releases[:1] // the cost grows with the square of a story's length
			})
		}
		calm := crash("", 0)
		each(2*calm.Writes, func(n int) {
			kind, write := []Fault{CrashBeforeWrite, CrashAfterWrite}[n%2], (n+1)/2
			if got := crash(kind, write); got.Violation != nil || len(got.Hits) != 1 ||
				!slices.Equal(got.Outcomes, calm.Outcomes) {
				t.Errorf("seed %d, %s, number %d: hits %v, outcomes %v in place of %v, violation %v", seed, kind, write,
					got.Hits, got.Outcomes, calm.Outcomes, got.Violation)
			}
		})
	}
}
