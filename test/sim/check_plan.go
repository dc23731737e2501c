package sim

import (
	"reflect"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 2 and 3: which plan a run has. The status claims one, which must be what the user had written when it began.

// plans is what the user has written of an app that has steps or a policy.
type plans struct {
	written []writtenPlan
	// inForce is the spec whose analysis the status holds.
	inForce                       spec
	policyDeletedAt, policyBackAt model.Instant
}

type writtenPlan struct {
	spec spec
	// replacedAt is Never for the last.
	replacedAt model.Instant
}

func (p plans) policyGone() bool { return p.policyDeletedAt > p.policyBackAt }

func (s spec) keepsPlan() bool { return s.stepped() || s.plan.policy }

// notePlan follows each write of the Canary and its policy.
func (a *app) notePlan() {
	if !a.spec.keepsPlan() {
		return
	}
	if n := len(a.plans.written); n > 0 {
		a.plans.written[n-1].replacedAt = a.Now()
	}
	a.plans.written = append(a.plans.written, writtenPlan{a.spec, model.Never})
}

// applied returns the spec whose analysis the run under way has.
func (a *app) applied() *spec {
	if a.spec.keepsPlan() {
		return &a.plans.inForce
	}
	return &a.spec
}

func begins(run, old *v1beta1.Run) bool { return run != nil && (old == nil || old.ID != run.ID) }

func isDirect(run *v1beta1.Run) bool {
	return run.Steering.Override == v1beta1.VerbUndo || run.Steering.Override == v1beta1.VerbPromoteConfig
}

// checkPlan follows each write of the status. generation is the Canary's.
func (a *app) checkPlan(old v1beta1.CanaryStatus, generation int64) {
	if !a.spec.keepsPlan() {
		return
	}
	run, plan := a.status.Run, a.status.Plan
	starts := begins(run, old.Run) && !isDirect(run)
	changed := (plan == nil) != (old.Plan == nil) || plan != nil && plan.ID != old.Plan.ID
	goesOn := run != nil && !begins(run, old.Run) && old.Plan != nil
	// A person may send promote --full past any problem that only holds new runs. It has the last plan's Jobs.
	missing := a.plans.policyGone() && a.plans.policyDeletedAt < a.knownUntil()
	switch {
	case starts && (plan == nil || missing && run.Steering.Override != v1beta1.VerbPromoteFull):
		a.violate(3, "run %d of %s starts without its policy", run.ID, a.name)
	case changed && goesOn && (!rollout.Starting(old.Run) || generation == old.Plan.Generation):
		a.violate(2, "run %d of %s does not keep its plan", run.ID, a.name)
	case changed && old.Watch.Open() && a.status.Watch.Open() && old.Plan != nil:
		a.violate(2, "the watch of %s does not keep its plan", a.name)
	case plan != nil && (starts || changed):
		a.findPlan(plan, starts && !a.status.Watch.Open()) // a rotated Secret's run has the plan of the watch
	}
}

// findPlan finds the spec of a plan. One that a run starts with must be the latest that the controller can know of.
func (a *app) findPlan(plan *v1beta1.Plan, latest bool) {
	claimed := fields.Encode(&plan.Analysis)
	for _, w := range slices.Backward(a.plans.written) {
		if analysis := w.spec.canarySpec(a.name).Analysis; !reflect.DeepEqual(fields.Encode(&analysis), claimed) {
			continue
		}
		if a.plans.inForce = w.spec; !latest || w.replacedAt >= a.knownUntil() || a.plans.policyGone() ||
			a.plans.policyBackAt >= a.knownUntil() {
			return
		}
	}
	a.violate(2, "%s has a plan that its user has replaced, or never wrote: %v", a.name, claimed)
}
