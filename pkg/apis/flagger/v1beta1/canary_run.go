package v1beta1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Strategy is the way in which a run exposes a revision.
type Strategy string

// The strategies. Their values are those of the deployment_strategy metric label.
const (
	StrategyWeighted  Strategy = "canary"
	StrategyBlueGreen Strategy = "blue-green"
	StrategyAB        Strategy = "ab-testing"
)

// StepName is a kind of step in a run.
type StepName string

// The kinds of step, in the order in which a run meets them.
const (
	StepClear            StepName = "Clear"
	StepConfirmRollout   StepName = "ConfirmRollout"
	StepPreStart         StepName = "PreStart"
	StepStart            StepName = "Start"
	StepPreRollout       StepName = "PreRollout"
	StepConfirmIncrease  StepName = "ConfirmIncrease"
	StepPreStep          StepName = "PreStep"
	StepMirror           StepName = "Mirror"
	StepShift            StepName = "Shift"
	StepAnalyse          StepName = "Analyse"
	StepConfirmStep      StepName = "ConfirmStep"
	StepConfirmTopWeight StepName = "ConfirmTopWeight"
	StepConfirmSwitch    StepName = "ConfirmSwitch"
	StepSwitch           StepName = "Switch"
	StepVerify           StepName = "Verify"
	StepProve            StepName = "Prove"
	StepConfirmPromotion StepName = "ConfirmPromotion"
	StepCover            StepName = "Cover"
	StepPromote          StepName = "Promote"
	StepReturn           StepName = "Return"
	StepDrain            StepName = "Drain"
	// StepWatch follows the run, and is only in the outline that clients show. Its state is in status.watch.
	StepWatch StepName = "Watch"
)

// Step is one step of a run. It describes itself, so it outlives edits to the spec.
type Step struct {
	// Name is the kind of step.
	Name StepName `json:"name"`
	// Weight is the canary weight that the step concerns.
	Weight int32 `json:"weight,omitempty"`
	// Iteration is the round of a blue/green run.
	Iteration int32 `json:"iteration,omitempty"`
	// Index is the place, from 1, of the entry of analysis.steps that it belongs to.
	Index int32 `json:"index,omitempty"`
}

// Run is one attempt to release one revision.
type Run struct {
	// ID counts the runs of this Canary, from 1.
	ID int64 `json:"id"`
	// Revision is the id of the revision being released.
	Revision string `json:"revision"`
	// Images lists the revision's container images.
	Images []string `json:"images,omitempty"`
	// Strategy is the one with which the run began.
	Strategy Strategy `json:"strategy"`
	// StartedAt is when the revision was taken up.
	StartedAt metav1.MicroTime `json:"startedAt"`
	// ScaledUpAt is when the run had passed all that holds its start, and first asked for pods.
	ScaledUpAt *metav1.MicroTime `json:"scaledUpAt,omitempty"`
	// WindowOpensAt is when the next release window opens, while the run waits for it.
	WindowOpensAt *metav1.Time `json:"windowOpensAt,omitempty"`
	// PrimaryDownSince is when a queued run found too few pods ready in a primary that may be waking from zero.
	PrimaryDownSince *metav1.MicroTime `json:"primaryDownSince,omitempty"`
	// Step is where the run stands.
	Step Step `json:"step"`
	// StepSince is when the step began.
	StepSince *metav1.MicroTime `json:"stepSince,omitempty"`
	// StepEndsAt is when an entry of analysis.steps has had its duration.
	StepEndsAt *metav1.MicroTime `json:"stepEndsAt,omitempty"`
	// TrafficStep is the place, from 1, of the entry of analysis.steps whose traffic the revision has earned.
	TrafficStep int32 `json:"trafficStep,omitempty"`
	// MatchChange is present while the route goes from one step's match to another's.
	MatchChange *MatchChange `json:"matchChange,omitempty"`
	// HoldAlerted is true once a warning has said that the step is held.
	HoldAlerted bool `json:"holdAlerted,omitempty"`
	// Mirror is true while the revision has earned a copy of the requests.
	Mirror bool `json:"mirror,omitempty"`
	// Weight is the share of traffic that the revision has earned.
	// The routed weight differs while one side lacks pods.
	Weight int32 `json:"weight,omitempty"`
	// StepBack is present while the revision has less traffic than it has earned, or is in doubt.
	StepBack *StepBack `json:"stepBack,omitempty"`
	// JudgedSince is when the revision had its traffic and was warm. No round covers earlier time.
	JudgedSince *metav1.MicroTime `json:"judgedSince,omitempty"`
	// PendingSince is when the rounds began to lack the requests or the data for a result.
	PendingSince *metav1.MicroTime `json:"pendingSince,omitempty"`
	// FailedAt is when a round last failed.
	FailedAt *metav1.MicroTime `json:"failedAt,omitempty"`
	// FreshPods is set until pods that may have started with other config are gone.
	FreshPods bool `json:"freshPods,omitempty"`
	// MakingRoom is set when the canary is given up early, so that the primary has room for its new pods.
	MakingRoom bool `json:"makingRoom,omitempty"`
	// Unrouted is set when the route has been out of place since the last round, so that the next cannot pass.
	Unrouted bool `json:"unrouted,omitempty"`
	// Unjudged is set when the revision is being promoted under skipAnalysis.
	Unjudged bool `json:"unjudged,omitempty"`
	// Steering is what people have decided about the run.
	// +optional
	Steering Steering `json:"steering,omitzero"`
	// Group is present if the run is part of a CanaryGroup's release.
	Group *RunInGroup `json:"group,omitempty"`
	// Attempt numbers the calls of this run, so that a late reply is not taken for a newer one.
	Attempt int64 `json:"attempt,omitempty"`
	// DueAt is when the step next checks or asks.
	DueAt *metav1.MicroTime `json:"dueAt,omitempty"`
	// Interim is the last round of checks, if it was made while the step waited for something else.
	Interim *InterimRound `json:"interim,omitempty"`
	// Replies holds the last reply of each webhook that holds the run or is failing.
	Replies []HookReply `json:"replies,omitempty"`
	// Gate is the state of a gate that has not let the run through at its first call.
	Gate GateState `json:"gate,omitempty"`
	// GateHook is the place, from 1, of the furthest of that gate's webhooks to have refused.
	GateHook int32 `json:"gateHook,omitempty"`
	// GateSince is when that webhook first refused.
	GateSince *metav1.MicroTime `json:"gateSince,omitempty"`
	// WaitingSince is when the run began to wait for pods or a route. The progress deadline counts from it.
	WaitingSince *metav1.MicroTime `json:"waitingSince,omitempty"`
	// Outages counts the times that the canary has lost every pod while it was being judged.
	Outages int32 `json:"outages,omitempty"`
	// PodHealth counts the restarts and readiness flaps of both sides.
	PodHealth *PodHealth `json:"podHealth,omitempty"`
	// TargetVersion is that of the target and its config, as last seen with this revision.
	TargetVersion *TargetVersion `json:"targetVersion,omitempty"`
	// LiveRead is present from when the promotion is approved until the API server has confirmed the revision.
	LiveRead *LiveRead `json:"liveRead,omitempty"`
	// InPlace is how far the pods of a StatefulSet have come.
	InPlace *InPlaceProgress `json:"inPlace,omitempty"`
	// ErrorSince is when a metric provider began to fail.
	ErrorSince *metav1.MicroTime `json:"errorSince,omitempty"`
	// RollbackAskedAt is when the rollback hooks last answered.
	RollbackAskedAt *metav1.MicroTime `json:"rollbackAskedAt,omitempty"`
}

// MatchChange paces the writes of a new match, during which the canary has no traffic.
type MatchChange struct {
	// InPlaceSince is when the last of them was seen in place.
	InPlaceSince *metav1.MicroTime `json:"inPlaceSince,omitempty"`
}

// StepBackReason is why a run has stepped back.
type StepBackReason string

// The reasons to step back.
const (
	// StepBackSuspicion lasts until a comparison has confirmed or dropped its suspicion.
	StepBackSuspicion StepBackReason = "Suspicion"
	// StepBackUnmeasured lasts until the metric providers answer again.
	StepBackUnmeasured StepBackReason = "Unmeasured"
)

// StepBack holds a run at its step with less traffic. It is no verdict.
type StepBack struct {
	// Reason is Suspicion or Unmeasured.
	Reason StepBackReason `json:"reason"`
	// Weight is the most traffic that the revision has meanwhile.
	Weight int32 `json:"weight"`
}

// InterimRound is a measurement of the metrics while a run waits for a hook, for evidence or for pods.
// It can fail the run, and cannot pass a step.
type InterimRound struct {
	// Time is when it ended.
	Time metav1.MicroTime `json:"time"`
	// Passed is true if every check passed.
	Passed bool `json:"passed,omitempty"`
	// Failed is true if it counted towards the threshold.
	Failed bool `json:"failed,omitempty"`
}

// HookReply is what a webhook answered, when that was no success.
type HookReply struct {
	// Name is the webhook's.
	Name string `json:"name"`
	// Type is the webhook's.
	Type string `json:"type"`
	// Reply gives the status code and the start of the body, or why there was no reply.
	Reply string `json:"reply"`
	// Broken is true if the webhook could not answer, and false if it said no.
	Broken bool `json:"broken,omitempty"`
}

// InPlaceProgress lets the progress deadline start afresh with each pod that becomes ready.
type InPlaceProgress struct {
	// Replicas is the size of the StatefulSet.
	Replicas int32 `json:"replicas"`
	// ReadyPods is the most pods that have been ready with the run's revision at that size.
	ReadyPods int32 `json:"readyPods"`
}

// Began is when the run first asked for pods, which a gate, a window or the queue may have put off for days.
func (r *Run) Began() time.Time { return cmp.Or(r.ScaledUpAt, &r.StartedAt).Time }

// GateState is the state of a gate that has refused, or that took long to approve.
type GateState string

// A closed gate is asked again only after another round of checks has passed. An open one has approved, and
// the run waits for a round that passes.
const (
	GateClosed GateState = "Closed"
	GateAsking GateState = "Asking"
	GateOpen   GateState = "Open"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	OutcomePromoted        Outcome = "Promoted"
	OutcomeSkippedAnalysis Outcome = "PromotedWithoutAnalysis"
	OutcomeRolledBack      Outcome = "RolledBack"
	OutcomePromotionFailed Outcome = "PromotionFailed"
	OutcomeWithdrawn       Outcome = "Withdrawn"
)

// RunRecord is a run that has ended.
type RunRecord struct {
	// ID is the number of the run.
	ID int64 `json:"id"`
	// Revision is the id of the revision that it tried.
	Revision string `json:"revision"`
	// Images lists the revision's container images.
	Images []string `json:"images,omitempty"`
	// Strategy is the one that it used.
	Strategy Strategy `json:"strategy"`
	// Outcome is Promoted, PromotedWithoutAnalysis, RolledBack, PromotionFailed or Withdrawn.
	Outcome Outcome `json:"outcome"`
	// Reason says why.
	Reason string `json:"reason"`
	// Command is the one that decided the outcome, if any: abort, promote-full, promote-config or undo.
	// It is rollback-window for a revision that was promoted by that, and group for one that its group rolled back.
	Command CommandVerb `json:"command,omitempty"`
	// Group is the name of the CanaryGroup in whose release it took part, if any.
	Group string `json:"group,omitempty"`
	// Watch is how the watch after its promotion ended, if it had one.
	Watch WatchState `json:"watch,omitempty"`
	// StartedAt is when the revision was taken up.
	StartedAt metav1.Time `json:"startedAt"`
	// EndedAt is when the outcome was reached.
	EndedAt metav1.Time `json:"endedAt"`
}
