package group

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// problemGrace is how long a member may be missing only because the rest of a sync is yet to come.
const problemGrace = 10 * time.Second

func truncated(text string) string {
	rollout.Truncate(&text, 512)
	return text
}

// completeStatus fills in what follows from the rest of the status.
func (d *decision) completeStatus() {
	status := d.status
	status.ObservedGeneration, status.Problems = d.group.Generation, rollout.TruncateProblems(status.Problems)
	for _, p := range status.Problems {
		if !slices.Contains(d.group.Status.Problems, p) {
			d.warn("%s", p.Message)
		}
	}
	for _, m := range d.members {
		if !m.inRelease() {
			m.Message = truncated(m.unavailable)
		}
	}
	ready, reason, message := d.readiness()
	if status.Message = message; len(message) > 2048 {
		status.Message = truncated(message)
	}
	set := func(t v1beta1.ConditionType, value metav1.ConditionStatus, present bool) {
		if !present {
			meta.RemoveStatusCondition(&status.Conditions, string(t))
			return
		}
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: string(t), Status: value, Reason: reason, Message: status.Message,
			ObservedGeneration: d.group.Generation, LastTransitionTime: d.second(),
		})
	}
	set(v1beta1.ConditionReady, ready, true)
	set(v1beta1.ConditionReconciling, metav1.ConditionTrue, ready == metav1.ConditionUnknown)
	set(v1beta1.ConditionStalled, metav1.ConditionTrue, ready == metav1.ConditionFalse)
}

// readiness is the verdict on what the members' targets now hold, which the phase can lag behind.
func (d *decision) readiness() (_ metav1.ConditionStatus, reason, message string) {
	status := d.status
	reason, message = string(status.Phase), status.Message
	coming := d.where(func(m member) bool { return m.joining || m.awaitsRun() })
	stuck := d.where(func(m member) bool { return m.obstacle() != "" && (m.unavailable != "" || m.changed()) })
	switch release := status.Release; {
	case release.Active() && (release.Hold == v1alpha1.HoldMember || d.any(member.holdsUndo)):
		return d.stalledAfterGrace(), "MemberUnavailable", message
	case release.Active():
		return metav1.ConditionUnknown, reason, message
	case len(coming) > 0:
		return metav1.ConditionUnknown, string(v1alpha1.PhaseWaiting), "waiting for " + names(coming)
	case status.Phase == v1alpha1.PhaseFailed:
		return metav1.ConditionFalse, reason, message
	case len(stuck) > 0:
		return d.stalledAfterGrace(), "MemberUnavailable", stuck[0].obstacle()
	default:
		return metav1.ConditionTrue, reason, message
	}
}

// stalledAfterGrace is the value of Ready for a member that needs a person. Flux gives up at once on Stalled.
func (d *decision) stalledAfterGrace() metav1.ConditionStatus {
	since := d.second()
	switch ready := meta.FindStatusCondition(d.group.Status.Conditions, string(v1beta1.ConditionReady)); {
	case ready == nil || ready.Status == metav1.ConditionTrue:
	case ready.Status == metav1.ConditionUnknown:
		since = ready.LastTransitionTime
	case ready.ObservedGeneration == d.group.Generation:
		return metav1.ConditionFalse
	}
	if d.waitUntil(since.Add(problemGrace)) {
		return metav1.ConditionFalse
	}
	return metav1.ConditionUnknown
}
