package cli

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// This file has the parts of `status` that are about analysis.steps, the watch, the rollback window and the policy.

// failedWatchStates follow a phase or an outcome.
var failedWatchStates = map[v1beta1.WatchState]string{
	v1beta1.WatchUndoing: ",Undoing", v1beta1.WatchUndone: ",Undone", v1beta1.WatchFailed: ",FailedWatch",
}

func roughly(seconds int64) string {
	return duration.HumanDuration(time.Duration(seconds) * time.Second)
}

// entryDetails is empty for a step that is not the rounds of an entry of analysis.steps.
func entryDetails(r view.Release, step view.Step) string {
	e := step.Entry
	if e == nil {
		return ""
	}
	details := []string{"for " + roughly(e.Seconds)}
	if step.State == view.Current && r.StepEndsAt != nil && time.Until(r.StepEndsAt.Time) > 0 {
		details[0] += ", " + duration.HumanDuration(time.Until(r.StepEndsAt.Time)) + " left"
	}
	if e.Match != "" {
		details = append(details, "where "+e.Match)
	}
	if e.Pods > 0 {
		details = append(details, plural(int(e.Pods), "pod", "pods"))
	}
	if len(e.Metrics) > 0 {
		details = append(details, "checks "+strings.Join(e.Metrics, ", "))
	}
	if len(e.Hooks) > 0 {
		details = append(details, "hooks "+strings.Join(e.Hooks, ", "))
	}
	return strings.Join(details, "; ")
}

func watchRows(r view.Release) [][]cell {
	var text cell
	switch w := r.Watch; {
	case w != nil && w.State == v1beta1.WatchRunning:
		text = cell{fmt.Sprintf("revision %s is watched in production for another %s; a failure brings back %s",
			w.Revision, roughly(r.WatchSecondsLeft), w.Fallback), cyan}
	case w.Failed():
		text = cell{"revision " + w.Revision + ": " + view.DescribeWatch(w), red}
	case w != nil:
		text = cell{"revision " + w.Revision + ": " + view.DescribeWatch(w), map[v1beta1.WatchState]colour{
			v1beta1.WatchPassed: green, v1beta1.WatchInconclusive: yellow,
		}[w.State]}
	case r.Run > 0 && r.WatchSecondsLeft > 0:
		text.text = roughly(r.WatchSecondsLeft) + " more, after the promotion"
	case r.Run == 0 && r.WatchSeconds > 0:
		text.text = roughly(r.WatchSeconds) + " after each promotion"
	default:
		return nil
	}
	return [][]cell{{{text: "Watch:"}, text}}
}

func rollbackWindowRows(r view.Release) [][]cell {
	switch {
	case r.Run > 0 && r.History[0].RollbackWindow:
		return [][]cell{cells("Revert:", "this revision is in the rollback window, so it has no analysis")}
	case r.Run > 0 || r.RollbackWindow == nil:
		return nil
	}
	var revisions []string
	for _, revision := range r.RollbackWindow.Revisions {
		revisions = append(revisions,
			strings.TrimSuffix(revision.ID+" ("+strings.Join(revision.Images, ",")+")", " ()"))
	}
	if len(revisions) == 0 {
		return [][]cell{cells("Revert:", "no earlier revision is in the rollback window")}
	}
	return [][]cell{cells("Revert:", "to "+strings.Join(revisions, " or ")+" goes straight to production")}
}

// nextRows says what a person can do about a step's approval, a group or a watch.
func nextRows(r view.Release) [][]cell {
	offered := func(verb v1beta1.CommandVerb) bool { return offers(r.Commands, verb) }
	typed := func(verb v1beta1.CommandVerb) string { return commandLine(string(verb), r.Name, r.Namespace) }
	var text string
	switch w := r.Watch; {
	case r.Hold == v1beta1.HoldStep && offered(v1beta1.VerbApprove):
		text = typed(v1beta1.VerbApprove) + " lets it go on"
	case r.Hold == v1beta1.HoldGroup && r.Group != "":
		text = commandLine("status", groupPrefix+r.Group, r.Namespace) + " shows what its group waits for"
	case r.Group != "" && r.Phase == v1beta1.PhaseFailed && len(r.History) > 0 && r.History[0].ByGroup:
		text = commandLine("status", groupPrefix+r.Group, r.Namespace) + " shows why its group rolled it back"
	case w == nil:
	case w.State == v1beta1.WatchRunning && r.Run == 0 && offered(v1beta1.VerbPromote):
		text = typed(v1beta1.VerbPromote) + " ends the watch"
		if offered(v1beta1.VerbUndo) {
			text += ", and `undo` takes the revision out of production"
		}
	case w.State == v1beta1.WatchUndone && offered(v1beta1.VerbRetry):
		text = "deploy a fix, or release the same revision again with " + typed(v1beta1.VerbRetry)
	case w.State == v1beta1.WatchFailed && r.Phase == v1beta1.PhaseFailed:
		text = "deploy a fix or the earlier template, since production still runs revision " + w.Revision
	}
	if text == "" {
		return nil
	}
	return [][]cell{{{text: "Next:"}, {text, bold}}}
}

// planRows shows the analysis that a policy and the Canary amount to.
func planRows(r view.Release) [][]cell {
	if r.Policy == "" || r.Plan == nil {
		return nil
	}
	rows := [][]cell{cells("ANALYSIS", "VALUE", "FROM")}
	for _, part := range r.Plan.Parts {
		from := "policy " + r.Policy
		switch {
		case part.Locked:
			from += ", locked"
		case part.Overrides:
			from = "the Canary, in place of the policy's"
		case part.From == v1beta1.FromCanary:
			from = "the Canary"
		}
		name := part.Field
		if part.Name != "" {
			name = strings.TrimSuffix(part.Field, "s") + " " + part.Name
		}
		rows = append(rows, cells(name, part.Value, from))
	}
	return rows
}
