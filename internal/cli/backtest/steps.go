package backtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Step is an entry of analysis.steps.
type Step struct {
	// Checks are its own.
	Checks []analysis.Check
	// canary has the metrics of the analysis, and then the step's.
	canary   *v1beta1.Canary
	duration time.Duration
	// A step that has a match or no traffic may get no requests.
	mayLackData, mayLackEvidence bool
}

// Compile returns what is replayed of a Canary, which is to have the analysis in force. The result lacks its Clients
// and Secret. A replay begins with the canary's first requests, so it leaves out the steps that come before those.
func Compile(c *v1beta1.Canary, env analysis.Env, router rollout.Features) Analysis {
	a := Analysis{Canary: c, Checks: analysis.Compile(c, env)}
	var idle []bool
	for _, planned := range rollout.Plan(c, router) {
		if !planned.Analyses {
			continue
		}
		if a.Rounds++; planned.Index == 0 {
			continue
		}
		written, traffic, own := c.Spec.Analysis.Steps[planned.Index-1], rollout.TrafficAt(c, planned.Index), *c
		own.Spec.Analysis.Metrics = written.Metrics
		none := traffic.Weight == 0 && !traffic.Mirror
		quiet := none || len(traffic.Match) > 0
		idle, a.Steps = append(idle, none), append(a.Steps, Step{
			Checks: analysis.Compile(&own, env), canary: rollout.AtStep(c, planned.Step),
			duration:    cmp.Or(written.Duration.Or(0), c.Interval()),
			mayLackData: quiet, mayLackEvidence: quiet && written.Approve || none && len(written.Metrics) == 0,
		})
	}
	if first := slices.Index(idle, false); first > 0 {
		a.Steps, a.Rounds = a.Steps[first:], a.Rounds-first
	}
	return a
}

// AllChecks returns those of the analysis, and then those of each step.
func (a Analysis) AllChecks() []analysis.Check {
	checks := slices.Clone(a.Checks)
	for _, step := range a.Steps {
		checks = append(checks, step.Checks...)
	}
	return checks
}

// step returns the one that the replay is at. With no steps, or after the last, any round that passes ends it.
func (r *replay) step() Step {
	if r.passed >= len(r.Steps) {
		return Step{canary: r.Canary}
	}
	return r.Steps[r.passed]
}

func (r *replay) stepEnd() time.Time { return r.stepSince.Add(r.step().duration) }

// nextRound is an interval after the last. As in a run, it is brought forward to the end of a step, but not after a
// failure.
func (r *replay) nextRound(last time.Time) time.Time {
	next, end := last.Add(r.Canary.Interval()), r.stepEnd()
	if end.After(last) && end.Before(next) && !r.failedAt.Equal(last) {
		return end
	}
	return next
}

func (r *replay) unit() string {
	if len(r.Steps) > 0 {
		return "steps"
	}
	return "rounds"
}
