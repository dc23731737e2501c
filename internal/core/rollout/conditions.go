package rollout

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// conditions returns Promoted and, if asked, the same in the form that Flux and other kstatus readers wait on.
// blocker is why a person has to act, if one has to.
func (s state) conditions(blocker string, kstatus bool) []v1beta1.CanaryCondition {
	promoted, message := s.promotedCondition()
	if promoted == metav1.ConditionUnknown {
		message = cmp.Or(blocker, message)
	}
	conditions := []v1beta1.CanaryCondition{s.condition(v1beta1.ConditionPromoted, promoted, message)}
	if !kstatus && s.status.Deploy == nil {
		return conditions
	}
	ready, message := s.readyCondition(blocker)
	conditions = append(conditions, s.condition(v1beta1.ConditionReady, ready, message))
	switch ready {
	case metav1.ConditionFalse:
		return append(conditions, s.condition(v1beta1.ConditionStalled, metav1.ConditionTrue, message))
	case metav1.ConditionUnknown:
		return append(conditions, s.condition(v1beta1.ConditionReconciling, metav1.ConditionTrue, message))
	default:
		return conditions
	}
}

// readyCondition is the verdict on what the target now holds, which the phase can lag behind.
func (s state) readyCondition(blocker string) (metav1.ConditionStatus, string) {
	promoted, message := s.promotedCondition()
	switch undone := s.describeUndoneDeploy(); {
	case DeployUnconfirmed(s.canary, s.status):
		return metav1.ConditionUnknown, "Waiting for the rest of the deploy."
	case blocker != "":
		return metav1.ConditionFalse, blocker
	case promoted == metav1.ConditionUnknown:
		return promoted, message
	case s.verdictOutdated():
		return metav1.ConditionUnknown, "The last change is yet to be released."
	case promoted == metav1.ConditionFalse && s.status.Deploy != nil: // the pipeline prints it
		return promoted, s.status.Message
	case promoted == metav1.ConditionTrue && undone != "":
		return metav1.ConditionFalse, undone
	default:
		return promoted, message
	}
}

// condition keeps the times of the stored one for what has not changed.
func (s state) condition(
	t v1beta1.ConditionType, status metav1.ConditionStatus, message string,
) v1beta1.CanaryCondition {
	c := v1beta1.CanaryCondition{Type: t, Status: status, Reason: string(s.status.Phase), Message: message}
	c.LastUpdateTime, c.LastTransitionTime = new(s.second()), new(s.second())
	for _, old := range s.canary.Status.Conditions {
		if old.Type != t || old.Status != status {
			continue
		}
		if c.LastTransitionTime = old.LastTransitionTime; old.Reason == c.Reason && old.Message == message {
			c.LastUpdateTime = old.LastUpdateTime
		}
	}
	return c
}

// promotedCondition has Flagger's messages wherever those are true, since tools match them.
func (s state) promotedCondition() (metav1.ConditionStatus, string) {
	const unknown = metav1.ConditionUnknown
	switch kind := s.canary.Spec.TargetRef.Kind; s.status.Phase {
	case v1beta1.PhaseInitializing:
		return unknown, "New " + kind + " detected, starting initialization."
	case v1beta1.PhaseInitialized:
		return metav1.ConditionTrue, kind + " initialization completed."
	case v1beta1.PhaseWaiting, v1beta1.PhaseWaitingPromotion:
		return unknown, s.waitingMessage()
	case v1beta1.PhaseProgressing:
		return unknown, "New revision detected, progressing canary analysis."
	case v1beta1.PhasePromoting:
		return unknown, "Canary analysis completed, starting primary rolling update."
	case v1beta1.PhaseFinalising:
		return unknown, "Canary analysis completed, routing all traffic to primary."
	case v1beta1.PhaseSucceeded:
		return metav1.ConditionTrue, "Canary analysis completed successfully, promotion finished."
	case v1beta1.PhaseFailed:
		return metav1.ConditionFalse, s.failedMessage()
	case v1beta1.PhaseTerminating, v1beta1.PhaseTerminated:
		return unknown, "The Canary is being deleted."
	default:
		return unknown, ""
	}
}

func (s state) waitingMessage() string {
	switch run := s.status.Run; {
	case s.queued():
		return "Waiting for other releases to finish."
	case run != nil && run.Steering.Hold == v1beta1.HoldGroup:
		return "Waiting for its turn in its group."
	case run != nil && run.Steering.Hold == v1beta1.HoldWindow:
		return "Waiting for a release window."
	default:
		return "Waiting for approval."
	}
}

func (s state) failedMessage() string {
	switch last := s.lastRun(); {
	case s.failedInWatch():
		return "The revision failed its watch after the promotion."
	case last.Command == v1beta1.VerbAbort:
		return "The release was aborted."
	case last.Command == v1beta1.ByGroup:
		return "The release was taken back with its group."
	case last.Outcome == v1beta1.OutcomePromotionFailed:
		return "Promotion failed, the primary did not become ready."
	default:
		return "Canary analysis failed, " + s.canary.Spec.TargetRef.Kind + " " + s.traits.words.rolledBack + "."
	}
}
