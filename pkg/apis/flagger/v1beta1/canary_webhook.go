package v1beta1

// CanaryWebhook is an HTTP endpoint that is called, or a Job that is run, at one point in a release.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) || has(self.job)",fieldPath=".url",reason=FieldValueRequired,message="set url or job"
// +kubebuilder:validation:XValidation:rule="!has(self.job) || !(has(self.url) || has(self.metadata) || has(self.headersSecretRef) || has(self.disableTLS) || has(self.gateTimeout) || has(self.muteAlert))",fieldPath=".job",message="a hook with a job takes only name, type, timeout and retries"
// +kubebuilder:validation:XValidation:rule="!has(self.job) || !has(self.type) || size(self.type) == 0 || self.type in ['pre-start', 'pre-rollout', 'rollout', 'post-rollout']",fieldPath=".type",message="a hook with a job must be pre-start, pre-rollout, rollout or post-rollout"
// +kubebuilder:validation:XValidation:rule="has(self.job) || !has(self.type) || self.type != 'pre-start'",fieldPath=".job",reason=FieldValueRequired,message="a pre-start hook runs a Job: set job, or use confirm-rollout to call a URL"
type CanaryWebhook struct {
	// name identifies the webhook in events and status.
	Name string `json:"name"`

	// type is the point in the release at which to call it. Defaults to rollout.
	Type HookType `json:"type,omitempty"`

	// url receives a POST with a JSON body. A 2xx reply is a success.
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule="self.matches('(?i)^https?://.')",message="must be a URL that starts with http:// or https://"
	URL string `json:"url,omitempty"`

	// job is run in place of a call to url, once for each step of a run. If it fails, the release is
	// rolled back whatever the threshold.
	Job *HookJob `json:"job,omitempty"`

	// timeout limits each attempt. Defaults to 10s. For a job it limits all attempts together, and defaults to 10m.
	Timeout Duration `json:"timeout,omitempty"`

	// retries is how many more attempts to make after one fails for a reason that may pass.
	// For a job it is the backoffLimit.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Retries int32 `json:"retries,omitempty"`

	// disableTLS accepts any certificate from the server. The connection is still encrypted.
	DisableTLS bool `json:"disableTLS,omitempty"`

	// headersSecretRef names a Secret in the Canary's namespace whose keys and values are sent as
	// request headers. The Secret must have the label haldane.dev/webhook-headers=true.
	HeadersSecretRef *SecretReference `json:"headersSecretRef,omitempty"`

	// gateTimeout is how long this webhook may hold the release, if it is one of the confirm types.
	// The release is then rolled back. Defaults to analysis.gateTimeout.
	GateTimeout Duration `json:"gateTimeout,omitempty"`

	// muteAlert drops the alert that is sent when this webhook makes the release wait.
	MuteAlert bool `json:"muteAlert,omitempty"`

	// metadata is passed to the endpoint in the request body.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// HookType is the point in a release at which a webhook is called.
//
// +kubebuilder:validation:Enum="";confirm-rollout;pre-start;pre-rollout;rollout;confirm-traffic-increase;confirm-promotion;post-rollout;rollback;event
type HookType string

const (
	// ConfirmRolloutHook must succeed before the canary is scaled up.
	ConfirmRolloutHook HookType = "confirm-rollout"
	// PreStartHook is a Job that must pass once for each revision, before any of its pods start.
	PreStartHook HookType = "pre-start"
	// PreRolloutHook must succeed before the canary gets traffic. A failure is a failed check.
	PreRolloutHook HookType = "pre-rollout"
	// RolloutHook is called in each round, ahead of the metrics. A failure is a failed check.
	RolloutHook HookType = "rollout"
	// ConfirmTrafficIncreaseHook must succeed before each rise in the canary's weight.
	ConfirmTrafficIncreaseHook HookType = "confirm-traffic-increase"
	// ConfirmPromotionHook must succeed before the primary takes the new revision.
	ConfirmPromotionHook HookType = "confirm-promotion"
	// PostRolloutHook is told the outcome, and cannot change it.
	PostRolloutHook HookType = "post-rollout"
	// RollbackHook is polled during a release. A success rolls the release back.
	RollbackHook HookType = "rollback"
	// EventHook receives each of the Canary's events.
	EventHook HookType = "event"
)
