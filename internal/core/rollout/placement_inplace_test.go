package rollout_test

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestARevisionThatKubernetesPromotedHasNoChecksOfAnother(t *testing.T) {
	canary := &v1beta1.Canary{Status: v1beta1.CanaryStatus{
		Phase: v1beta1.PhaseFailed, PromotedRevision: "v1", TakenRevision: "v2",
		History:     []v1beta1.RunRecord{{ID: 1, Revision: "v2", Outcome: v1beta1.OutcomeRolledBack}},
		Checks:      []v1beta1.CheckStatus{{Name: "errors", Result: v1beta1.CheckFail}},
		Comparisons: []v1beta1.Comparison{{Name: "latency", Verdict: v1beta1.VerdictWorse}},
	}}
	obs := rollout.Observation{
		Source: rollout.Source{Revision: "v3"}, Stable: rollout.Side{Revision: "v3", Podless: true},
		InPlace: &rollout.InPlace{Managed: true, UpdatedOutside: true},
	}
	s := rollout.Decide(canary, obs, rollout.Options{AlertReceiver: true}, epoch).Status
	if s.PromotedRevision != "v3" || len(s.Outbox) != 1 {
		t.Fatalf("promoted %q with the alerts %+v, want v3 and one alert", s.PromotedRevision, s.Outbox)
	}
	if facts := s.Outbox[0].Facts; len(s.Checks)+len(s.Comparisons) > 0 || len(facts) != 1 {
		t.Errorf("v3 is reported with the results of v2: %+v and %+v, and the alert has %+v", s.Checks,
			s.Comparisons, facts)
	}
}
