package rollout

import (
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// report completes the status, and says whether it needs storing.
func (d *decision) report() {
	s := &d.Status
	s.ObservedGeneration, s.Resources = d.canary.Generation, d.obs.Resources
	s.Provider, s.ConfigUntracked = d.obs.Provider, d.obs.ConfigUntracked
	d.mirrorFlaggerFields()
	conditions := []v1beta1.CanaryCondition{d.promoted()}
	if d.opts.KStatus {
		conditions = append(conditions, d.kstatus(conditions[0])...)
	}
	now := metav1.NewTime(d.now.Truncate(time.Second))
	for i := range conditions {
		stamp(&conditions[i], d.canary.Status.Conditions, &now)
	}
	s.Conditions = conditions
	d.holdBackEvidence()
	if d.Changed = !equality.Semantic.DeepEqual(*s, d.canary.Status); d.Changed && !d.untaken() {
		s.LastTransitionTime = &now
	}
}

// untaken is true while the status is still Flagger's. takeOver needs it as Flagger left it.
func (d *decision) untaken() bool {
	return d.Status.TakenRevision == "" && d.Status.LastAppliedSpec != ""
}

// mirrorFlaggerFields fills in the fields that only other programs read. Flagger's two hashes stay
// until there is news, so that going straight back to Flagger starts no run.
func (d *decision) mirrorFlaggerFields() {
	s, stored := &d.Status, d.canary.Status
	if d.untaken() {
		return
	}
	s.TrackedConfigs = concealSecrets(s.TrackedConfigs, d.obs.Source)
	if s.LastAppliedSpec == "" || s.Run != nil || stored.TakenRevision != "" && stored.TakenRevision != s.TakenRevision {
		s.LastAppliedSpec = s.TakenRevision
	}
	if s.LastPromotedSpec == "" || stored.PromotedRevision != "" && stored.PromotedRevision != s.PromotedRevision {
		s.LastPromotedSpec = s.PromotedRevision
	}
	if s.CanaryWeight = s.RoutedWeight; s.Run != nil && s.Run.Strategy != v1beta1.StrategyWeighted {
		s.CanaryWeight = 0
	}
}

// concealSecrets replaces each checksum against which a reader could test a guess at a Secret.
func concealSecrets(tracked map[string]string, source Source) map[string]string {
	const checksumLength = 16
	concealed := maps.Clone(tracked)
	for key, value := range tracked {
		if !strings.HasPrefix(key, "secret/") || len(value) != checksumLength {
			continue
		}
		if concealed[key] = "unknown"; value == source.Configs[key] && source.CopyTags[key] != "" {
			concealed[key] = source.CopyTags[key]
		}
	}
	return concealed
}

// promoted returns the Promoted condition. Tools match its messages, so they are Flagger's
// wherever those are true.
func (d *decision) promoted() v1beta1.CanaryCondition {
	kind := d.canary.Spec.TargetRef.Kind
	c := v1beta1.CanaryCondition{Type: v1beta1.ConditionPromoted, Status: metav1.ConditionUnknown, Reason: string(d.Status.Phase)}
	switch d.Status.Phase {
	case v1beta1.PhaseInitializing:
		c.Message = "New " + kind + " detected, starting initialization."
	case v1beta1.PhaseInitialized:
		c.Status, c.Message = metav1.ConditionTrue, kind+" initialization completed."
	case v1beta1.PhaseWaiting, v1beta1.PhaseWaitingPromotion:
		c.Message = d.awaitedByCondition()
	case v1beta1.PhaseProgressing:
		c.Message = "New revision detected, progressing canary analysis."
	case v1beta1.PhasePromoting:
		c.Message = "Canary analysis completed, starting primary rolling update."
	case v1beta1.PhaseFinalising:
		c.Message = "Canary analysis completed, routing all traffic to primary."
	case v1beta1.PhaseSucceeded:
		c.Status, c.Message = metav1.ConditionTrue, "Canary analysis completed successfully, promotion finished."
	case v1beta1.PhaseFailed:
		c.Status, c.Message = metav1.ConditionFalse, "Canary analysis failed, "+kind+d.ifInPlace(" rolled back.", " scaled to zero.")
		if d.lastRun().Outcome == v1beta1.OutcomePromotionFailed {
			c.Message = "Promotion failed, the primary did not become ready."
		}
		if d.lastRun().Command == v1beta1.VerbAbort {
			c.Message = "The release was aborted."
		}
	case v1beta1.PhaseTerminating, v1beta1.PhaseTerminated:
		c.Message = "The Canary is being deleted."
	}
	if d.blocker != "" && c.Status == metav1.ConditionUnknown {
		c.Message = d.blocker
	}
	return c
}

// kstatus restates the Promoted condition in the form that Flux and other kstatus readers wait on.
func (d *decision) kstatus(promoted v1beta1.CanaryCondition) []v1beta1.CanaryCondition {
	as := func(t v1beta1.ConditionType, status metav1.ConditionStatus) v1beta1.CanaryCondition {
		return v1beta1.CanaryCondition{Type: t, Status: status, Reason: promoted.Reason, Message: promoted.Message}
	}
	if d.blocker != "" {
		promoted.Message = d.blocker
	}
	switch {
	case d.blocker != "" || promoted.Status == metav1.ConditionFalse:
		return []v1beta1.CanaryCondition{as(v1beta1.ConditionReady, metav1.ConditionFalse), as(v1beta1.ConditionStalled, metav1.ConditionTrue)}
	case promoted.Status == metav1.ConditionTrue:
		return []v1beta1.CanaryCondition{as(v1beta1.ConditionReady, metav1.ConditionTrue)}
	default:
		return []v1beta1.CanaryCondition{as(v1beta1.ConditionReady, metav1.ConditionUnknown), as(v1beta1.ConditionReconciling, metav1.ConditionTrue)}
	}
}

// stamp gives c its times, keeping those of the stored condition for what has not changed.
func stamp(c *v1beta1.CanaryCondition, stored []v1beta1.CanaryCondition, now *metav1.Time) {
	c.LastUpdateTime, c.LastTransitionTime = now, now
	for _, old := range stored {
		if old.Type != c.Type || old.Status != c.Status {
			continue
		}
		c.LastTransitionTime = old.LastTransitionTime
		if old.Reason == c.Reason && old.Message == c.Message {
			c.LastUpdateTime = old.LastUpdateTime
		}
	}
}
