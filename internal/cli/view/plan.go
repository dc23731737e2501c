package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Plan is the analysis in force.
type Plan struct {
	// Locked lists the fields that the policy locks.
	Locked   []string               `json:"locked,omitempty"`
	Analysis v1beta1.CanaryAnalysis `json:"analysis"`
	// Parts says where each part of it came from, if there is a policy.
	Parts []Part `json:"parts,omitempty"`
}

// Part is one setting, metric, webhook or alert of a plan.
type Part struct {
	v1beta1.PartOrigin `json:",inline"`
	// Value sums it up.
	Value string `json:"value"`
	// Locked is true if the Canary cannot change it.
	Locked bool `json:"locked,omitempty"`
}

// awaitsPolicy is true while the controller has made no plan from the Canary's policy, so that its analysis is unknown.
func awaitsPolicy(c *v1beta1.Canary) bool {
	return c.Spec.PolicyRef != nil && c.Status.Plan == nil && c.Status.Run == nil
}

func policyOf(c *v1beta1.Canary) string {
	if c.Status.Plan != nil {
		return c.Status.Plan.Policy
	}
	return ptr.Deref(c.Spec.PolicyRef, v1beta1.PolicyReference{}).Name
}

func planOf(c *v1beta1.Canary) *Plan {
	stored := c.Status.Plan
	if stored == nil {
		return nil
	}
	plan := &Plan{Locked: stored.Locked, Analysis: stored.Analysis}
	settings, places := fields.Encode(&stored.Analysis), map[string]int{}
	for _, origin := range stored.Origins {
		plan.Parts = append(plan.Parts, Part{
			PartOrigin: origin, Value: valueOf(&stored.Analysis, settings, origin.Field, places[origin.Field]),
			Locked: origin.From == v1beta1.FromPolicy && locks(stored.Locked, origin.Field),
		})
		places[origin.Field]++
	}
	for _, field := range stored.Locked {
		if places[field] == 0 && !isStrategy(field) {
			origin := v1beta1.PartOrigin{Field: field, From: v1beta1.FromPolicy}
			plan.Parts = append(plan.Parts, Part{PartOrigin: origin, Value: "the default", Locked: true})
		}
	}
	return plan
}

func isStrategy(field string) bool {
	return slices.Contains([]string{"steps", "iterations", "stepWeight", "stepWeights"}, field)
}

func locks(locked []string, field string) bool {
	return slices.Contains(locked, field) ||
		(isStrategy(field) || field == "maxWeight") && slices.ContainsFunc(locked, isStrategy)
}

// valueOf sums up a field, or the item at a place in it. A hook's URL and Job are too long for that.
func valueOf(a *v1beta1.CanaryAnalysis, settings map[string]any, field string, place int) string {
	switch {
	case field == "metrics" && place < len(a.Metrics):
		return describeMetric(a.Metrics[place])
	case field == "webhooks" && place < len(a.Webhooks):
		hookType := string(cmp.Or(a.Webhooks[place].Type, v1beta1.RolloutHook))
		if a.Webhooks[place].Job != nil {
			return hookType + " Job"
		}
		return hookType
	case field == "alerts" && place < len(a.Alerts):
		return "to " + a.Alerts[place].ProviderRef.Name
	case field == "rollbackWindow" && a.RollbackWindow != nil:
		return fmt.Sprint("revisions: ", a.RollbackWindow.Revisions)
	case field == "steps":
		return fmt.Sprint(len(a.Steps))
	}
	switch value := settings[field].(type) {
	case nil: // a Canary's explicit false or 0
		return "off"
	case string:
		return value
	default:
		data, _ := json.Marshal(value) // it came from JSON
		return string(data)
	}
}

func describeMetric(m v1beta1.CanaryMetric) string {
	var parts []string
	bounds := ptr.Deref(m.ThresholdRange, v1beta1.ThresholdRange{})
	if bounds.Min != nil {
		parts = append(parts, fmt.Sprint(">= ", *bounds.Min))
	}
	if bounds.Max != nil {
		parts = append(parts, fmt.Sprint("<= ", *bounds.Max))
	}
	if m.ThresholdRange == nil && m.Threshold != 0 {
		parts = append(parts, fmt.Sprint("threshold ", m.Threshold))
	}
	if m.Compare != nil {
		parts = append(parts, "against the primary")
	}
	if m.DryRun {
		parts = append(parts, "dry run")
	}
	return strings.Join(parts, ", ")
}
