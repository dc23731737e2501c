package rollout_test

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestTheRecordOfAStatus(t *testing.T) {
	for name, c := range map[string]struct {
		status v1beta1.CanaryStatus
		want   rollout.Record
	}{
		"at rest":  {v1beta1.CanaryStatus{TakenRevision: "v1"}, rollout.Record{Replicas: 2}},
		"rejected": {v1beta1.CanaryStatus{TakenRevision: "v2"}, rollout.Record{Rejected: "v2", Replicas: 2}},
		"on trial in a pool": {
			v1beta1.CanaryStatus{TakenRevision: "v2", Run: &v1beta1.Run{}, Capacity: &v1beta1.Capacity{Primary: 4}},
			rollout.Record{Replicas: 4},
		},
		"with a primary that is being made anew": {
			v1beta1.CanaryStatus{TakenRevision: "v1", Rebuilding: true, PrimaryReplicas: 5},
			rollout.Record{Replicas: 5},
		},
	} {
		c.status.PromotedRevision, c.want.Promoted = "v1", "v1"
		if got := rollout.RecordOf(c.status, 2); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestARestoreDoesNotTakeAFailedPromotionForProduction(t *testing.T) {
	obs := rollout.Observation{
		Source: rollout.Source{Revision: "v2"},
		Stable: rollout.Side{Revision: "v2", Desired: 4},
		Recovery: rollout.Recovery{
			Record: rollout.Record{Promoted: "v1", Rejected: "v2"}, Restored: true, Stored: true,
		},
	}
	d := rollout.Decide(&v1beta1.Canary{}, obs, rollout.Options{}, newModel(t).now)
	if s := d.Status; s.PromotedRevision != "v1" || d.Intent.Revision != "v1" || s.Run != nil ||
		s.Phase != v1beta1.PhaseFailed {
		t.Errorf("the primary is to run %q, with status %+v", d.Intent.Revision, s)
	}
}
