package doctor

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAPolicyPassesOnlyIfItWasRead(t *testing.T) {
	for name, test := range map[string]struct {
		view dryrun.View
		want []Verdict
	}{
		"read":                      {dryrun.View{}, []Verdict{Pass}},
		"forbidden":                 {dryrun.View{PolicyFromStatus: true}, []Verdict{Skip}},
		"gone, but kept by its run": {dryrun.View{Missing: []string{"CanaryPolicy standard"}}, nil},
	} {
		c := canaryChecker{view: test.view}
		c.view.Snapshot = &snapshot.Snapshot{}
		c.view.Observation.Plan.InForce = &v1beta1.Plan{Policy: "standard"}
		c.checkPolicy()
		var got []Verdict
		for _, result := range c.results {
			got = append(got, result.Verdict)
		}
		assert.Equal(t, "the verdicts on a policy that is "+name, got, test.want)
	}
}
