package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The oracle refuses a second Job for one run, hook and step. This adds that none is missed.
func TestACrashAtAnyWriteRunsEachJobOnce(t *testing.T) {
	onlyInFirstRange(t)
	crash := func(kind Fault, write int) Report {
		return play(1, nil, func(s *scenario) {
			*s = scenario{
				startup: time.Second, releases: []release{{image: bad}, {image: good}}, crashKind: kind, crashAt: write,
				spec: spec{
					provider: traefik, weighted: true, ladder: []int{25, 50, 75}, steps: 2, interval: 2 * time.Second,
					threshold:    2,
					readyPercent: 100, replicas: 1, surge: 2, jobs: jobSpec{types: jobTypes},
				},
			}
		})
	}
	// The bad version has its pre-rollout Job and the good one a Job at each weight too, and each outcome has one.
	const jobs = 2 + 4
	outcomes := []v1beta1.Outcome{v1beta1.OutcomeRolledBack, v1beta1.OutcomePromoted}
	calm := crash("", 0)
	if calm.Violation != nil || calm.Jobs != jobs || !slices.Equal(calm.Outcomes, outcomes) {
		t.Fatalf("with no crash: %d Jobs, outcomes %v, violation %v", calm.Jobs, calm.Outcomes, calm.Violation)
	}
	each(2*calm.Writes, func(n int) {
		kind, write := []Fault{CrashBeforeWrite, CrashAfterWrite}[n%2], (n+1)/2
		if got := crash(kind, write); got.Violation != nil || len(got.Hits) != 1 || got.Jobs != jobs ||
			!slices.Equal(got.Outcomes, outcomes) {
			t.Errorf("%s, number %d: hits %v, %d Jobs, outcomes %v, violation %v", kind, write, got.Hits, got.Jobs,
				got.Outcomes, got.Violation)
		}
	})
}
