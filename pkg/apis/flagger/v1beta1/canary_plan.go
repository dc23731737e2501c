package v1beta1

// PolicyReference names a CanaryPolicy.
type PolicyReference struct {
	// name is the CanaryPolicy's. It is in no namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Plan is the analysis in force for a Canary that has a policy or steps. A run and its watch keep theirs to the end.
type Plan struct {
	// ID changes with the rest.
	ID string `json:"id"`
	// Generation is that of the Canary's spec from which it was made.
	Generation int64 `json:"generation"`
	// Policy is the name of the CanaryPolicy, if any.
	Policy string `json:"policy,omitempty"`
	// PolicyGeneration is that of the policy's spec.
	PolicyGeneration int64 `json:"policyGeneration,omitempty"`
	// Locked lists the fields that the policy locks.
	Locked []string `json:"locked,omitempty"`
	// Analysis has the form of spec.analysis.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Analysis CanaryAnalysis `json:"analysis"`
	// Origins says where each part of the analysis came from, if there is a policy.
	Origins []PartOrigin `json:"origins,omitempty"`
}

// Origin is where a part of an analysis is written.
type Origin string

// The origins.
const (
	FromPolicy Origin = "CanaryPolicy"
	FromCanary Origin = "Canary"
)

// PartOrigin is the origin of one field of an analysis, or of one of its metrics, webhooks or alerts.
type PartOrigin struct {
	// Field is the name of the field, such as threshold or metrics.
	Field string `json:"field"`
	// Name is that of the metric, webhook or alert.
	Name string `json:"name,omitempty"`
	// From is CanaryPolicy or Canary.
	From Origin `json:"from"`
	// Overrides is true if the Canary's part stands in place of one of the policy's.
	Overrides bool `json:"overrides,omitempty"`
}

// Planned returns the Canary with the analysis that its status says is in force. The result shares all else with c,
// and is c itself if it has neither a policy nor steps.
func (c *Canary) Planned() *Canary { return c.WithPlan(c.Status.Plan) }

// WithPlan is Planned for a given plan, which may be nil. A policy that locks anything also refuses skipAnalysis,
// which would set all of it aside.
func (c *Canary) WithPlan(plan *Plan) *Canary {
	if plan == nil {
		return c
	}
	planned := *c
	planned.Spec.Analysis, planned.Spec.SkipAnalysis = plan.Analysis, c.Spec.SkipAnalysis && len(plan.Locked) == 0
	return &planned
}
