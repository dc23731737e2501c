package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// describeChanges says what changed between two readings, an entry for each change. An entry may have several lines.
func describeChanges(was, now snapshot) []string {
	return slices.Concat(
		describeRound(was, now), describePhase(was, now), describeProblems(was, now),
		describeClone(was, now), describePause(was.canary, now.canary), describeHPAs(was.hpas, now.hpas),
		describePods("Primary", was.primary, now.primary), describePods("Canary", was.canary, now.canary),
	)
}

// describeRound puts a round's checks beside the traffic that they judged, which is that of the earlier reading.
func describeRound(was, now snapshot) []string {
	if !roundEnded(was, now) {
		return nil
	}
	checks := make([]string, len(now.status.Checks))
	for i, check := range now.status.Checks {
		checks[i] = describeCheck(check)
	}
	text := fmt.Sprintf("Weight %s, measured %s", bold(fmt.Sprintf("%d%%", was.status.CanaryWeight)),
		bold(fmt.Sprintf("%.0f%%", was.traffic.share))) +
		dim(fmt.Sprintf("  (pods: %d primary, %d canary; dropped: %d)", was.primary.ready, was.canary.ready,
			now.traffic.dropped))
	if len(checks) > 0 {
		text += "\n" + strings.Join(checks, "  ")
	}
	return []string{text}
}

func roundEnded(was, now snapshot) bool {
	run, next := was.status.Run, now.status.Run
	if run == nil || run.DueAt == nil || now.at.Before(run.DueAt.Time) {
		return false
	}
	if run.Step.Name != v1beta1.StepAnalyse && run.Step.Name != v1beta1.StepVerify {
		return false
	}
	if next != nil && next.ID == run.ID {
		return next.Attempt != run.Attempt
	}
	return now.lastRun().Outcome != v1beta1.OutcomeWithdrawn
}

func describePhase(was, now snapshot) (told []string) {
	if ended := now.lastRun(); ended.ID > was.lastRun().ID {
		told = append(told, fmt.Sprintf("%s: %s", paintOutcome(ended.Outcome), ended.Reason))
	}
	run, before := now.status.Run, was.status.Run
	switch {
	case run != nil && (before == nil || before.ID != run.ID):
		told = append(told, fmt.Sprintf("%s: run %d tries %s", paintPhase(now.status.Phase), run.ID,
			strings.Join(run.Images, ", ")))
	case now.status.Phase != was.status.Phase && now.status.Phase != "" && len(told) == 0:
		told = append(told, strings.TrimSuffix(paintPhase(now.status.Phase)+": "+now.status.Message, ": "))
	}
	return told
}

func describeProblems(was, now snapshot) (told []string) {
	for _, problem := range now.status.Problems {
		if !slices.Contains(was.status.Problems, problem) {
			told = append(told, yellow(problem.Reason)+": "+problem.Message)
		}
	}
	return told
}

// describePods says when a side has settled at another size or image.
func describePods(name string, was, now side) []string {
	switch {
	case !now.rolledOut || was.pods+now.pods == 0:
		return nil
	case was.rolledOut && was.pods == now.pods && was.image == now.image:
		return nil
	case now.pods == 0:
		return []string{dim(name + " has no pods")}
	}
	return []string{dim(fmt.Sprintf("%s has %s of %s", name, plural(now.pods, "pod"), now.image))}
}
