package v1beta1

// CanaryStep is one step of a release: which requests the canary gets, for how long, and what it must pass there.
// A step with no weight, match or mirror keeps the traffic of the step before it.
//
// +kubebuilder:validation:XValidation:rule="!has(self.mirror) || !self.mirror || !has(self.weight) || self.weight == 0",fieldPath=".weight",reason=FieldValueForbidden,message="a step either mirrors requests or routes them: make them two steps, and set the share that is copied in analysis.mirrorWeight"
// +kubebuilder:validation:XValidation:rule="!has(self.match) || !has(self.weight) || self.weight > 0 || (has(self.mirror) && self.mirror)",fieldPath=".weight",message="at 0 no matching request reaches the canary: remove weight to send it all of them"
// +kubebuilder:validation:XValidation:rule="!has(self.webhooks) || self.webhooks.all(h, !has(h.type) || size(h.type) == 0 || h.type in ['confirm-traffic-increase', 'pre-rollout', 'rollout'])",fieldPath=".webhooks",message="a step's hooks must be confirm-traffic-increase, pre-rollout or rollout: move any other to analysis.webhooks"
// +kubebuilder:validation:XValidation:rule="!has(self.metrics) || self.metrics.all(m, !has(m.compare))",fieldPath=".metrics",message="compare gathers its evidence over the whole run: move that metric to analysis.metrics"
type CanaryStep struct {
	// weight is the canary's percentage of traffic. It may repeat an earlier one, or be lower.
	// With match it is a percentage of the matching requests, and defaults to 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Weight *int32 `json:"weight,omitempty"`

	// match limits the canary to requests that satisfy at least one entry, in place of analysis.match.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10
	Match []AnalysisMatch `json:"match,omitempty"`

	// mirror sends the canary copies of requests, and discards its replies.
	Mirror bool `json:"mirror,omitempty"`

	// duration is how long the canary keeps this traffic, at least. The step ends with a round of checks that
	// passes. Unset or 0s means one interval.
	Duration Duration `json:"duration,omitempty"`

	// pods is how many pods the canary has in this step. A weight without match gets more if its share needs them.
	// Defaults to that share of the primary's pods.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	Pods int32 `json:"pods,omitempty"`

	// approve keeps the canary at this step, once it has passed, until someone sends `kubectl haldane approve`.
	Approve bool `json:"approve,omitempty"`

	// metrics are checked in this step's rounds, beside analysis.metrics.
	// +kubebuilder:validation:MaxItems=10
	Metrics []CanaryMetric `json:"metrics,omitempty"`

	// webhooks are this step's own. Those of type confirm-traffic-increase and pre-rollout come before its traffic,
	// and those of type rollout are part of its rounds.
	// +kubebuilder:validation:MaxItems=10
	Webhooks []CanaryWebhook `json:"webhooks,omitempty"`
}
