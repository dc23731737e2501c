package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// groupStatus makes two requests. A user who may not list Canaries still sees what the group itself can tell.
func (e *env) groupStatus(ctx context.Context, c *cluster, name string) (status, error) {
	g, err := c.group(ctx, name)
	if err != nil {
		return status{}, err
	}
	canaries, err := c.canariesByName(ctx)
	describe := func(now time.Time) view.Group {
		v := view.DescribeGroup(g, func(name string) *v1beta1.Canary { return canaries[name] }, now)
		if err != nil {
			v.Unread = err.Error()
		}
		return v
	}
	v := describe(time.Now())
	// As of a fixed time, no countdown moves.
	return status{value: v, steady: describe(g.CreationTimestamp.Time), text: e.describeGroup(v)}, nil
}

// describeGroup is the text of `status group/NAME`.
func (e *env) describeGroup(g view.Group) string {
	problems := describeProblems(g.Problems)
	if g.Unread != "" {
		problems = append(problems, []cell{{"Not shown:", yellow}, {text: "traffic and steps: " + g.Unread}})
	}
	return e.tables(groupHeadingRows(g), problems, memberRows(g), offeredRows(g.Commands))
}

// groupHolds follow the phase.
var groupHolds = map[v1beta1.Hold]string{
	v1beta1.HoldFreeze: "Frozen", v1beta1.HoldWindow: "OutsideWindow", v1beta1.HoldQueue: "Queued",
	v1alpha1.HoldVersion: "VersionsDiffer", v1alpha1.HoldMember: "HeldByMember", v1alpha1.HoldApproval: "NeedsApproval",
}

func groupStateCell(g view.GroupSummary) cell {
	if g.Hold != "" {
		return cell{string(g.Phase) + "," + cmp.Or(groupHolds[g.Hold], string(g.Hold)), yellow}
	}
	return cell{cmp.Or(string(g.Phase), "Unknown"), map[v1alpha1.GroupPhase]colour{
		v1alpha1.PhaseInitialized: green, v1alpha1.PhaseSucceeded: green, v1alpha1.PhaseWaiting: yellow,
		v1alpha1.PhaseProgressing: cyan, v1alpha1.PhaseRollingBack: red, v1alpha1.PhaseFailed: red,
	}[g.Phase]}
}

func groupHeadingRows(g view.Group) [][]cell {
	rows := [][]cell{
		{{text: "Group:"}, {g.Namespace + "/" + g.Name, bold}},
		cells("Stages:", fmt.Sprintf("%d, onFailure %s", g.StageCount, g.OnFailure)),
		{{text: "Status:"}, groupStateCell(g.GroupSummary)},
		cells("Message:", g.Message),
	}
	if g.Failure != nil && !strings.Contains(g.Message, g.Failure.Reason) {
		rows = append(rows, []cell{{text: "Failure:"}, {g.Failure.Reason, red}})
	}
	if g.Release > 0 {
		rows = append(rows, cells("Release:", fmt.Sprintf("%d, started %s", g.Release, ago(g.StartedAt.Time))))
	}
	if g.Version != "" {
		rows = append(rows, cells("Version:", g.Version))
	}
	if next := nextForGroup(g); next != "" && g.Pending == nil {
		rows = append(rows, []cell{{text: "Next:"}, {next, bold}})
	}
	return append(rows, pendingRows(g.Pending)...)
}

// approvalEffects say what approve does at each hold.
var approvalEffects = map[v1beta1.Hold]string{
	v1beta1.HoldFreeze:   "lets it through the freeze",
	v1beta1.HoldWindow:   "starts it outside its release windows",
	v1beta1.HoldQueue:    "starts it ahead of the queue",
	v1alpha1.HoldVersion: "starts it with the versions as they are",
	v1alpha1.HoldMember:  "goes on without the member that holds it",
}

// nextForGroup names the command that a person is most likely to want.
func nextForGroup(g view.Group) string {
	typed := func(verb v1beta1.CommandVerb) string {
		return commandLine(string(verb), groupPrefix+g.Name, g.Namespace)
	}
	switch {
	case offers(g.Commands, v1beta1.VerbApprove):
		return typed(v1beta1.VerbApprove) + " " + cmp.Or(approvalEffects[g.Hold], "lets it go on")
	case offers(g.Commands, v1beta1.VerbRetry) && offers(g.Commands, v1beta1.VerbUndo):
		return "deploy a fix, release the same set again with " + typed(v1beta1.VerbRetry) +
			", or take the promoted members back with `undo`"
	case offers(g.Commands, v1beta1.VerbRetry):
		return "deploy a fix, or release the same set again with " + typed(v1beta1.VerbRetry)
	case g.Release > 0:
		return commandLine("wait", groupPrefix+g.Name, g.Namespace) + " follows it to its end"
	default:
		return ""
	}
}

func memberRows(g view.Group) [][]cell {
	rows := [][]cell{cells("STAGE", "MEMBER", "STATE", "STEP", "WEIGHT", "REVISION", "IMAGES", "MESSAGE")}
	for _, stage := range g.Stages {
		number := cell{text: fmt.Sprint("  ", stage.Number)}
		if stage.Number == g.Stage && g.Failure == nil {
			number = cell{fmt.Sprint("► ", stage.Number), bold}
		}
		for _, m := range stage.Members {
			step, weight := "-", "-"
			if c := m.Canary; c != nil {
				if weight = weightText(*c); c.Run > 0 && m.State != v1alpha1.MemberWaiting {
					step = fmt.Sprintf("%d/%d", c.Step, c.StepCount)
				}
			}
			rows = append(rows, slices.Concat([]cell{number, {text: m.Name}, memberStateCell(m)},
				cells(step, weight, cmp.Or(m.Revision, "-"), images(m.Images), m.Message)))
			number = cell{}
		}
	}
	return rows
}

func memberStateCell(m view.Member) cell {
	state := cmp.Or(string(m.State), "Unknown")
	switch c := m.Canary; {
	case m.Missing:
		return cell{"Missing", red}
	case m.NeedsApproval:
		return cell{state + ",NeedsApproval", yellow}
	case c != nil && c.Suspended:
		return cell{state + ",Suspended", yellow}
	case c != nil && c.Hold == v1beta1.HoldPaused:
		return cell{state + ",Paused", yellow}
	case c != nil && c.Watch != nil && c.Watch.State == v1beta1.WatchRunning && m.State == v1alpha1.MemberPromoted:
		return cell{state + ",Watching", cyan}
	default:
		return cell{state, map[v1alpha1.MemberState]colour{
			v1alpha1.MemberUnchanged: faint, v1alpha1.MemberProgressing: cyan, v1alpha1.MemberPromoted: green,
			v1alpha1.MemberFailed: red, v1alpha1.MemberUndoFailed: red, v1alpha1.MemberRolledBack: yellow,
			v1alpha1.MemberUndoing: yellow, v1alpha1.MemberUndone: yellow,
		}[m.State]}
	}
}
