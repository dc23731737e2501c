package v1beta1

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// CommandAnnotation holds the last Command sent to a Canary or a CanaryGroup, as JSON.
const CommandAnnotation = "haldane.dev/command"

// CommandVerb is what a command asks for.
type CommandVerb string

// The verbs. The first six act on a run, and the rest start one. VerbPromoteFull can do either.
const (
	VerbApprove       CommandVerb = "approve"
	VerbPromote       CommandVerb = "promote"
	VerbPromoteFull   CommandVerb = "promote-full"
	VerbPause         CommandVerb = "pause"
	VerbResume        CommandVerb = "resume"
	VerbAbort         CommandVerb = "abort"
	VerbRetry         CommandVerb = "retry"
	VerbUndo          CommandVerb = "undo"
	VerbPromoteConfig CommandVerb = "promote-config"
)

// ByRollbackWindow stands where a command would, in the status of a run that returns to a revision in the rollback
// window. It cannot be sent.
const ByRollbackWindow CommandVerb = "rollback-window"

// ByGroup likewise marks a run that its CanaryGroup has rolled back, for another member's failure or for an abort.
const ByGroup CommandVerb = "group"

// Command is a person's request. It names the state that its sender saw, and is refused in any other.
type Command struct {
	// ID is above that of every earlier command to this Canary. A lower one is a replay, and is ignored.
	ID int64 `json:"id"`
	// UID is the Canary's, so that a copy of its manifest carries no command.
	UID types.UID `json:"uid"`
	// Verb is approve, promote, promote-full, pause, resume, abort, retry, undo or promote-config.
	Verb CommandVerb `json:"verb"`
	// Run is the id of the run under way, or else of the last one.
	Run int64 `json:"run,omitempty"`
	// Revision is the promoted revision for undo and promote-config. For the rest it is that of the
	// run under way, or else the one last taken up.
	Revision string `json:"revision,omitempty"`
	// Step is the one to pass, for approve and promote.
	// +optional
	Step Step `json:"step,omitzero"`
	// Hold is the one to lift, for approve and promote.
	Hold Hold `json:"hold,omitempty"`
	// To is the revision that undo returns to.
	To string `json:"to,omitempty"`
	// RestoreSecrets makes undo bring back that revision's Secret data too.
	RestoreSecrets bool `json:"restoreSecrets,omitempty"`
	// Reason is the sender's note.
	Reason string `json:"reason,omitempty"`
	// By is who the sender says they are. The controller cannot verify it.
	By string `json:"by,omitempty"`
}

// CommandRecord acknowledges a command.
type CommandRecord struct {
	Command `json:",inline"`
	// Time is when the controller answered.
	Time metav1.Time `json:"time"`
	// Accepted is false for a command that was refused, and so changed nothing.
	Accepted bool `json:"accepted"`
	// ActedOn is the id of the run that an accepted command steered or started.
	ActedOn int64 `json:"actedOn,omitempty"`
	// Message says what was done, or why nothing was.
	Message string `json:"message"`
	// Warning is a consequence that the sender may not expect.
	Warning string `json:"warning,omitempty"`
}

// maxCommandGap keeps one mistyped id from using up all later ones.
const maxCommandGap = 1000

// LastCommandID is the id of the last command that was acknowledged, or 0.
func (c *Canary) LastCommandID() int64 { return LastCommandID(c.Status.Commands) }

// LastCommandID is the id of the last of an object's acknowledged commands, or 0.
func LastCommandID(answered []CommandRecord) int64 {
	if n := len(answered); n > 0 {
		return answered[n-1].ID
	}
	return 0
}

// PendingCommand returns the command that is yet to be acknowledged, or nil if there is none.
func (c *Canary) PendingCommand() (*Command, error) { return PendingCommand(c, c.Status.Commands) }

// PendingCommand returns an object's command, unless there is none or it is among those acknowledged.
func PendingCommand(o metav1.Object, answered []CommandRecord) (*Command, error) {
	text, last := o.GetAnnotations()[CommandAnnotation], LastCommandID(answered)
	if text == "" {
		return nil, nil
	}
	var command Command
	switch err := json.Unmarshal([]byte(text), &command); {
	case err != nil:
		return nil, err
	case command.UID == "" || command.ID < 1:
		return nil, fmt.Errorf("it needs the object's uid, and the id %d", last+1)
	case command.UID != o.GetUID() || command.ID <= last:
		return nil, nil
	case command.ID > last+maxCommandGap:
		return nil, fmt.Errorf("its id is %d, and the next is %d", command.ID, last+1)
	}
	return &command, nil
}

// ManualGates are the points at which a run waits for `kubectl haldane approve`.
type ManualGates struct {
	// beforeStart holds each run before the canary is scaled up.
	BeforeStart bool `json:"beforeStart,omitempty"`

	// atWeights holds a run before the canary's percentage of traffic goes above each of these.
	// 0 holds it with its pods ready and no traffic.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:Minimum=0
	// +kubebuilder:validation:items:Maximum=100
	AtWeights []int32 `json:"atWeights,omitempty"`

	// beforePromotion holds each run before the primary takes its revision, and before a blue/green switch.
	BeforePromotion bool `json:"beforePromotion,omitempty"`
}

// Hold is a wait that a person can end.
type Hold string

// The holds. The command resume ends the first, and approve any other but the last.
const (
	HoldPaused    Hold = "Paused"
	HoldFreeze    Hold = "Freeze"
	HoldUndone    Hold = "Undone"
	HoldWindow    Hold = "Window"
	HoldQueue     Hold = "Queue"
	HoldStart     Hold = "BeforeStart"
	HoldWeight    Hold = "AtWeight"
	HoldStep      Hold = "AfterStep"
	HoldPromotion Hold = "BeforePromotion"
	// HoldEvidence also ends by itself, if the requests or the proof come after all.
	HoldEvidence Hold = "Evidence"
	// HoldGroup waits for other members of a CanaryGroup, which alone can end it.
	HoldGroup Hold = "Group"
)

// Steering is what people have decided about a run. It ends with the run.
type Steering struct {
	// Hold is why the run waits: Paused, Freeze, Undone, Window, Queue, BeforeStart, AtWeight, AfterStep,
	// BeforePromotion, Evidence or Group.
	Hold Hold `json:"hold,omitempty"`
	// HeldSince is when it began to.
	HeldSince *metav1.MicroTime `json:"heldSince,omitempty"`
	// Recheck is true while the last round of checks behind a hold has not passed.
	Recheck bool `json:"recheck,omitempty"`
	// PausedBy is who paused the run.
	PausedBy string `json:"pausedBy,omitempty"`
	// Approved lists the holds that were lifted, other than those at a weight or after a step.
	Approved []Hold `json:"approved,omitempty"`
	// ApprovedWeight is the highest weight that an approval has let in.
	ApprovedWeight int32 `json:"approvedWeight,omitempty"`
	// ApprovedStep is the place of the last entry of analysis.steps that was approved.
	ApprovedStep int32 `json:"approvedStep,omitempty"`
	// Skip is true if the current step is to be skipped.
	Skip bool `json:"skip,omitempty"`
	// SkippedBy is who last skipped a step.
	SkippedBy string `json:"skippedBy,omitempty"`
	// Override is the command for which the run has no checks and no gates: promote-full, promote-config or undo.
	// It is rollback-window for a return to a revision in that.
	Override CommandVerb `json:"override,omitempty"`
	// OverriddenBy is who sent it.
	OverriddenBy string `json:"overriddenBy,omitempty"`
}

// Freeze holds the new releases of a namespace or a cluster.
type Freeze struct {
	// Cluster is true for a freeze of every namespace.
	Cluster bool `json:"cluster,omitempty"`
	// By is who says that they set it.
	By string `json:"by,omitempty"`
	// Reason is their note.
	Reason string `json:"reason,omitempty"`
	// Since is when it was set.
	Since metav1.Time `json:"since"`
}
