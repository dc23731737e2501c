package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli/plan"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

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
		counted(len(report.Canaries), "Canary", "Canaries"), strings.Join(summary, ", "),
		counted(restarts, "primary", "primaries"), counted(releases, "release", "releases"), plain(strings.Join(flags, ", ")))
}

func (e *env) printPlan(p plan.Plan, objects bool) {
	for _, a := range planActions {
		if a.action == p.Action {
			e.printf("%s %s\n", e.paint(bold, "Canary "+p.Namespace+"/"+p.Name+":"), e.paint(a.colour, a.text))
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
		e.printf("  %s\n", e.paint(faint, "· only Haldane's labels and annotations: "+strings.Join(marked, ", ")))
	}
	for _, q := range p.Queries {
		e.printQuery(q)
	}
	for _, line := range consequences(p) {
		e.printf("  %s\n", e.paint(line.colour, line.text))
	}
	e.printf("\n")
}

func (e *env) printChange(c plan.Change, objects bool) {
	sign := map[plan.Verb]cell{plan.Create: {"+", green}, plan.Modify: {"~", yellow}, plan.Delete: {"-", red}}[c.Verb]
	e.printf("  %s\n", e.paint(sign.colour, sign.text+" "+c.Kind+" "+c.Name))
	for _, f := range c.Fields {
		e.printf("      %s: %s → %s\n", plain(f.Path), fieldText(f.Before), fieldText(f.After))
	}
	if objects && c.Object != nil {
		data, _ := yaml.Marshal(c.Object) // it came from JSON
		for line := range strings.Lines(plainLines(string(data))) {
			e.printf("      %s", line)
		}
	}
}

func fieldText(value any) string {
	if value == nil {
		return "(none)"
	}
	data, _ := json.Marshal(value) // it came from JSON
	return plain(string(data))
}

func (e *env) printQuery(q plan.Query) {
	e.printf("  Trigger %s, %s\n", plain(q.Trigger), plain(q.Key))
	for _, row := range [][2]string{{"target: ", q.Target}, {"was:    ", q.Replaces}, {"primary:", q.Primary}} {
		if row[1] != "" {
			e.printf("      %s %s\n", row[0], plain(strings.Join(strings.Fields(row[1]), " ")))
		}
	}
}

func consequences(p plan.Plan) (lines []cell) {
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
	if p.RestartsPods {
		lines = append(lines, cell{"! The primary's pods would be replaced.", yellow})
	}
	switch r := p.Release; {
	case r != nil && r.UnderWay:
		lines = append(lines, cell{"A release is under way, so this is only its next step.", normal})
	case r != nil:
		how := string(r.Strategy)
		if len(r.Weights) > 0 {
			how += ", by " + strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Weights), " ", "%, "), "[]") + "%"
		}
		lines = append(lines, cell{fmt.Sprintf("A release of %s would start (%s).", strings.Join(r.Images, ", "), how), cyan})
	case p.Action != plan.Blocked && (p.Phase == v1beta1.PhaseInitializing || p.Phase == v1beta1.PhaseWaiting):
		lines = append(lines, cell{fmt.Sprintf("It would be left %s: %s.", p.Phase, p.Message), normal})
	}
	return lines
}
