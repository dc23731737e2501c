package v1beta1

import "k8s.io/apimachinery/pkg/types"

// TargetState is how a target's revision stands to production's.
type TargetState string

// The states of a target.
const (
	// TargetPromoted is in production.
	TargetPromoted TargetState = "Promoted"
	// TargetTaken is on trial, or has been tried.
	TargetTaken TargetState = "Taken"
	// TargetChanged has yet to get a run.
	TargetChanged TargetState = "Changed"
)

// Membership is what a Canary reports to its CanaryGroup.
type Membership struct {
	// Name is the group's.
	Name string `json:"name"`
	// UID is the group's.
	UID types.UID `json:"uid"`
	// Target is Promoted, Taken or Changed.
	Target TargetState `json:"target,omitempty"`
	// Version is the target's value of the group's versionLabel.
	Version string `json:"version,omitempty"`
	// RollingBack is true while the revision of a run that has failed may still serve requests.
	RollingBack bool `json:"rollingBack,omitempty"`
	// LastUndo is the id of the last undo from the group that was answered.
	LastUndo int64 `json:"lastUndo,omitempty"`
	// UndoRefusal says why that could not be started.
	UndoRefusal string `json:"undoRefusal,omitempty"`
	// LastAlert is the id of the group's last alert that was taken into the outbox.
	LastAlert int64 `json:"lastAlert,omitempty"`
}

// RunInGroup is how far a run has come, for the other members of its stage.
type RunInGroup struct {
	// Alone is true if no other member has changed, so that the run goes as it would with no group.
	Alone bool `json:"alone,omitempty"`
	// Step is the one that the run is ready for, from 1. It is 0 until the run has its pods.
	Step int32 `json:"step,omitempty"`
	// Promotable is true once it has passed every step and gate.
	Promotable bool `json:"promotable,omitempty"`
	// RotatedFrom is the revision that the run had until a Secret last rotated, which is no push.
	RotatedFrom string `json:"rotatedFrom,omitempty"`
	// Warning is the run's last alert that needs a person, which the group sends in its place.
	Warning *Fact `json:"warning,omitempty"`
}
