package sim

import (
	"io"
	"slices"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// shareOneSlot makes two apps share one slot and a ConfigMap, which every release changes.
func shareOneSlot(s *scenario) {
	if s.spec.config, s.limit = true, 1; s.neighbour == nil {
		s.neighbour = new(s.spec)
		s.neighbour.secret = false
	}
	for i := range s.releases {
		s.releases[i].config = good
	}
}

var crowdStory = story{"CrowdStory", func(seed uint64, trace io.Writer) Report {
	return play(seed, trace, func(s *scenario) {
		s.spec.windows, s.spec.budget = seed%3 == 0, seed%2 == 0
		shareOneSlot(s)
	})
}}

// Few seeds have two apps, so this gives some stories two, and a limit of one release at a time.
func TestTwoAppsShareOneSlot(t *testing.T) {
	queued := 0
	if crowdStory.check(t, oneIn(25, 60), func(report Report) { queued += report.Queued }); queued == 0 {
		t.Error("no run was queued")
	}
}

func TestCrowdStory(t *testing.T) { crowdStory.replay(t) }

// The write that starts a run may be stored though its reply is lost, and the cache may be slow to say so.
func TestNoFaultAtAWriteGivesASlotTwice(t *testing.T) {
	onlyInFirstRange(t)
	injectAt := func(kind Fault, write int) Report {
		return play(1, nil, func(s *scenario) {
			s.spec = spec{provider: kubernetes, ladder: []int{
				25, 50,
			}, iterations: 1, interval: drain, threshold: 1, readyPercent: 100, replicas: 1, surge: 1}
			s.neighbour, s.releases, s.phaseFaults, s.crashKind, s.crashAt = nil, []release{{}}, nil, kind, write
			s.overQuota, s.racy = "", true
			shareOneSlot(s)
		})
	}
	calm := injectAt("", 0)
	if calm.Queued != 1 ||
		!slices.Equal(calm.Outcomes, []v1beta1.Outcome{v1beta1.OutcomePromoted, v1beta1.OutcomePromoted}) {
		t.Fatalf("with no fault: %+v", calm)
	}
	each(2*calm.Writes, func(n int) {
		kind, write := []Fault{LostReply, CrashAfterWrite}[n%2], (n+1)/2
		if got := injectAt(kind, write); got.Violation != nil || !slices.Equal(got.Outcomes, calm.Outcomes) {
			t.Errorf("%s, number %d: outcomes %v, violation %v", kind, write, got.Outcomes, got.Violation)
		}
	})
}
