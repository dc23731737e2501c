package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Rotation is Secret data on its way to the primary, apart from a revision that is rejected, undone or held.
type Rotation struct {
	// From is the revision that had been taken up before the data changed.
	From string `json:"from"`
	// To is the same with the new data. The primary gets the keys in which the two differ.
	To string `json:"to"`
	// Fallback is the revision that the primary returns to if it does not become ready.
	// It is set while the primary is being updated.
	Fallback string `json:"fallback,omitempty"`
	// Since is when that update began. The progress deadline counts from it.
	Since *metav1.MicroTime `json:"since,omitempty"`
	// Failed is the revision of an update that was taken back. It is not tried again.
	Failed string `json:"failed,omitempty"`
	// Failure is why the keys have not reached the primary.
	Failure string `json:"failure,omitempty"`
}
