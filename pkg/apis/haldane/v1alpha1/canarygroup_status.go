package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// GroupPhase is the coarse state of a CanaryGroup.
type GroupPhase string

// The phases of a CanaryGroup.
const (
	// PhaseInitialized has no release to report.
	PhaseInitialized GroupPhase = "Initialized"
	// PhaseWaiting has a release that is settling, or is held.
	PhaseWaiting     GroupPhase = "Waiting"
	PhaseProgressing GroupPhase = "Progressing"
	PhaseRollingBack GroupPhase = "RollingBack"
	PhaseSucceeded   GroupPhase = "Succeeded"
	PhaseFailed      GroupPhase = "Failed"
)

// CanaryGroupStatus reports on a group, and is all that the controller remembers about it.
type CanaryGroupStatus struct {
	// ObservedGeneration is the generation of the spec that this status answers.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Initialized, Waiting, Progressing, RollingBack, Succeeded or Failed.
	Phase GroupPhase `json:"phase,omitempty"`
	// Message says what the group is doing or waiting for, or why the last release ended.
	Message string `json:"message,omitempty"`
	// Conditions holds Ready, and Reconciling or Stalled while one of those is true.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Problems lists what needs a person's attention.
	Problems []v1beta1.Problem `json:"problems,omitempty"`
	// Release is the one under way, or else the last.
	Release *Release `json:"release,omitempty"`
	// Members has each one's part in that release, in the order of the spec.
	Members []Member `json:"members,omitempty"`
	// History lists the last ten releases that have ended, oldest first.
	History []ReleaseRecord `json:"history,omitempty"`
	// Commands acknowledges the last twenty commands, oldest first. Their run is the id of a release.
	Commands []v1beta1.CommandRecord `json:"commands,omitempty"`
	// Version is the last value of spec.versionLabel on which the members agreed.
	Version string `json:"version,omitempty"`
	// HoldsSlot is true while the release counts as one under -max-concurrent-releases.
	HoldsSlot bool `json:"holdsSlot,omitempty"`
	// Alerts holds those that a member has yet to take into its outbox.
	Alerts []Alert `json:"alerts,omitempty"`
	// Sequence is the last id that was given to an alert or an undo.
	Sequence int64 `json:"sequence,omitempty"`
}

// The holds that only a group has. It also has Freeze, Window and Queue. The command approve ends any of them.
const (
	// HoldVersion waits for the members to have the same version.
	HoldVersion v1beta1.Hold = "Version"
	// HoldMember waits for one that is missing, or cannot be released.
	HoldMember v1beta1.Hold = "Member"
	// HoldApproval is for members that wait at gates of their own.
	HoldApproval v1beta1.Hold = "Approval"
)

// Release is one attempt to release the changed members.
type Release struct {
	// ID counts the releases of this group, from 1.
	ID int64 `json:"id"`
	// StartedAt is when its first change was seen.
	StartedAt metav1.Time `json:"startedAt"`
	// ChangedAt is when its last change was seen, until the rest of that deploy has had its time.
	ChangedAt *metav1.MicroTime `json:"changedAt,omitempty"`
	// Stage is the one that is being released, from 1.
	Stage int32 `json:"stage,omitempty"`
	// Step is the last that all of that stage may take. It is 0 until they all have their pods.
	Step int32 `json:"step,omitempty"`
	// Alone is true while it has one member, which is released as if it had no group.
	Alone bool `json:"alone,omitempty"`
	// Admitted is true once no freeze, window or limit holds it. A further change asks again.
	Admitted bool `json:"admitted,omitempty"`
	// OwnWindows is true if the members' release windows are never open at once, so that each waits for its own.
	OwnWindows bool `json:"ownWindows,omitempty"`
	// Hold is why it waits: Version, Member, Freeze, Window, Queue or Approval.
	Hold v1beta1.Hold `json:"hold,omitempty"`
	// Approved lists the holds that were lifted since its last change.
	Approved []v1beta1.Hold `json:"approved,omitempty"`
	// Alerted has a short hash of each warning that was sent, so that none is sent for each member.
	Alerted []string `json:"alerted,omitempty"`
	// Failure is present once the release has failed, or a person has taken it back.
	Failure *Failure `json:"failure,omitempty"`
	// Outcome is set once it has ended.
	Outcome Outcome `json:"outcome,omitempty"`
}

// Active reports whether a release, which may be nil, has yet to end.
func (r *Release) Active() bool { return r != nil && r.Outcome == "" }

// Failure is why a release is taken back.
type Failure struct {
	// Reason names the member that failed or the person who sent a command, and the cause.
	Reason string `json:"reason"`
	// Command is abort or undo, if a person sent one.
	Command v1beta1.CommandVerb `json:"command,omitempty"`
	// Undo is true if the members that were promoted go back too.
	Undo bool `json:"undo,omitempty"`
}

// Outcome is how a release ended.
type Outcome string

// The outcomes of a release.
const (
	// OutcomePromoted has every changed member in production.
	OutcomePromoted Outcome = "Promoted"
	// OutcomeRolledBack has none of them there.
	OutcomeRolledBack Outcome = "RolledBack"
	// OutcomeStopped has some: those that onFailure: Stop has left, or that could not be undone.
	OutcomeStopped Outcome = "Stopped"
	// OutcomeWithdrawn had all of its changes reverted.
	OutcomeWithdrawn Outcome = "Withdrawn"
)

// MemberState is a member's part in a release.
type MemberState string

// The states of a member.
const (
	MemberUnchanged   MemberState = "Unchanged"
	MemberWaiting     MemberState = "Waiting"
	MemberProgressing MemberState = "Progressing"
	MemberPromoted    MemberState = "Promoted"
	// MemberFailed is why the release is taken back, and MemberRolledBack was stopped for that.
	MemberFailed     MemberState = "Failed"
	MemberRolledBack MemberState = "RolledBack"
	MemberUndoing    MemberState = "Undoing"
	MemberUndone     MemberState = "Undone"
	// MemberUndoFailed is still in production.
	MemberUndoFailed MemberState = "UndoFailed"
)

// Member is one Canary's part in a release.
type Member struct {
	// Name is the Canary's.
	Name string `json:"name"`
	// Stage counts from 1.
	Stage int32 `json:"stage"`
	// State is Unchanged, Waiting, Progressing, Promoted, Failed, RolledBack, Undoing, Undone or UndoFailed.
	State MemberState `json:"state"`
	// Message says why it is held, has failed or cannot be released.
	Message string `json:"message,omitempty"`
	// Revision is the id of the one that it has in this release.
	Revision string `json:"revision,omitempty"`
	// Images lists that revision's container images.
	Images []string `json:"images,omitempty"`
	// From is the id of the revision that it had in production before, which an undo brings back.
	From string `json:"from,omitempty"`
	// InProduction is true from its first promotion in this release until that is undone.
	InProduction bool `json:"inProduction,omitempty"`
	// CannotUndo is true if its kind of target has no undo, as a StatefulSet has none.
	CannotUndo bool `json:"cannotUndo,omitempty"`
	// UndoneByGroup is true if it was undone for another's failure, so that it may return with no approval.
	UndoneByGroup bool `json:"undoneByGroup,omitempty"`
	// Gate is present while its run waits for approval.
	Gate *Gate `json:"gate,omitempty"`
	// UID is the Canary's. It is absent while that is missing, or is not the group's.
	UID types.UID `json:"uid,omitempty"`
	// LastRun is the id of its last run whose end has been counted.
	LastRun int64 `json:"lastRun,omitempty"`
	// Instruction is what the Canary is to do. With none, a run of it waits.
	// +optional
	Instruction Instruction `json:"instruction,omitzero"`
}

// Gate is where a member's run waits for a person.
type Gate struct {
	// Run is the id of that run.
	Run int64 `json:"run"`
	// Step is where it stands.
	Step v1beta1.Step `json:"step"`
	// Hold is why it waits.
	Hold v1beta1.Hold `json:"hold"`
	// Approved is true once the group has been sent approve for it.
	Approved bool `json:"approved,omitempty"`
}

// Action is what an instruction asks for.
type Action string

// The actions.
const (
	// ActionAlone lets a run go as it would with no group.
	ActionAlone Action = "Alone"
	// ActionProceed lets a run start, and take the steps up to a given one. ActionPromote lets it finish.
	ActionProceed Action = "Proceed"
	ActionPromote Action = "Promote"
	// ActionRestart withdraws a run, since an earlier stage has changed.
	ActionRestart  Action = "Restart"
	ActionRollBack Action = "RollBack"
	// ActionRetry starts a run of the revision that was taken back.
	ActionRetry Action = "Retry"
	ActionUndo  Action = "Undo"
)

// Instruction is what a member is to do. It names the state that it is meant for, and has no effect in any other.
type Instruction struct {
	// Action is Alone, Proceed, Promote, Restart, RollBack, Retry or Undo.
	Action Action `json:"action"`
	// Run is the id of the run under way, or for Retry of the last one.
	Run int64 `json:"run,omitempty"`
	// Step is the last that the run may take.
	Step int32 `json:"step,omitempty"`
	// ID is that of an undo, which the member acknowledges.
	ID int64 `json:"id,omitempty"`
}

// ReleaseRecord is a release that has ended.
type ReleaseRecord struct {
	// ID is the number of the release.
	ID int64 `json:"id"`
	// Outcome is Promoted, RolledBack, Stopped or Withdrawn.
	Outcome Outcome `json:"outcome"`
	// Reason says why.
	Reason string `json:"reason"`
	// Version is the value of spec.versionLabel, if the members had one.
	Version string `json:"version,omitempty"`
	// Members lists those that took part.
	Members []MemberRecord `json:"members,omitempty"`
	// StartedAt is when its first change was seen.
	StartedAt metav1.Time `json:"startedAt"`
	// EndedAt is when the outcome was reached.
	EndedAt metav1.Time `json:"endedAt"`
}

// MemberRecord is how a release ended for one member.
type MemberRecord struct {
	// Name is the Canary's.
	Name string `json:"name"`
	// Revision is the id of the one that was tried.
	Revision string `json:"revision,omitempty"`
	// State is the one that it ended in.
	State MemberState `json:"state"`
}

// Alert is about the whole release. Each receiver that any member has gets it once, from one of them.
type Alert struct {
	// ID is above that of every earlier one.
	ID int64 `json:"id"`
	// Severity is info, warn or error.
	Severity v1beta1.AlertSeverity `json:"severity"`
	// Message is its text.
	Message string `json:"message"`
	// Facts are its fields.
	Facts []v1beta1.Fact `json:"facts,omitempty"`
	// Senders lists the members that deliver it.
	Senders []Sender `json:"senders"`
}

// Sender is a member that delivers an alert.
type Sender struct {
	// Name is the Canary's.
	Name string `json:"name"`
	// Skip has a short hash of each of its AlertProviders that another member delivers to.
	Skip []string `json:"skip,omitempty"`
}
