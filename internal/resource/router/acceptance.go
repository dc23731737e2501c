package router

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// refusalIn is Pending for a gateway that sums up its verdict in one condition.
func refusalIn(condition metav1.Condition, live *unstructured.Unstructured, gateway string) string {
	switch {
	// A gateway that never sets observedGeneration must not hold a run for ever.
	case condition.ObservedGeneration != 0 && condition.ObservedGeneration < live.GetGeneration():
		return fmt.Sprintf("%s has a change that %s has not accepted yet", nameOf(live), gateway)
	case condition.Status != metav1.ConditionTrue:
		return fmt.Sprintf("%s is not accepted by %s: %s", nameOf(live), gateway, cmp.Or(condition.Message, condition.Reason, "it gives no reason"))
	default:
		return ""
	}
}

func unreadable(live *unstructured.Unstructured, err error) string {
	return fmt.Sprintf("%s cannot be read: %v", nameOf(live), err)
}

func nameOf(u *unstructured.Unstructured) string {
	return fmt.Sprintf("%s %s/%s", u.GetKind(), u.GetNamespace(), u.GetName())
}
