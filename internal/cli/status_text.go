package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// describeRelease is the text of `status`.
func (e *env) describeRelease(r view.Release) string {
	return e.tables(headingRows(r), problemRows(r), stepRows(r), sideRows(r), checkRows(r), comparisonRows(r),
		jobRows(r), planRows(r), commandRows(r))
}

// stateCell shows the phase, and why the Canary is held, if it is.
func stateCell(s view.Summary) cell {
	c := cell{cmp.Or(string(s.Phase), "Unknown"), cyan}
	switch {
	case s.Phase == v1beta1.PhaseSucceeded || s.Phase == v1beta1.PhaseInitialized:
		c.colour = green
	case s.Phase == v1beta1.PhaseFailed:
		c.colour = red
	case s.Phase == v1beta1.PhaseWaiting || s.Phase == v1beta1.PhaseWaitingPromotion || s.Hold != "":
		c.colour = yellow
	}
	switch {
	case s.Suspended:
		c.text += ",Suspended"
	case s.Watch != nil && s.Watch.State == v1beta1.WatchRunning && s.Hold == "":
		c = cell{c.text + ",Watching", cyan}
	case s.Watch.Failed() && (s.Phase == v1beta1.PhaseFailed || s.Watch.Open()):
		c.text += failedWatchStates[s.Watch.State]
	case s.Hold == v1beta1.HoldPaused:
		c.text += ",Paused"
	case s.Freeze != nil && (s.Run == 0 || s.Hold == v1beta1.HoldFreeze):
		c.text += ",Frozen"
	case s.Hold == v1beta1.HoldWindow:
		c.text += ",OutsideWindow"
	case s.Hold == v1beta1.HoldQueue:
		c.text += ",Queued"
	case s.Hold == v1beta1.HoldGroup:
		c.text += ",HeldByGroup"
	case s.Hold != "":
		c.text += ",NeedsApproval"
	}
	return c
}

func headingRows(r view.Release) [][]cell {
	rows := [][]cell{
		{{text: "Canary:"}, {r.Namespace + "/" + r.Name, bold}},
		cells("Target:", fmt.Sprintf("%s, strategy %s, provider %s", r.Target, r.Strategy,
			cmp.Or(r.Provider, "unknown"))),
	}
	if r.Policy != "" {
		rows = append(rows, cells("Policy:", r.Policy))
	}
	if r.Group != "" {
		rows = append(rows, cells("Group:", r.Group))
	}
	rows = append(rows, []cell{{text: "Status:"}, stateCell(r.Summary)}, cells("Message:", r.Message))
	if r.Run > 0 {
		left, others := roughly(r.SecondsLeft), "pods"
		gateAhead := slices.ContainsFunc(r.Steps, func(s view.Step) bool { return s.Gate && s.State != view.Done })
		switch gates := r.Suspended || r.Hold != "" && r.Hold != v1beta1.HoldGroup || gateAhead; {
		case gates && r.Group != "":
			others = "pods, gates and its group"
		case gates:
			others = "pods and gates"
		case r.Group != "":
			others = "pods and its group"
		}
		run := fmt.Sprintf("%d, of revision %s, started %s", r.Run, r.Revision, ago(r.StartedAt.Time))
		rows = append(rows, cells("Run:", run), cells("Left:", "about "+left+", and the time that "+others+" take"))
	}
	rows = slices.Concat(rows, watchRows(r), rollbackWindowRows(r), nextRows(r))
	if r.Freeze != nil {
		text := rollout.DescribeFreeze(*r.Freeze) + ", since " + ago(r.Freeze.Since.Time)
		rows = append(rows, []cell{{text: "Freeze:"}, {text, yellow}})
	}
	return append(rows, pendingRows(r.Pending)...)
}

func pendingRows(pending *v1beta1.Command) [][]cell {
	if pending == nil {
		return nil
	}
	return [][]cell{
		{{text: "Pending:"}, {fmt.Sprintf("%s from %s awaits the controller", pending.Verb, pending.By), yellow}},
	}
}

func describeProblems(problems []v1beta1.Problem) (rows [][]cell) {
	for _, p := range problems {
		rows = append(rows, []cell{{p.Reason + ":", red}, {text: p.Message}})
	}
	return rows
}

func problemRows(r view.Release) [][]cell {
	rows := describeProblems(r.Problems)
	for _, text := range slices.Concat(r.Primary.Unread, r.Canary.Unread) {
		rows = append(rows, []cell{{"Not shown:", yellow}, {text: text}})
	}
	return rows
}

// stepsShown limits the steps that are listed, so that a run of a hundred fits on one screen.
const stepsShown = 14

func stepRows(r view.Release) [][]cell {
	rows := [][]cell{cells(fmt.Sprintf("STEP %d OF %d", r.Step, r.StepCount))}
	if r.Run == 0 {
		if !slices.ContainsFunc(r.Steps, func(s view.Step) bool { return s.Entry != nil }) || r.Watch.Open() {
			return nil
		}
		rows = [][]cell{cells("STEPS OF THE NEXT RELEASE")}
	}
	from := max(min(r.Step-stepsShown/2, len(r.Steps)-stepsShown), 0)
	to := min(from+stepsShown, len(r.Steps))
	if from > 0 {
		rows = append(rows, []cell{{fmt.Sprintf("✓ %d earlier", from), green}})
	}
	marks := map[view.StepState]cell{view.Done: {"✓ ", green}, view.Current: {"► ", bold}, view.Pending: {"· ", faint}}
	for _, step := range r.Steps[from:to] {
		rows = append(rows, []cell{
			{marks[step.State].text + step.Title, marks[step.State].colour},
			{text: entryDetails(r, step)},
		})
	}
	if to < len(r.Steps) {
		rows = append(rows, []cell{{fmt.Sprintf("· %d more", len(r.Steps)-to), faint}})
	}
	return rows
}

func sideRows(r view.Release) [][]cell {
	row := func(role string, s view.Side, note string) []cell {
		pods, scaler := "-", "-"
		if s.Pods != nil {
			if pods = fmt.Sprintf("%d/%d", s.Pods.Ready, s.Pods.Desired); s.Pods.Updating {
				pods += " updating"
			}
		}
		if s.Scaler != nil {
			if scaler = fmt.Sprintf("%s %d-%d", s.Scaler.Kind, s.Scaler.Min, s.Scaler.Max); s.Scaler.Paused {
				scaler += " paused"
			}
		}
		return cells(role, s.Name, fmt.Sprintf("%d%%%s", s.Weight, note), pods, cmp.Or(s.Revision, "-"),
			images(s.Images), scaler)
	}
	mirrored, rest := "", ""
	if r.Mirroring {
		mirrored = " and copies"
	}
	if r.Match != "" {
		mirrored += " of matching"
		if r.Primary.Weight < 100 {
			rest = " of matching, and the rest"
		}
	}
	heading := cells("SIDE", "NAME", "TRAFFIC", "READY", "REVISION", "IMAGES", "SCALER")
	return [][]cell{heading, row("primary", r.Primary, rest), row("canary", r.Canary, mirrored)}
}

func checkRows(r view.Release) [][]cell {
	if len(r.Checks) == 0 {
		return nil
	}
	rows := [][]cell{cells("CHECK", "RESULT", "VALUE", "BOUND")}
	if r.Run != 0 || r.Watch != nil && r.Watch.State == v1beta1.WatchRunning {
		rows[0] = append(rows[0], cell{text: fmt.Sprintf("%d OF %d ROUNDS FAILED", r.FailedChecks, r.Threshold)})
	}
	for _, check := range r.Checks {
		number := func(n *float64) string { return strconv.FormatFloat(*n, 'g', 6, 64) + check.Unit }
		value, bounds := "-", []string{}
		if check.Value != nil {
			value = number(check.Value)
		}
		if check.Min != nil {
			bounds = append(bounds, ">= "+number(check.Min))
		}
		if check.Max != nil {
			bounds = append(bounds, "<= "+number(check.Max))
		}
		result := cell{cmp.Or(string(check.Result), "-"), map[v1beta1.CheckResult]colour{
			v1beta1.CheckPass: green, v1beta1.CheckFail: red, v1beta1.CheckNoData: yellow, v1beta1.CheckError: yellow,
			v1beta1.CheckPending: cyan,
		}[check.Result]}
		rows = append(rows, append([]cell{metricCell(check.Name, check.DryRun), result},
			cells(value, cmp.Or(strings.Join(bounds, ", "), "-"), check.Message)...))
	}
	return rows
}

func metricCell(name string, dryRun bool) cell {
	if dryRun {
		name += " (dry run)"
	}
	return cell{text: name}
}

func comparisonRows(r view.Release) [][]cell {
	if len(r.Comparisons) == 0 {
		return nil
	}
	rows := [][]cell{cells("AGAINST THE PRIMARY", "VERDICT", "EVIDENCE")}
	for _, c := range r.Comparisons {
		verdict := cell{string(c.Verdict), map[v1beta1.Verdict]colour{
			v1beta1.VerdictWithinTolerance: green, v1beta1.VerdictWorse: red,
		}[c.Verdict]}
		rows = append(rows, []cell{metricCell(c.Name, c.DryRun), verdict, {text: cmp.Or(c.Error, c.Message)}})
	}
	return rows
}

func commandRows(r view.Release) [][]cell {
	return offeredRows(slices.DeleteFunc(slices.Clone(r.Commands), func(c v1beta1.Command) bool {
		// It would bring back the revision that failed, so it needs --to-revision.
		return c.Verb == v1beta1.VerbUndo && r.Watch != nil && r.Watch.State == v1beta1.WatchUndone
	}))
}

func offeredRows(commands []v1beta1.Command) [][]cell {
	var words []string
	for _, command := range commands {
		words = append(words, verbAsTyped(command.Verb))
	}
	if len(words) == 0 {
		return nil
	}
	return [][]cell{{{"Commands: " + strings.Join(words, ", "), faint}}}
}

func offers(commands []v1beta1.Command, verb v1beta1.CommandVerb) bool {
	return slices.ContainsFunc(commands, func(c v1beta1.Command) bool { return c.Verb == verb })
}

// commandLine is a subcommand that is ready to be pasted.
func commandLine(subcommand, name, namespace string) string {
	return fmt.Sprintf("`kubectl haldane %s %s -n %s`", subcommand, name, namespace)
}

// verbAsTyped returns a verb as it is written on the command line.
func verbAsTyped(verb v1beta1.CommandVerb) string {
	return cmp.Or(map[v1beta1.CommandVerb]string{
		v1beta1.VerbPromoteFull: "promote --full", v1beta1.VerbPromoteConfig: "promote --config-only",
	}[verb], string(verb))
}

func jobRows(r view.Release) [][]cell {
	if len(r.Jobs) == 0 {
		return nil
	}
	rows := [][]cell{cells("JOB", "WHEN", "STATE", "MESSAGE")}
	for _, j := range r.Jobs {
		when := string(j.Type)
		switch {
		case j.Step.Index > 0:
			when = fmt.Sprintf("step %d", j.Step.Index)
		case j.Step.Iteration > 0:
			when = fmt.Sprintf("round %d", j.Step.Iteration)
		case j.Type == v1beta1.RolloutHook:
			when = fmt.Sprintf("at %d%%", j.Step.Weight)
		}
		state := cell{string(j.State), map[v1beta1.JobState]colour{
			v1beta1.JobPassed: green, v1beta1.JobFailed: red, v1beta1.JobTimedOut: red,
		}[j.State]}
		rows = append(rows, []cell{{text: j.Name}, {text: when}, state, {text: j.Message}})
	}
	return rows
}
