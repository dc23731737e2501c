package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CanaryPhase is the coarse state of a Canary.
// +kubebuilder:validation:Enum="";Initializing;Initialized;Waiting;Progressing;WaitingPromotion;Promoting;Finalising;Succeeded;Failed;Terminating;Terminated
type CanaryPhase string

// The phases of a Canary.
const (
	PhaseInitializing     CanaryPhase = "Initializing"
	PhaseInitialized      CanaryPhase = "Initialized"
	PhaseWaiting          CanaryPhase = "Waiting"
	PhaseProgressing      CanaryPhase = "Progressing"
	PhaseWaitingPromotion CanaryPhase = "WaitingPromotion"
	PhasePromoting        CanaryPhase = "Promoting"
	PhaseFinalising       CanaryPhase = "Finalising"
	PhaseSucceeded        CanaryPhase = "Succeeded"
	PhaseFailed           CanaryPhase = "Failed"
	PhaseTerminating      CanaryPhase = "Terminating"
	PhaseTerminated       CanaryPhase = "Terminated"
)

// CanaryStatus reports on a Canary, and is all that the controller remembers about it.
type CanaryStatus struct {
	// Phase is the coarse state.
	// +optional
	Phase CanaryPhase `json:"phase"`
	// CanaryWeight is RoutedWeight, except that it is 0 in blue/green and A/B runs, and at a step that has a match.
	// +optional
	CanaryWeight int32 `json:"canaryWeight"`
	// FailedChecks counts the rounds of checks that failed in this run, or in its watch.
	// +optional
	FailedChecks int32 `json:"failedChecks"`
	// Iterations is the round that a blue/green run has reached.
	// +optional
	Iterations int32 `json:"iterations"`
	// LastAppliedSpec is TakenRevision. After a takeover it keeps Flagger's value until that changes.
	LastAppliedSpec string `json:"lastAppliedSpec,omitempty"`
	// LastPromotedSpec is PromotedRevision. After a takeover it keeps Flagger's value until that changes.
	LastPromotedSpec string `json:"lastPromotedSpec,omitempty"`
	// TrackedConfigs maps "configmap/<name>" to a hash of the data in the revision last taken up, and
	// "secret/<name>" to a tag that changes with the data but does not follow from it.
	TrackedConfigs map[string]string `json:"trackedConfigs,omitempty"`
	// LastTransitionTime is when the status last changed.
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
	// SessionAffinityCookie pins a client to the canary of this run.
	SessionAffinityCookie string `json:"sessionAffinityCookie,omitempty"`
	// PrimarySessionAffinityCookie pins a client to the primary.
	PrimarySessionAffinityCookie string `json:"primarySessionAffinityCookie,omitempty"`
	// PreviousSessionAffinityCookie is the canary cookie of the run before.
	PreviousSessionAffinityCookie string `json:"previousSessionAffinityCookie,omitempty"`
	// Conditions always holds Promoted, whose reason is the phase.
	Conditions []CanaryCondition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation of the spec that this status answers.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Deploy is present while the spec has a deployID.
	Deploy *Deploy `json:"deploy,omitempty"`
	// Revision is the id of the revision that the phase describes.
	Revision string `json:"revision,omitempty"`
	// TakenRevision is the id of the revision last taken up from the target.
	TakenRevision string `json:"takenRevision,omitempty"`
	// PromotedRevision is the id of the revision that the primary runs between releases.
	PromotedRevision string `json:"promotedRevision,omitempty"`
	// PreviousRevision is the id of the last one promoted before it with another template or other ConfigMaps.
	PreviousRevision string `json:"previousRevision,omitempty"`
	// EarlierRevisions lists the last ten that were in production before the promoted one, oldest first.
	EarlierRevisions []EarlierRevision `json:"earlierRevisions,omitempty"`
	// Plan is present for a Canary that has a policy or steps.
	Plan *Plan `json:"plan,omitempty"`
	// RoutedMatch is the match of the step to which the route is limited, in place of analysis.match.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	RoutedMatch []AnalysisMatch `json:"routedMatch,omitempty"`
	// RoutedWeight is the percentage of traffic routed to the canary: of matching requests, if there is a match.
	RoutedWeight int32 `json:"routedWeight,omitempty"`
	// Mirroring is true while the canary gets a copy of the requests.
	Mirroring bool `json:"mirroring,omitempty"`
	// Covering is true while the canary gets every request, because the primary cannot serve: those
	// that do not match, and those to the app's own Service.
	Covering bool `json:"covering,omitempty"`
	// HandingBack is true once a deleted Canary's traffic may return to the target.
	HandingBack bool `json:"handingBack,omitempty"`
	// Message says what the Canary is doing or waiting for, or why the last run ended.
	Message string `json:"message,omitempty"`
	// Problems lists what needs a person's attention.
	Problems []Problem `json:"problems,omitempty"`
	// Checks holds the latest result of each metric.
	Checks []CheckStatus `json:"checks,omitempty"`
	// Comparisons holds the evidence of the latest run on each metric that has compare.
	Comparisons []Comparison `json:"comparisons,omitempty"`
	// Jobs lists the hooks' Jobs that are under way and the last ten others, oldest first.
	Jobs []JobRecord `json:"jobs,omitempty"`
	// PreStarted lists the last ten revisions for which pre-start Jobs have passed.
	PreStarted []PreStartRecord `json:"preStarted,omitempty"`
	// JobVetting is present while hooks have Job specs of their own.
	JobVetting *JobVetting `json:"jobVetting,omitempty"`
	// Run is the run under way.
	Run *Run `json:"run,omitempty"`
	// Watch is that of the last promotion, under analysis.watch.
	Watch *Watch `json:"watch,omitempty"`
	// History lists the last ten runs, oldest first.
	History []RunRecord `json:"history,omitempty"`
	// Commands acknowledges the last twenty commands, oldest first.
	Commands []CommandRecord `json:"commands,omitempty"`
	// Freeze is present while new releases are held.
	Freeze *Freeze `json:"freeze,omitempty"`
	// Group is present while the Canary is a member of a CanaryGroup.
	Group *Membership `json:"group,omitempty"`
	// HoldsSlot is true from the start of a run until its pods are parked, under -max-concurrent-releases.
	HoldsSlot bool `json:"holdsSlot,omitempty"`
	// UndoneImages are those that undo took out of production. A run of them waits for approval.
	UndoneImages []string `json:"undoneImages,omitempty"`
	// Rotation is present while changed Secret keys are on their way to the primary with no run, or were taken back.
	Rotation *Rotation `json:"rotation,omitempty"`
	// Surging is true while the primary is updated with no canary to cover for it. It then starts new
	// pods before it stops old ones, even if the target's strategy is Recreate.
	Surging bool `json:"surging,omitempty"`
	// Aborting is true while an abort is being carried out in spite of spec.suspend.
	Aborting bool `json:"aborting,omitempty"`
	// Shard names the only controller that may work on this Canary. It is absent without sharding.
	Shard *ShardClaim `json:"shard,omitempty"`
	// Provider is the one in use: the spec's, or else the controller's.
	Provider string `json:"provider,omitempty"`
	// ConfigUntracked is true if the controller leaves ConfigMaps and Secrets out of revisions.
	ConfigUntracked bool `json:"configUntracked,omitempty"`
	// Capacity is the least number of pods that each side keeps while traffic may be split.
	Capacity *Capacity `json:"capacity,omitempty"`
	// Pool is present while the two sides share a number of pods, under provider replicas.
	Pool *Pool `json:"pool,omitempty"`
	// Drain is present while the target's pods may still be receiving requests.
	Drain *Drain `json:"drain,omitempty"`
	// Settling is present while the metrics of the primary's autoscaler catch up with its traffic.
	Settling *Settling `json:"settling,omitempty"`
	// ScalerCheck is present until the queries of the primary's autoscaler are seen to give data.
	ScalerCheck *ScalerCheck `json:"scalerCheck,omitempty"`
	// RequestedReplicas is the size last written to a target that has no autoscaler.
	// The primary takes a larger one at once, and a smaller one at the next promotion.
	RequestedReplicas int32 `json:"requestedReplicas,omitempty"`
	// IgnoredReplicas is the last smaller size that the primary did not take, of which an Event has warned.
	IgnoredReplicas int32 `json:"ignoredReplicas,omitempty"`
	// PrimaryReplicas is the size at which a deleted primary is made again. It is kept up to
	// date only when there is no autoscaler to find that size.
	PrimaryReplicas int32 `json:"primaryReplicas,omitempty"`
	// Rebuilding is true from when the primary is found deleted until it has that size again.
	Rebuilding bool `json:"rebuilding,omitempty"`
	// Outbox holds the announcements that are not yet delivered.
	Outbox []Announcement `json:"outbox,omitempty"`
	// Target is the workload that the primary was cloned from, as "<kind>/<name>".
	Target string `json:"target,omitempty"`
	// Resources names the optional resource types in which this Canary has objects,
	// so that they are still found after the spec stops asking for them.
	Resources []string `json:"resources,omitempty"`
}

// Deploy is what the controller has seen of spec.deployID.
type Deploy struct {
	// ID is the value that was last seen.
	ID string `json:"id"`
	// UnconfirmedSince is when it was first seen, until the controller is sure to have seen the rest of that deploy.
	UnconfirmedSince *metav1.MicroTime `json:"unconfirmedSince,omitempty"`
}

// ConditionType names a condition of a Canary.
type ConditionType string

// Ready, Reconciling and Stalled are set only under spec.deployID, or the controller's -kstatus-conditions.
const (
	ConditionPromoted    ConditionType = "Promoted"
	ConditionReady       ConditionType = "Ready"
	ConditionReconciling ConditionType = "Reconciling"
	ConditionStalled     ConditionType = "Stalled"
)

// CanaryCondition is one aspect of a Canary's state.
type CanaryCondition struct {
	// Type names the aspect.
	Type ConditionType `json:"type"`
	// Status is True, False or Unknown.
	Status metav1.ConditionStatus `json:"status"`
	// Reason is a one-word cause.
	Reason string `json:"reason"`
	// Message is the cause in a sentence.
	// +optional
	Message string `json:"message"`
	// LastUpdateTime is when the condition last changed in any way.
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
	// LastTransitionTime is when Status last changed.
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}

// ProblemEffect says how much a problem stops.
type ProblemEffect string

// The effects of a problem, mildest first.
const (
	// EffectNone stops nothing.
	EffectNone ProblemEffect = "None"
	// EffectNoNewRun lets a run under way go on, and starts no other.
	EffectNoNewRun ProblemEffect = "NoNewRun"
	// EffectNoRun also withdraws a run under way, and holds initialization. The primary is kept up.
	EffectNoRun ProblemEffect = "NoRun"
	// EffectHalt leaves every object as it is.
	EffectHalt ProblemEffect = "Halt"
)

// Problem is something wrong that only the controller can see.
type Problem struct {
	// Reason is a one-word cause.
	Reason string `json:"reason"`
	// Message names the object, the cause and the way out.
	Message string `json:"message"`
	// Effect is None, NoNewRun, NoRun or Halt.
	Effect ProblemEffect `json:"effect"`
}

// CheckResult is the outcome of one measurement.
type CheckResult string

// The results of a check.
const (
	CheckPass   CheckResult = "Pass"
	CheckFail   CheckResult = "Fail"
	CheckNoData CheckResult = "NoData"
	CheckError  CheckResult = "Error"
	// CheckPending is for a revision that has had too few requests or too little time. It neither passes nor fails.
	CheckPending CheckResult = "Pending"
)

// CheckStatus is the latest measurement of one metric.
type CheckStatus struct {
	// Name is the metric's name in the spec.
	Name string `json:"name"`
	// Result is Pass, Fail, Pending, NoData or Error.
	Result CheckResult `json:"result"`
	// Value is the worst value among the series measured.
	Value *float64 `json:"value,omitempty"`
	// Min is the lowest value that passes.
	Min *float64 `json:"min,omitempty"`
	// Max is the highest value that passes.
	Max *float64 `json:"max,omitempty"`
	// Unit is the unit of the three numbers, when it is known.
	Unit string `json:"unit,omitempty"`
	// Requests counts the canary's requests on which a built-in check was made.
	Requests *int64 `json:"requests,omitempty"`
	// MinRequests is how many it needs.
	MinRequests int32 `json:"minRequests,omitempty"`
	// DryRun is true if the result has no effect.
	DryRun bool `json:"dryRun,omitempty"`
	// Message explains any result but Pass.
	Message string `json:"message,omitempty"`
	// Trail holds up to 30 of the run's latest readings, oldest first and this one last, for plotting.
	Trail []Reading `json:"trail,omitempty"`
}

// Reading is what one round of checks found for one metric.
type Reading struct {
	// Time is when the round ended.
	Time metav1.Time `json:"time"`
	// Result is Pass, Fail, Pending, NoData or Error.
	Result CheckResult `json:"result"`
	// Value is the worst value among the series measured.
	Value *float64 `json:"value,omitempty"`
	// Weight is the canary's percentage of traffic at the time.
	Weight int32 `json:"weight,omitempty"`
}

// Capacity holds a floor for each side.
type Capacity struct {
	// Primary is the number of pods that all of the traffic needs.
	Primary int32 `json:"primary"`
	// Baseline is the primary's size when the run began. Primary rises from it as scalers add pods.
	Baseline int32 `json:"baseline,omitempty"`
	// Canary is the number of pods that the canary's share needs.
	Canary int32 `json:"canary,omitempty"`
	// Idle is true if the app had no pods, and was given these only for the release.
	Idle bool `json:"idle,omitempty"`
}

// Drain tracks requests leaving the target's pods.
type Drain struct {
	// WrittenAt is when the route was seen written, while the gateway has yet to accept it.
	WrittenAt *metav1.MicroTime `json:"writtenAt,omitempty"`
	// Since is when the route stopped sending them traffic.
	Since *metav1.MicroTime `json:"since,omitempty"`
	// CoveredSince is when they were given every request, for a primary that is to be recreated after an abort.
	CoveredSince *metav1.MicroTime `json:"coveredSince,omitempty"`
}

// Settling holds up the primary's size for a while after traffic has come to it.
type Settling struct {
	// Floor is the least number of pods.
	Floor int32 `json:"floor"`
	// Until is when its autoscaler takes over again.
	Until metav1.MicroTime `json:"until"`
}

// ScalerCheck holds up the primary's size while its autoscaler may be reading no data as no load.
type ScalerCheck struct {
	// Floor is the least number of pods.
	Floor int32 `json:"floor,omitempty"`
	// Since is when the autoscaler was asked to show data. It is absent while it is not asked, as during a run.
	Since *metav1.MicroTime `json:"since,omitempty"`
	// DataSince is when every query began to give data.
	DataSince *metav1.MicroTime `json:"dataSince,omitempty"`
	// RetryAt is when to ask again, if asking keeps the autoscaler from scaling up.
	RetryAt *metav1.MicroTime `json:"retryAt,omitempty"`
	// Finding says which query gave no data in time.
	Finding string `json:"finding,omitempty"`
}

// AlertAnnouncement is the Hook of an Announcement that goes to alert providers.
const AlertAnnouncement = "alert"

// Announcement is a call to webhooks, or an alert, that is yet to be delivered.
type Announcement struct {
	// ID is unique within the Canary.
	ID string `json:"id"`
	// Hook is the type of the webhooks to call, or "alert".
	Hook string `json:"hook"`
	// Phase is the phase to report.
	Phase CanaryPhase `json:"phase"`
	// Revision is the id of the revision concerned.
	Revision string `json:"revision,omitempty"`
	// Images lists that revision's container images.
	Images []string `json:"images,omitempty"`
	// Message is the text of the Event or the alert.
	Message string `json:"message,omitempty"`
	// Warning is true for a Warning Event.
	Warning bool `json:"warning,omitempty"`
	// Severity is that of an alert.
	Severity AlertSeverity `json:"severity,omitempty"`
	// Group is the name of the CanaryGroup that an alert is about, if it is not about the Canary.
	Group string `json:"group,omitempty"`
	// Facts are the fields of an alert.
	Facts []Fact `json:"facts,omitempty"`
	// SentTo holds a short hash of the name of each AlertProvider that has accepted or refused an alert.
	SentTo []string `json:"sentTo,omitempty"`
	// Time is when it happened.
	Time metav1.MicroTime `json:"time"`
}

// Fact is one field of an alert.
type Fact struct {
	// Name is its title.
	Name string `json:"name"`
	// Value is its text.
	Value string `json:"value"`
}
