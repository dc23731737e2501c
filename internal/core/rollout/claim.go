package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Reassigned returns c's status under another claim, or under none. The deadlines start afresh,
// since nobody can say how long the Canary goes without an owner. The step and its timer are kept.
func Reassigned(c *v1beta1.Canary, claim *v1beta1.ShardClaim, now time.Time) v1beta1.CanaryStatus {
	d := &decision{Decision: Decision{Status: *c.Status.DeepCopy()}, canary: c}
	s := &d.Status
	s.Shard = claim
	if run := s.Run; run != nil {
		run.WaitingSince, run.ErrorSince, run.GateSince, run.Steering.HeldSince = nil, nil, nil, nil
	}
	if s.Phase == "" { // Argo CD's health script fails on a status that has no phase or conditions
		s.Phase = v1beta1.PhaseInitializing
		s.Conditions = []v1beta1.CanaryCondition{d.promoted()}
		stamp(&s.Conditions[0], nil, &metav1.Time{Time: now.Truncate(time.Second)})
	}
	return *s
}
