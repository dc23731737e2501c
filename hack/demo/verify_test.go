package main

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/load"
)

func TestARollbackPassesOnlyOnAllOfItsEvidence(t *testing.T) {
	want := expectation{tag: "bad", outcome: v1beta1.OutcomeRolledBack, serves: "2"}
	for name, c := range map[string]struct {
		spoil     func(*snapshot, *load.Outcome)
		complaint string
	}{
		"as it should be": {func(*snapshot, *load.Outcome) {}, ""},
		"another image": {func(s *snapshot, _ *load.Outcome) { s.status.History[0].Images = []string{"web:3"} },
			"tried [web:3]"},
		"promoted": {func(s *snapshot, _ *load.Outcome) {
			s.status.History[0].Outcome = v1beta1.OutcomePromoted
		}, "but was Promoted"},
		"never served": {func(s *snapshot, _ *load.Outcome) { s.traffic.toCanary = 0 }, "without having answered"},
		"never measured": {func(s *snapshot, _ *load.Outcome) { s.status.Checks[0].Result = v1beta1.CheckNoData },
			"no check was out of bounds"},
		"in the primary": {func(s *snapshot, _ *load.Outcome) { s.primary.image = "web:bad" },
			"the primary runs web:bad"},
		"still served": {func(_ *snapshot, o *load.Outcome) { o.Version = "bad" }, "got no 200"},
		"still routed": {func(_ *snapshot, o *load.Outcome) { o.Pod = "web-5d4-x" }, "got no 200"},
		"failing":      {func(_ *snapshot, o *load.Outcome) { o.Status = 500 }, "got no 200"},
	} {
		t.Run(name, func(t *testing.T) {
			after := snapshot{
				primary: side{image: "web:2"}, canary: side{image: "web:bad"}, traffic: traffic{toCanary: 150},
				status: v1beta1.CanaryStatus{
					History: []v1beta1.RunRecord{
						{ID: 2, Images: []string{"web:bad"}, Outcome: v1beta1.OutcomeRolledBack},
					},
					Checks: []v1beta1.CheckStatus{{Result: v1beta1.CheckFail}},
				},
			}
			reply := load.Outcome{Status: 200, Version: "2", Pod: "web-primary-6f7-x"}
			c.spoil(&after, &reply)
			err := want.verify(snapshot{}, after, load.Outcomes{reply})
			if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
				t.Errorf("got %v, want %q", err, c.complaint)
			}
		})
	}
}
