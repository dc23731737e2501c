package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/cli/view"
)

func newList(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List Canaries, with what each is doing", Args: cobra.NoArgs,
		Example: `  kubectl haldane list -A
  kubectl haldane list -l team=shop -o json`,
	}
	e.bindAllNamespaces(cmd, "List the Canaries of every namespace")
	selector := cmd.Flags().StringP("selector", "l", "", "List only the Canaries with these labels")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, _ []string) error {
		list, err := c.list(ctx, *selector)
		if err != nil {
			return err
		}
		summaries := make([]view.Summary, len(list))
		for i, canary := range list {
			if summaries[i] = view.Summarize(canary.View, time.Now()); canary.Err != nil {
				summaries[i].Message = fmt.Sprintf("the Canary cannot be read: %v: correct that field", canary.Err)
			}
		}
		return e.print(summaries, func() { e.printList(c.namespace, summaries) })
	})
	return cmd
}

// weightText keeps a step's 100% of a few requests from looking like all of them.
func weightText(s view.Summary) string {
	switch {
	case s.MirrorStep:
		return "mirrored"
	case s.Match != "":
		return fmt.Sprintf("%d%% of matching", s.Weight)
	default:
		return fmt.Sprintf("%d%%", s.Weight)
	}
}

func (e *env) printList(namespace string, summaries []view.Summary) {
	if len(summaries) == 0 {
		e.errorf("No Canaries found in %s.\n", cmp.Or(namespace, "any namespace"))
		return
	}
	rows := [][]cell{cells("NAMESPACE", "NAME", "STATUS", "STEP", "WEIGHT", "IMAGES", "MESSAGE")}
	for _, s := range summaries {
		step, message := "-", s.Message
		if s.Run > 0 {
			step = fmt.Sprintf("%d/%d", s.Step, s.StepCount)
		}
		if len(s.Problems) > 0 && s.Problems[0].Message != message {
			message += fmt.Sprintf(" (problem: %s)", s.Problems[0].Reason)
		}
		rows = append(rows, append(append(cells(s.Namespace, s.Name), stateCell(s)),
			cells(step, weightText(s), images(s.Images), message)...))
	}
	for i := 0; namespace != "" && i < len(rows); i++ {
		rows[i] = rows[i][1:]
	}
	e.printf("%s", e.table("", rows))
}
