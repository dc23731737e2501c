package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/cli/plan"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func newPlan(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [CANARY...]",
		Short: "Show what Haldane would create or change",
		Long: `Show what Haldane would create or change, with each scaler query before and after. It only reads.
Where Flagger still runs, this is what a takeover would do. With no name, it plans the Canaries in
the files, or else those of the namespace. It exits with 1 if a problem would block releases.`,
		Example: `  kubectl haldane plan -A
  kubectl haldane plan web
  kubectl haldane plan -f canary.yaml --objects`,
		Args: noGroups, ValidArgsFunction: e.completeCanary,
	}
	e.bindControllerArgs(cmd, addToDeploymentUsage)
	files := bindFiles(cmd, "A `file`, a folder or - with manifests to take as applied. May be repeated")
	objects := cmd.Flags().Bool("objects", false, "Print each new object whole")
	e.bindAllNamespaces(cmd, "Plan the Canaries of all namespaces")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if e.allNamespaces && len(names)+len(*files) > 0 {
			return errors.New("-A plans every Canary in the cluster: give no name or file with it")
		}
		set, err := untilDone(cmd.Context(), func() (*manifest.Set, error) { return manifest.Read(*files, e.In) })
		if err != nil {
			return err
		}
		for _, passed := range set.Skipped {
			e.warnf("%v", passed)
		}
		c, err := e.connectAndDiscover(cmd.Context())
		if err != nil {
			return err
		}
		options := plan.Options{Cluster: c.dynamic, Controllers: c.controllers}
		if len(*files) > 0 {
			if options.Canaries, err = options.AddFiles(cmd.Context(), set, c.namespace); err != nil {
				return err
			}
		}
		if len(names) > 0 {
			options.Canaries = c.named(names)
		} else if len(options.Canaries) == 0 {
			if options.Canaries, err = dryrun.ListCanaries(cmd.Context(), c.dynamic, c.namespace); err != nil {
				return err
			}
		}
		report := plan.Make(cmd.Context(), options)
		return e.printAndExit(planExitCode(report), report, func() { e.printPlans(report, *objects) })
	}
	return cmd
}

func planExitCode(report plan.Report) int {
	has := func(action plan.Action) bool {
		return slices.ContainsFunc(report.Canaries, func(p plan.Plan) bool { return p.Action == action })
	}
	if has(plan.Unknown) {
		return ExitError
	}
	return codeFor(has(plan.Blocked))
}

// planActions are in the order of the summary.
var planActions = []struct {
	action plan.Action
	text   string
	colour colour
}{
	{plan.TakeOver, "taken over from Flagger", green},
	{plan.Initialize, "initialized", green},
	{plan.Update, "updated", cyan},
	{plan.None, "unchanged", faint},
	{plan.Blocked, "blocked", red},
	{plan.Unknown, "not planned", red},
}

func (e *env) printPlans(report plan.Report, objects bool) {
	counts, restarts, releases := map[plan.Action]int{}, 0, 0
	var flags, summary []string
	for _, p := range report.Canaries {
		e.printPlan(p, objects)
		if counts[p.Action]++; p.RestartsPods {
			restarts++
		}
		if p.Release != nil && !p.Release.UnderWay {
			releases++
		}
		if !slices.Contains(flags, p.Flags) {
			flags = append(flags, p.Flags)
		}
	}
	for _, a := range planActions {
		if n := counts[a.action]; n > 0 {
			summary = append(summary, fmt.Sprintf("%d %s", n, a.text))
		}
	}
	if len(summary) == 0 {
		e.printf("There is no Canary to plan.\n")
		return
	}
	e.printf("%s: %s. %s would restart, and %s would start.\nNothing was written. Flags are from %s.\n",
		plural(len(report.Canaries), "Canary", "Canaries"), strings.Join(summary, ", "),
		plural(restarts, "primary", "primaries"), plural(releases, "release", "releases"),
		oneLine(strings.Join(flags, ", ")))
}

func (e *env) printPlan(p plan.Plan, objects bool) {
	for _, a := range planActions {
		if a.action == p.Action {
			e.printf("%s %s\n", e.colourize(bold, "Canary "+p.Namespace+"/"+p.Name+":"), e.colourize(a.colour, a.text))
		}
	}
	var marked []string
	for _, c := range p.Changes {
		if c.Verb == plan.Mark {
			marked = append(marked, c.Kind+" "+c.Name)
		} else {
			e.printChange(c, objects)
		}
	}
	if len(marked) > 0 {
		e.printf("  %s\n", e.colourize(faint, "· only Haldane's labels and annotations: "+strings.Join(marked, ", ")))
	}
	for _, q := range p.Queries {
		e.printQuery(q)
	}
	for _, line := range planNotes(p) {
		e.printf("  %s\n", e.colourize(line.colour, line.text))
	}
	e.printf("\n")
}

func (e *env) printChange(c plan.Change, objects bool) {
	sign := map[plan.Verb]cell{plan.Create: {"+", green}, plan.Modify: {"~", yellow}, plan.Delete: {"-", red}}[c.Verb]
	e.printf("  %s\n", e.colourize(sign.colour, sign.text+" "+c.Kind+" "+c.Name))
	for _, f := range c.Fields {
		e.printf("      %s: %s → %s\n", oneLine(f.Path), fieldText(f.Before), fieldText(f.After))
	}
	if objects && c.Object != nil {
		data, _ := yaml.Marshal(c.Object) // it came from JSON
		for line := range strings.Lines(stripControl(string(data))) {
			e.printf("      %s", line)
		}
	}
}

func fieldText(value any) string {
	if value == nil {
		return "(none)"
	}
	data, _ := json.Marshal(value) // it came from JSON
	return oneLine(string(data))
}

func (e *env) printQuery(q plan.Query) {
	e.printf("  Trigger %s, %s\n", oneLine(q.Trigger), oneLine(q.Key))
	for _, row := range [][2]string{{"target: ", q.Target}, {"was:    ", q.Replaces}, {"primary:", q.Primary}} {
		if row[1] != "" {
			e.printf("      %s %s\n", row[0], oneLine(strings.Join(strings.Fields(row[1]), " ")))
		}
	}
}

func planNotes(p plan.Plan) (lines []cell) {
	if p.Error != "" {
		lines = append(lines, cell{"✗ " + p.Error, red})
	}
	for _, problem := range p.Problems {
		if problem.Effect == v1beta1.EffectNone {
			lines = append(lines, cell{"! " + problem.Message, yellow})
		} else {
			lines = append(lines, cell{"✗ " + problem.Message, red})
		}
	}
	if p.PolicyFromStatus {
		lines = append(lines, cell{fmt.Sprintf("! You may not read CanaryPolicy %s, so it was taken from the Canary's "+
			"status.", p.Policy), yellow})
	}
	if p.RestartsPods {
		lines = append(lines, cell{"! The primary's pods would be replaced.", yellow})
	}
	switch r := p.Release; {
	case r != nil && r.UnderWay:
		lines = append(lines, cell{"A release is under way, so this is only its next step.", normal})
	case r != nil:
		lines = append(lines, releaseNotes(r)...)
	case p.Action != plan.Blocked && (p.Phase == v1beta1.PhaseInitializing || p.Phase == v1beta1.PhaseWaiting):
		lines = append(lines, cell{fmt.Sprintf("It would be left %s: %s.", p.Phase, p.Message), normal})
	}
	return lines
}

func releaseNotes(r *plan.Release) []cell {
	how := string(r.Strategy)
	switch {
	case r.RollbackWindow:
		how = "straight to production, within the rollback window"
	case len(r.Weights) > 0 && len(r.Steps) == 0:
		how += ", by " + strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Weights), " ", "%, "), "[]") + "%"
	}
	lines := []cell{{fmt.Sprintf("A release of %s would start (%s).", strings.Join(r.Images, ", "), how), cyan}}
	if r.Group != "" {
		lines = append(lines, cell{text: "  It may have to wait for its turn in CanaryGroup " + r.Group})
	}
	if len(r.PreStart) > 0 {
		lines = append(lines, cell{text: "  Before any pod: " + strings.Join(r.PreStart, ", ")})
	}
	for i, step := range r.Steps {
		lines = append(lines, cell{text: fmt.Sprintf("  Step %d: %s", i+1, step)})
	}
	if r.Watch != "" {
		lines = append(lines, cell{text: fmt.Sprintf("  After the promotion: a watch of %s", r.Watch)})
	}
	return lines
}
