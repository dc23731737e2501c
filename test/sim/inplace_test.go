package sim

import (
	"slices"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var inPlaceStory = story{"InPlaceStory", RunInPlace}

// A StatefulSet's story has fewer ways to go, so a quarter of the seeds covers them.
func TestInPlaceSeeds(t *testing.T) {
	seeds, injected, outcomes := oneIn(4, 60), map[Fault]int{}, map[v1beta1.Outcome]int{}
	inPlaceStory.check(t, seeds, func(report Report) {
		for _, hit := range report.Hits {
			injected[hit.Fault]++
		}
		for _, outcome := range report.Outcomes {
			outcomes[outcome]++
		}
	})
	if t.Logf("%d seeds, outcomes %v, faults %v", seeds.count, outcomes, injected); !coversEverything() {
		return
	}
	if missed := slices.IndexFunc(inPlaceFaults, func(f Fault) bool { return injected[f] == 0 }); missed >= 0 ||
		len(outcomes) < 5 {
		t.Errorf("the seeds miss a fault or an outcome: %v, %v", injected, outcomes)
	}
}

func TestInPlaceStory(t *testing.T) { inPlaceStory.replay(t) }
