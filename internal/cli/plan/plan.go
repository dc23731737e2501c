// Package plan says what the controller would change, by a dry run of its passes.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/cli/manifest/crd"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Action sums a plan up.
type Action string

// The actions.
const (
	// Initialize makes the primary, and moves the app to it.
	Initialize Action = "Initialize"
	// TakeOver adopts a primary that Flagger made.
	TakeOver Action = "TakeOver"
	Update   Action = "Update"
	None     Action = "None"
	// Blocked is for a Canary with a problem that stops releases.
	Blocked Action = "Blocked"
	// Unknown is for one that could not be planned.
	Unknown Action = "Unknown"
)

// Report is the plans of several Canaries, by namespace and name.
type Report struct {
	Canaries []Plan `json:"canaries"`
}

// Plan is what would become of one Canary, until it is idle or a release is under way.
type Plan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Action    Action `json:"action"`
	// Error says why the action is Unknown.
	Error string `json:"error,omitempty"`
	// Flags says whose flags were used.
	Flags string `json:"flagsFrom"`
	// Policy names the CanaryPolicy that was merged. PolicyFromStatus is true if the user may not read it, so that it
	// was taken from the Canary's status.
	Policy           string `json:"policy,omitempty"`
	PolicyFromStatus bool   `json:"policyFromStatus,omitempty"`
	// Phase and Message are those in which the Canary would be left.
	Phase   v1beta1.CanaryPhase `json:"phase,omitempty"`
	Message string              `json:"message,omitempty"`
	// RestartsPods is true if the template of an existing primary would change.
	RestartsPods bool              `json:"restartsPods"`
	Release      *Release          `json:"release,omitempty"`
	Changes      []Change          `json:"changes,omitempty"`
	Queries      []Query           `json:"scalerQueries,omitempty"`
	Problems     []v1beta1.Problem `json:"problems,omitempty"`
}

// Release is a run that would start, or that is under way.
type Release struct {
	UnderWay bool             `json:"underWay"`
	Images   []string         `json:"images,omitempty"`
	Strategy v1beta1.Strategy `json:"strategy"`
	// Weights are those at which it is analysed.
	Weights []int32 `json:"weights,omitempty"`
	// Steps words each entry of analysis.steps.
	Steps []string `json:"steps,omitempty"`
	// PreStart names the hooks whose Jobs come before its pods.
	PreStart []string `json:"preStart,omitempty"`
	// Group names the CanaryGroup that may hold it until its turn. The dry run itself goes as if there were none.
	Group string `json:"group,omitempty"`
	// Watch is how long it is judged in production.
	Watch v1beta1.Duration `json:"watch,omitempty"`
	// RollbackWindow is true if it goes straight to production, and so has none of the above.
	RollbackWindow bool `json:"rollbackWindow,omitempty"`
}

// Options say what to plan.
type Options struct {
	Cluster     dynamic.Interface
	Controllers discover.Set
	Canaries    []types.NamespacedName
	// Manifests are taken as just applied. Each has its namespace.
	Manifests []*unstructured.Unstructured
}

// Make plans each Canary. It sends the cluster only gets and lists.
func Make(ctx context.Context, o Options) Report {
	config := dryrun.Config{Cluster: o.Cluster, Manifests: o.Manifests}
	return Report{dryrun.ForEach(ctx, o.Canaries, config, o.Controllers, func(r *dryrun.Runner, name string) Plan {
		p := Plan{Namespace: r.Namespace, Name: name, Action: Unknown, Flags: o.Controllers.For(r.Namespace).Origin()}
		if err := p.dryRun(ctx, r); err != nil {
			p.Error = err.Error()
		}
		return p
	})}
}

func (p *Plan) dryRun(ctx context.Context, runner *dryrun.Runner) error {
	if _, err := runner.Observe(p.Name); err != nil {
		return err
	}
	stored := runner.Object(snapshot.Canaries.Resource, p.Name)
	result, err := runner.Reconcile(p.Name)
	if err != nil {
		return err
	}
	p.Phase, p.Message = result.Status.Phase, result.Status.Message
	p.Problems = slices.Concat(result.Status.Problems, schemaProblems(ctx, stored))
	p.Changes, p.Queries, p.Release = changesOf(result.Writes), queriesOf(runner, result), releaseOf(result)
	p.RestartsPods = slices.ContainsFunc(result.Writes, restartsPrimary)
	if plan := result.Status.Plan; plan != nil {
		p.Policy, p.PolicyFromStatus = plan.Policy, result.Before.PolicyFromStatus
	}
	p.Action = p.action(result)
	return nil
}

func (p *Plan) action(result dryrun.Result) Action {
	before := result.Before
	switch {
	case slices.ContainsFunc(p.Problems, func(p v1beta1.Problem) bool { return p.Effect != v1beta1.EffectNone }):
		return Blocked
	case len(p.Changes) == 0:
		return None
	case before.Canary.Status.PromotedRevision != "":
		return Update
	case before.Canary.Status.Revision == "" && !before.Observation.Stable.Missing && before.Observation.InPlace == nil:
		return TakeOver
	default:
		return Initialize
	}
}

func releaseOf(result dryrun.Result) *Release {
	if result.Status.Run == nil {
		return nil
	}
	c, seen := result.Before.Canary, result.Before.Observation
	r := &Release{Images: seen.Source.Images, Strategy: rollout.StrategyOf(c, seen.Route.Features)}
	r.UnderWay = c.Status.Run != nil && c.Status.Run.ID == result.Status.Run.ID
	if r.RollbackWindow = result.Status.Run.Steering.Override == v1beta1.ByRollbackWindow; r.RollbackWindow {
		return r
	}
	if c.Status.Group != nil {
		r.Group = c.Status.Group.Name
	}
	for _, hook := range c.JobHooks(v1beta1.PreStartHook) {
		r.PreStart = append(r.PreStart, hook.Name)
	}
	for _, step := range rollout.Plan(c, seen.Route.Features) {
		switch {
		case step.Name == v1beta1.StepWatch:
			r.Watch = c.Spec.Analysis.Watch
		case step.Name == v1beta1.StepConfirmStep:
			r.Steps[len(r.Steps)-1] += ", and then until it is approved"
		case step.Index > 0 && step.Analyses:
			r.Steps = append(r.Steps,
				rollout.TrafficAt(c, step.Index).Words+" for "+duration.HumanDuration(step.Duration))
		}
		if step.Name == v1beta1.StepAnalyse && step.Weight > 0 {
			r.Weights = append(r.Weights, step.Weight)
		}
	}
	r.Weights = slices.Compact(r.Weights)
	return r
}

// schemaProblems finds what a laxer CRD has accepted. Such a Canary stays stored, but could not be created again.
func schemaProblems(ctx context.Context, canary *unstructured.Unstructured) (problems []v1beta1.Problem) {
	verdict := crd.Of(canary.GetKind()).Admit(ctx, canary)
	for _, err := range verdict.Errors {
		problems = append(problems, v1beta1.Problem{
			Reason: "RefusedByCRD", Effect: v1beta1.EffectNone,
			Message: fmt.Sprintf("Haldane's CRD keeps this Canary, but would refuse it as a new one: %v", err),
		})
	}
	return problems
}

// AddFiles takes manifests as applied, and returns the Canaries among them. It fails on any that
// the API server would refuse. An object with no namespace gets the given one.
func (o *Options) AddFiles(
	ctx context.Context, files *manifest.Set, namespace string,
) (canaries []types.NamespacedName, err error) {
	if len(files.Errors) > 0 {
		return nil, files.Errors[0]
	}
	for _, d := range files.Documents {
		u := d.DeepCopy()
		u.SetNamespace(cmp.Or(u.GetNamespace(), namespace))
		if schema := crd.Of(u.GetKind()); schema != nil && u.GroupVersionKind().Group == schema.Group() {
			if err := crd.CheckSize(u.Object); err != nil {
				return nil, fmt.Errorf("cannot check %s:%d: %w", d.File, d.Line(""), err)
			}
			verdict := schema.Admit(ctx, u)
			if len(verdict.Errors)+len(verdict.Unknown) > 0 || u.GetAPIVersion() != schema.APIVersion {
				return nil, fmt.Errorf("%s:%d: %s %s would be refused: `kubectl haldane lint` says why", d.File,
					d.Line(""), u.GetKind(), u.GetName())
			}
			if u = verdict.Stored; u.GetKind() == snapshot.Canaries.Kind {
				canaries = append(canaries, types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()})
			}
		}
		o.Manifests = append(o.Manifests, u)
	}
	if len(o.Manifests) == 0 {
		return nil, errors.New("the files hold no Kubernetes object: check the path")
	}
	return canaries, nil
}
