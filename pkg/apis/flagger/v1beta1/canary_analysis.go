package v1beta1

// CanaryAnalysis sets the steps of a release and the checks that each step must pass.
//
// +kubebuilder:validation:XValidation:rule="[has(self.steps), has(self.iterations), has(self.stepWeight), has(self.stepWeights)].filter(set, set).size() <= 1",message="set only one of steps, iterations, stepWeight and stepWeights"
// +kubebuilder:validation:XValidation:rule="!has(self.steps) || !has(self.manualGates) || !has(self.manualGates.atWeights)",fieldPath=".manualGates.atWeights",reason=FieldValueForbidden,message="with steps, set approve on a step"
// +kubebuilder:validation:XValidation:rule="!has(self.steps) || !has(self.mirror) || !self.mirror",fieldPath=".mirror",reason=FieldValueForbidden,message="with steps, set mirror on a step"
// +kubebuilder:validation:XValidation:rule="!has(self.steps) || !has(self.finishEarly) || !self.finishEarly",fieldPath=".finishEarly",reason=FieldValueForbidden,message="it would skip the steps' own durations, checks and approvals: remove it, or use stepWeights"
// +kubebuilder:validation:XValidation:rule="!has(self.iterations) || !has(self.manualGates) || !has(self.manualGates.atWeights)",fieldPath=".manualGates.atWeights",reason=FieldValueForbidden,message="a release with iterations has no weights: use beforePromotion"
type CanaryAnalysis struct {
	// interval is the time between rounds of checks, such as 30s or 5m. Less than 1s counts as 1s.
	// It is required without policyRef. If neither the Canary nor its policy has one, it is 1m.
	Interval Duration `json:"interval,omitempty"`

	// threshold is how many failed rounds of checks roll a release back. 0 counts as 1.
	// It is required without policyRef. With it, 0 leaves the policy's.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Threshold int32 `json:"threshold"`

	// steps lists the steps of a release, in place of iterations, stepWeight and stepWeights.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Steps []CanaryStep `json:"steps,omitempty"`

	// watch is how long the primary is judged after a promotion. If it fails, the promotion is undone.
	Watch Duration `json:"watch,omitempty"`

	// rollbackWindow sends a return to one of the last promoted revisions straight to production.
	RollbackWindow *RollbackWindow `json:"rollbackWindow,omitempty"`

	// iterations is how many rounds a blue/green release must pass, or an A/B test if match is set.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Iterations int32 `json:"iterations,omitempty"`

	// stepWeight is the percentage of traffic that each step moves to the canary.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	StepWeight int32 `json:"stepWeight,omitempty"`

	// maxWeight is the canary's percentage of traffic at the last step. Unset or 0 means 100.
	// It has no effect with steps or stepWeights.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxWeight int32 `json:"maxWeight,omitempty"`

	// stepWeights lists the canary's percentage of traffic at each step, in rising order.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:Minimum=0
	// +kubebuilder:validation:items:Maximum=100
	// +kubebuilder:validation:XValidation:rule="self.isSorted() && self.all(w, self.indexOf(w) == self.lastIndexOf(w))",message="each weight must be above the one before it, such as [5, 25, 50]"
	StepWeights []int32 `json:"stepWeights,omitempty"`

	// stepWeightPromotion is the percentage of traffic that each step moves back to the primary
	// once it runs the new revision. Unset or 0 moves all of it at once.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	StepWeightPromotion int32 `json:"stepWeightPromotion,omitempty"`

	// primaryReadyThreshold is the percentage of its pods that the primary needs to count as ready.
	// Defaults to 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	PrimaryReadyThreshold *int32 `json:"primaryReadyThreshold,omitempty"`

	// canaryReadyThreshold is the percentage of its pods that the canary needs to count as ready.
	// Defaults to 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	CanaryReadyThreshold *int32 `json:"canaryReadyThreshold,omitempty"`

	// mirror sends the canary copies of requests, and discards its replies.
	Mirror bool `json:"mirror,omitempty"`

	// mirrorWeight is the percentage of requests that mirror copies. Unset or 0 copies all.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MirrorWeight int32 `json:"mirrorWeight,omitempty"`

	// match limits the canary to requests that satisfy at least one entry.
	// +kubebuilder:validation:MaxItems=256
	Match []AnalysisMatch `json:"match,omitempty"`

	// sessionAffinity uses cookies to keep each client on one version during a weighted release.
	SessionAffinity *SessionAffinity `json:"sessionAffinity,omitempty"`

	// metrics are the measurements that must be within bounds in each round.
	// +kubebuilder:validation:MaxItems=256
	Metrics []CanaryMetric `json:"metrics,omitempty"`

	// alerts says where to announce this Canary's releases, in place of the controller's notifier.
	// +kubebuilder:validation:MaxItems=256
	Alerts []CanaryAlert `json:"alerts,omitempty"`

	// webhooks are HTTP endpoints or Jobs that gate, test or hear about a release.
	// +kubebuilder:validation:MaxItems=256
	Webhooks []CanaryWebhook `json:"webhooks,omitempty"`

	// manualGates are the points at which a release waits for a person's approval, with no webhook.
	ManualGates *ManualGates `json:"manualGates,omitempty"`

	// warmup delays the first round of checks, so that a cold start is not judged.
	Warmup Duration `json:"warmup,omitempty"`

	// finishEarly skips the remaining steps once a round has passed and every metric that has
	// compare has its proof.
	FinishEarly bool `json:"finishEarly,omitempty"`

	// minRequests is how many of the canary's requests a built-in check needs for a result. A step
	// that has fewer waits for them. Defaults to 20; 0 judges whatever there is.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MinRequests *int32 `json:"minRequests,omitempty"`

	// evidenceTimeout is how long a step may wait for requests or data before it asks for a person's
	// approval to go on without them. Defaults to 30m.
	EvidenceTimeout Duration `json:"evidenceTimeout,omitempty"`

	// onNoData is what an empty query result means, for metrics that do not say: fail (the default),
	// hold or pass.
	OnNoData NoDataPolicy `json:"onNoData,omitempty"`

	// onError is what a provider's error means, for metrics that do not say: hold (the default) or fail.
	OnError ErrorPolicy `json:"onError,omitempty"`

	// errorTimeout is how long a provider's errors may hold a step before the release is rolled back,
	// for metrics that do not say. By default the release waits with no traffic. A StatefulSet's pods
	// cannot be left without it, so its default is 10m.
	ErrorTimeout Duration `json:"errorTimeout,omitempty"`

	// gateTimeout is how long a manual gate, or a confirm webhook that does not say, may hold a
	// release before it is rolled back. By default there is no limit.
	GateTimeout Duration `json:"gateTimeout,omitempty"`

	// holdAlertAfter is how long a step may be held before a warning is sent. Defaults to 30m; 0s sends none.
	HoldAlertAfter Duration `json:"holdAlertAfter,omitempty"`
}

// SessionAffinity describes the cookies that keep a client on one version.
//
// +kubebuilder:validation:XValidation:rule="!has(self.primaryCookieName) || self.primaryCookieName != self.cookieName",fieldPath=".primaryCookieName",message="must differ from cookieName"
type SessionAffinity struct {
	// cookieName names the cookie that keeps a client on the canary.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	CookieName string `json:"cookieName"`

	// primaryCookieName names the cookie that keeps a client on the primary. Without it, a client
	// of the primary may move to the canary on any request.
	// +kubebuilder:validation:MaxLength=4096
	PrimaryCookieName string `json:"primaryCookieName,omitempty"`

	// maxAge is the lifetime of the canary's cookie in seconds. Unset or 0 means one day.
	// +kubebuilder:default=86400
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxAge int32 `json:"maxAge,omitempty"`

	// domain is the cookies' Domain attribute.
	Domain string `json:"domain,omitempty"`

	// path is the cookies' Path attribute.
	Path string `json:"path,omitempty"`

	// sameSite is the cookies' SameSite attribute.
	// +kubebuilder:validation:Enum="";Strict;Lax;None
	SameSite string `json:"sameSite,omitempty"`

	// httpOnly hides the cookies from scripts.
	HTTPOnly bool `json:"httpOnly,omitempty"`

	// secure limits the cookies to HTTPS.
	Secure bool `json:"secure,omitempty"`

	// partitioned makes browsers keep the cookies apart for each top-level site.
	Partitioned bool `json:"partitioned,omitempty"`
}
