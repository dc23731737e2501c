package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WatchState is how far the watch of a promoted revision has come.
type WatchState string

// The states of a watch.
const (
	// WatchRunning has rounds of checks still to make.
	WatchRunning WatchState = "Watching"
	// WatchUndoing has failed, and its undo is about to start.
	WatchUndoing WatchState = "Undoing"
	// WatchPassed ran its time, and its last round with a result passed.
	WatchPassed WatchState = "Passed"
	// WatchInconclusive ran its time with no such round.
	WatchInconclusive WatchState = "Inconclusive"
	// WatchEnded was cut short by a push, a command or an edit.
	WatchEnded WatchState = "Ended"
	// WatchUndone failed, and production was sent back to the revision before.
	WatchUndone WatchState = "Undone"
	// WatchFailed failed, and could not be undone.
	WatchFailed WatchState = "Failed"
)

// Watch is the judging of the primary after a promotion. It stays in the status until the next run has its verdict.
type Watch struct {
	// Run is the id of the run that promoted the revision.
	Run int64 `json:"run"`
	// Revision is the id of the revision that is watched.
	Revision string `json:"revision"`
	// Fallback is the id of the one that a failure brings back.
	Fallback string `json:"fallback"`
	// State is Watching, Undoing, Passed, Inconclusive, Ended, Undone or Failed.
	State WatchState `json:"state"`
	// Reason says why it is over.
	Reason string `json:"reason,omitempty"`
	// Since is when the primary had all of the traffic with this revision. No round covers earlier time.
	Since metav1.MicroTime `json:"since"`
	// Until is when it is to end.
	Until metav1.MicroTime `json:"until"`
	// DueAt is when the next round is made.
	DueAt *metav1.MicroTime `json:"dueAt,omitempty"`
	// PassedAt is when a round last passed.
	PassedAt *metav1.MicroTime `json:"passedAt,omitempty"`
	// FailedChecks counts the rounds that have failed.
	FailedChecks int32 `json:"failedChecks,omitempty"`
	// FailedAt is when the last of them did.
	FailedAt *metav1.MicroTime `json:"failedAt,omitempty"`
	// Pods counts the restarts and readiness flaps of the primary.
	Pods *SideHealth `json:"pods,omitempty"`
}

// Open reports whether a watch, which may be nil, has yet to reach its last state.
func (w *Watch) Open() bool { return w != nil && (w.State == WatchRunning || w.State == WatchUndoing) }

// Failed reports whether a watch, which may be nil, has found against its revision.
func (w *Watch) Failed() bool {
	return w != nil && (w.State == WatchUndoing || w.State == WatchUndone || w.State == WatchFailed)
}

// RollbackWindow lets a return to a recent revision skip its analysis.
type RollbackWindow struct {
	// revisions is how many of the revisions that were promoted before the present one it covers. 0 covers none.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	Revisions int32 `json:"revisions"`
}

// Rejection is why a revision that was once in production is outside every rollback window.
type Rejection string

// The rejections.
const (
	// RejectionUndone is for one that was undone, or failed its watch.
	RejectionUndone Rejection = "Undone"
	// RejectionReverted is for one that the target was taken back from, until it is promoted again.
	RejectionReverted Rejection = "Reverted"
	// RejectionFailed is for one that has failed a later run, until it is promoted again.
	RejectionFailed Rejection = "Failed"
)

// EarlierRevision is one that has been in production.
type EarlierRevision struct {
	// Revision is its id.
	Revision string `json:"revision"`
	// Rejection is Undone, Reverted or Failed if a return to it needs a whole run.
	Rejection Rejection `json:"rejection,omitempty"`
}
