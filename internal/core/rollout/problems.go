package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// flaggerQuietTime is the least time without a write from Flagger after which it counts as stopped.
	flaggerQuietTime = 10 * time.Minute
	flaggerActive    = "FlaggerActive"
)

// collectProblems adds to the observed problems those that the status shows, and reports each when it first appears.
func collectProblems(s state, out *effects) []v1beta1.Problem {
	problems := TruncateProblems(slices.Concat(
		s.obs.Problems, yieldToFlagger(s, out), reportConfigProblems(s, out), s.seriesProblems()))
	for _, p := range problems {
		if !slices.Contains(s.status.Problems, p) {
			out.warn("%s", p.Message)
		}
	}
	return problems
}

// yieldToFlagger halts the Canary while Flagger is seen to write to it. Two controllers would undo each other's steps.
func yieldToFlagger(s state, out *effects) []v1beta1.Problem {
	wrote := s.obs.FlaggerWroteAt
	if !wrote.After(s.obs.WatchingSince) || out.waitUntil(wrote.Add(max(flaggerQuietTime, 3*s.canary.Interval()))) {
		return nil
	}
	return []v1beta1.Problem{problem.Halt(flaggerActive, "Flagger is still writing to this Canary or its objects, "+
		"so Haldane stands back: stop Flagger, or limit it with -namespace, and then restart Haldane")}
}

var effectsBySeverity = []v1beta1.ProblemEffect{
	v1beta1.EffectHalt, v1beta1.EffectNoRun, v1beta1.EffectNoNewRun, v1beta1.EffectNone,
}

// problem returns the most severe problem whose effect is at least the given one.
func (s state) problem(atLeast v1beta1.ProblemEffect) *v1beta1.Problem {
	for _, effect := range effectsBySeverity[:slices.Index(effectsBySeverity, atLeast)+1] {
		for i, p := range s.obs.Problems {
			if p.Effect == effect {
				return &s.obs.Problems[i]
			}
		}
	}
	return nil
}

func (s state) halted() bool { return s.problem(v1beta1.EffectHalt) != nil }

func (s state) hasProblem(reason string) bool {
	return slices.ContainsFunc(s.obs.Problems, func(p v1beta1.Problem) bool { return p.Reason == reason })
}

// writeFailure returns why an object cannot be written, if that is known.
func (s state) writeFailure(object string) string {
	for _, p := range s.obs.Problems {
		if p.Reason == "WriteFailed" && strings.Contains(p.Message, object+":") {
			return p.Message
		}
	}
	return ""
}
