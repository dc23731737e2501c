// Package backtest replays a Canary's analysis over a past range of time, by the same queries and the same
// test as the controller's. Traffic is taken as it was, and webhooks and gates are taken to agree.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Analysis is what is replayed.
type Analysis struct {
	Canary *v1beta1.Canary
	// Checks are the Canary's, compiled and valid.
	Checks []analysis.Check
	// Rounds is how many a run must pass.
	Rounds int
	// Steps stand in place of those rounds, for a Canary that has analysis.steps.
	Steps   []Step
	Clients *httpclient.Clients
	Secret  analysis.SecretReader
}

// Outcome is how a replayed run would have ended.
type Outcome string

// The outcomes of a trial.
const (
	Promoted Outcome = "Promoted"
	// RolledBack is for harm that was shown, or thresholds that failed, and Unproven for no proof in time.
	RolledBack Outcome = "RolledBack"
	Unproven   Outcome = "Unproven"
	// Unfinished is for a range that ended first.
	Unfinished Outcome = "Unfinished"
)

// Trial is one replayed run.
type Trial struct {
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason"`
	// Comparisons is what status.comparisons would have held at the end.
	Comparisons []v1beta1.Comparison `json:"comparisons,omitempty"`
}

// Release replays the first release in a range, from about when its canary got traffic: once whole, and once by
// thresholds alone.
func (a Analysis) Release(ctx context.Context, from, to time.Time) (whole, thresholds Trial, err error) {
	start, err := a.firstTraffic(ctx, from, to)
	if err != nil {
		return whole, thresholds, err
	}
	withTests := replay{Analysis: a, tests: compare.Binding(a.Canary), thresholds: true}
	if whole, err = withTests.run(ctx, start, to); err != nil {
		return whole, thresholds, err
	}
	thresholds, err = (&replay{Analysis: a, thresholds: true}).run(ctx, start, to)
	return whole, thresholds, err
}

// firstTraffic returns the last time tried before the checks, or some of them, begin to have data.
func (a Analysis) firstTraffic(ctx context.Context, from, to time.Time) (time.Time, error) {
	const probes = 200
	step := max(5*time.Second, to.Sub(from)/probes)
	for at := from; at.Before(to); at = at.Add(step) {
		checks, err := a.measure(ctx, a.AllChecks(), compare.Exposure{}, at.Add(step))
		if err != nil ||
			slices.ContainsFunc(checks, func(c v1beta1.CheckStatus) bool { return c.Result != v1beta1.CheckNoData }) {
			return at, err
		}
	}
	return from, errors.New("no metric has data on the canary in that range: choose one in which it had traffic, " +
		"or use --split")
}

func (a Analysis) measure(
	ctx context.Context, compiled []analysis.Check, exposure compare.Exposure, at time.Time,
) ([]v1beta1.CheckStatus, error) {
	checks := analysis.Measure(ctx, a.Clients, analysis.During(exposure, analysis.AsOf(at, compiled)), a.Secret)
	broken := func(c v1beta1.CheckStatus) bool { return c.Result == v1beta1.CheckError && !c.DryRun }
	if i := slices.IndexFunc(checks, broken); i >= 0 {
		return nil, errors.New(checks[i].Message)
	}
	return checks, nil
}

// replay is a Trial being made.
type replay struct {
	Analysis
	Trial
	tests      []compare.Test
	thresholds bool

	passed, failed int
	// resultAt is when a round last passed or failed, and failedAt when one last failed.
	resultAt, failedAt time.Time
	// stepSince is when the last step was passed.
	stepSince time.Time
	// stepsDoneAt is when the wait for proof began.
	stepsDoneAt time.Time
}

func (r *replay) run(ctx context.Context, start, to time.Time) (Trial, error) {
	r.Start = start
	r.resultAt, r.stepSince = r.judgedSince(), r.judgedSince()
	for _, t := range r.tests {
		r.Comparisons = append(r.Comparisons, t.Begin(0, start))
	}
	for at := r.nextRound(r.judgedSince()); r.Outcome == ""; at = r.nextRound(at) {
		if r.End = at; at.After(to) {
			r.End = to
		}
		err := r.gather(ctx)
		switch {
		case err != nil, r.Outcome != "":
		case at.After(to):
			r.finish(Unfinished, "the range ends after %d of %d %s have passed", min(r.passed, r.Rounds), r.Rounds,
				r.unit())
		default:
			err = r.round(ctx)
		}
		if err != nil {
			return r.Trial, err
		}
	}
	return r.Trial, nil
}

func (r *replay) finish(outcome Outcome, format string, args ...any) {
	r.Outcome, r.Reason = outcome, fmt.Sprintf(format, args...)
}

// gather brings the evidence up to End, or to the window that shows harm.
func (r *replay) gather(ctx context.Context) error {
	for look := (compare.Look{At: r.End, Comparisons: r.Comparisons}); len(r.tests) > 0 && !look.Next.After(look.At); {
		look = analysis.Gather(ctx, r.Clients, r.Checks, r.Secret, look)
		r.Comparisons = look.Comparisons
		for _, c := range r.Comparisons {
			if c.Error != "" {
				return fmt.Errorf("metric %s at %s: %s", c.Name, r.End.UTC().Format(time.RFC3339), c.Error)
			}
		}
	}
	for _, c := range r.Comparisons {
		if c.Verdict == v1beta1.VerdictWorse && !c.Until.After(r.End) {
			r.End = c.Until.Time
			r.finish(RolledBack, "metric %s is worse than on the primary", c.Name)
		}
	}
	return nil
}

func (r *replay) round(ctx context.Context) error {
	failure, passed, step := "", true, r.step()
	if r.thresholds {
		// The weight is not known, so the least is assumed: only a very busy primary shows a canary to be starved.
		task := rollout.Task{Exposure: compare.Exposure{Since: r.judgedSince(), GatherSince: r.resultAt, Weight: 1}}
		task.MayLackData, task.MayLackEvidence = step.mayLackData, step.mayLackEvidence
		checks, err := r.measure(ctx, slices.Concat(r.Checks, step.Checks), task.Exposure, r.End)
		if err != nil {
			return err
		}
		failure, passed = task.Judge(step.canary, checks)
	}
	if passed || failure != "" {
		r.resultAt = r.End
	}
	switch {
	case failure != "":
		r.failedAt = r.End
		if r.failed++; r.failed >= int(r.Canary.Threshold()) {
			r.finish(RolledBack, "failed checks threshold reached %d: %s", r.failed, failure)
		}
	case r.End.Before(r.stepEnd()):
	case passed && !slices.ContainsFunc(r.Comparisons, func(c v1beta1.Comparison) bool { return c.Suspicion != nil }):
		r.passed, r.stepSince = r.passed+1, r.End
		r.finishIfLastRound()
	}
	return nil
}

func (r *replay) judgedSince() time.Time { return r.Start.Add(r.Canary.Spec.Analysis.Warmup.Or(0)) }

// finishIfLastRound ends the trial if the round that has just passed would have been its last.
func (r *replay) finishIfLastRound() {
	unproven := func(c v1beta1.Comparison) bool { return c.Verdict != v1beta1.VerdictWithinTolerance }
	early := r.Canary.Spec.Analysis.FinishEarly && len(r.tests) > 0 && !slices.ContainsFunc(r.Comparisons, unproven)
	if r.passed < r.Rounds && !early {
		return
	}
	if r.stepsDoneAt.IsZero() {
		r.stepsDoneAt = r.End
	}
	var waiting bool
	reason := "it passed its analysis"
	for i, t := range r.tests {
		switch {
		case !unproven(r.Comparisons[i]):
		case r.End.Sub(r.stepsDoneAt) < t.ProofTimeout:
			waiting = true
		case t.OnUnproven == v1beta1.UnprovenPass:
			reason += ", without proof on " + t.Name
		default:
			r.finish(Unproven, "metric %s had no proof within %s", t.Name, t.ProofTimeout)
			return
		}
	}
	if !waiting {
		r.finish(Promoted, "%s", reason)
	}
}
