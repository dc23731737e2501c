package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/policy"
	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// planLimit is for the JSON of status.plan, which the status cannot drop to make room.
const planLimit = 64 * kib

// ReasonPolicyNotFound is the reason of a Canary whose policy cannot be had.
const ReasonPolicyNotFound = "PolicyNotFound"

// Policies is the cache of CanaryPolicies. It is watched only once a Canary names one.
var Policies = &kube.Type[*v1alpha1.CanaryPolicy]{
	Resource: kube.Resource{
		GroupVersionResource: v1alpha1.SchemeGroupVersion.WithResource("canarypolicies"),
		Kind:                 v1alpha1.CanaryPolicyKind, Global: true,
	},
	Digest: decodeWhole[v1alpha1.CanaryPolicy],
}

// decodeCanary keeps, as the body of a Canary that has a policy, which fields its own analysis has.
func decodeCanary(u *unstructured.Unstructured) (*v1beta1.Canary, error) {
	analysis := fields.Map(u.Object, "spec", "analysis")
	c, err := decodeWhole[v1beta1.Canary](u)
	if c.Spec.PolicyRef != nil {
		for name := range analysis {
			fields.Set(u.Object, true, "written", name)
		}
	}
	return c, err
}

// keepsPlan reports whether the stored plan is in use. Until a run has its first pods it follows an edit of the Canary,
// which a deploy may apply a moment after the workload.
func keepsPlan(c *v1beta1.Canary) bool {
	status := &c.Status
	return status.Plan != nil && (status.Watch.Open() ||
		status.Run != nil && (!rollout.Starting(status.Run) || status.Plan.Generation == c.Generation))
}

// readPlan finds the analysis in force, and makes it that of s.Canary.
func (s *Snapshot) readPlan() {
	c, stored := s.Canary, s.Canary.Status.Plan
	latest, reason, err := s.latestPlan()
	observed := rollout.ObservedPlan{InForce: latest}
	switch kept := keepsPlan(c); {
	case err != nil && c.Status.Run != nil && !kept: // it has no checks to go on with
		observed.InForce = stored
		s.Report(problem.NoRun(reason, "%v", err))
	case err != nil:
		observed.InForce = stored
		s.Report(problem.NoNewRun(reason, "%v", err))
	case kept && (latest == nil || latest.ID != stored.ID):
		observed = rollout.ObservedPlan{InForce: stored, Outdated: true}
		wayOut := "send abort and then retry to use the edit at once"
		if c.Status.Run == nil {
			wayOut = "send promote to end its watch"
		}
		s.Report(problem.Notice("PlanChanged", "the analysis has been edited, and the release under way keeps the "+
			"plan that it began with: let it end, or %s", wayOut))
	}
	s.usePlan(observed)
}

func (s *Snapshot) usePlan(plan rollout.ObservedPlan) {
	s.Observation.Plan, s.Canary = plan, s.Canary.WithPlan(plan.InForce)
}

// latestPlan returns the plan of a run that began now. It is nil for a Canary that has neither a policy nor steps.
func (s *Snapshot) latestPlan() (_ *v1beta1.Plan, reason string, _ error) {
	c := s.Canary
	plan := v1beta1.Plan{Analysis: c.Spec.Analysis}
	switch ref := c.Spec.PolicyRef; {
	case ref != nil:
		found, err := s.readPolicy(ref.Name)
		if err != nil {
			return nil, ReasonPolicyNotFound, err
		}
		written := slices.Collect(maps.Keys(fields.Map(s.meta.Body(), "written")))
		var overruled []string
		plan, overruled = policy.Merge(found, policy.Own{Spec: &c.Spec, Written: written})
		for _, message := range overruled {
			s.Report(problem.Notice("PolicyLocked", "%s", message))
		}
	case len(c.Spec.Analysis.Steps) == 0:
		return nil, "", nil
	}
	data := kube.JSON(plan)
	if len(data) > planLimit {
		return nil, ReasonTooLarge, fmt.Errorf("the analysis is %d KiB, and with steps or a policy the limit is "+
			"%d KiB: move long queries to MetricTemplates and long Jobs to CronJobs", inKiB(len(data)), planLimit/kib)
	}
	plan.ID, plan.Generation = kube.Hash([]any{plan.Policy, plan.Locked, plan.Analysis}), c.Generation
	return &plan, "", nil
}

func (s *Snapshot) readPolicy(name string) (*v1alpha1.CanaryPolicy, error) {
	switch found := kube.Get(s.Reader, Policies, "", name); {
	case found == nil:
		return nil, fmt.Errorf("no run starts without CanaryPolicy %s: %w", name,
			cmp.Or(kube.Served(s.Reader, Policies), errors.New("create it, or correct spec.policyRef")))
	case found.Err != nil:
		return nil, fmt.Errorf("CanaryPolicy %s cannot be read: %w: correct that field", name, found.Err)
	default:
		return found.View, nil
	}
}

// SpecVersion changes with the Canary's spec, and with the policy that completes it.
type SpecVersion struct {
	Generation int64
	Plan       string
}

// SpecVersion is that of s.Canary.
func (s *Snapshot) SpecVersion() SpecVersion {
	return SpecVersion{s.Canary.Generation, s.Observation.Plan.ID()}
}

// SpecEdited reports whether the stored status answers another version.
func (s *Snapshot) SpecEdited() bool {
	status := s.Canary.Status
	return s.SpecVersion() != SpecVersion{status.ObservedGeneration, rollout.ObservedPlan{InForce: status.Plan}.ID()}
}
