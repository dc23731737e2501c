package clone

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestOnlyADeployThatIsHalfThereIsWaitedFor(t *testing.T) {
	secret := func(name string, versioned bool) workload.ConfigRef {
		return workload.ConfigRef{
			ConfigName: workload.ConfigName{Kind: workload.Secret, Name: name}, Optional: true, Versioned: versioned,
		}
	}
	old, extra := secret("old", false), secret("extra", false)
	promoted := &revision.Stored{View: revision.Revision{
		Reads: []workload.ConfigRef{old, extra}, Configs: []revision.Config{{ConfigName: old.ConfigName}},
	}}
	for name, c := range map[string]struct {
		has           string
		absent        workload.ConfigRef
		waits, blocks bool
	}{
		"the new one is yet to come":        {absent: secret("new", false), waits: true},
		"the old one went first":            {absent: old, waits: true},
		"it is named after the version":     {absent: secret("env.2", true), waits: true, blocks: true},
		"production does without it too":    {has: "new", absent: extra},
		"it is an addition, and is missing": {has: "old", absent: secret("env.2", true)},
	} {
		a := &app{Snapshot: &snapshot.Snapshot{Canary: &v1beta1.Canary{}}, source: revision.Source{
			Absent:  []workload.ConfigRef{c.absent},
			Configs: []revision.Config{{ConfigName: secret(c.has, false).ConfigName}},
		}}
		if a.checkAbsentConfig(promoted); a.Observation.Source.Incomplete != c.waits ||
			a.HasProblem("ConfigNotFound") != c.blocks {
			t.Errorf("%s: incomplete is %t, and the problems are %v", name, a.Observation.Source.Incomplete,
				a.Observation.Problems)
		}
	}
}
