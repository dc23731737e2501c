package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// history is what `history` prints. Each list is newest first.
type history struct {
	Runs      []view.Run              `json:"runs"`
	Commands  []v1beta1.CommandRecord `json:"commands"`
	Revisions []storedRevision        `json:"revisions"`
}

// storedRevision is one that undo can return to.
type storedRevision struct {
	ID       string      `json:"id"`
	Images   []string    `json:"images,omitempty"`
	StoredAt metav1.Time `json:"storedAt"`
	// Role is "promoted", "previous" or empty.
	Role string `json:"role,omitempty"`
	// InRollbackWindow is true if a return to it goes straight to production.
	InRollbackWindow bool `json:"inRollbackWindow,omitempty"`
	// Rejection is why it is outside the rollback window, if the Canary has one.
	Rejection v1beta1.Rejection `json:"rejection,omitempty"`
	// PrunedSecrets names those whose data is no longer kept, so that undo cannot restore it.
	PrunedSecrets []string `json:"prunedSecrets,omitempty"`
}

func newHistory(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "history NAME|group/NAME", Short: "Show the last runs, who sent each command, and the stored revisions",
		Args: canaryOrGroup, ValidArgsFunction: e.completeCanaryOrGroup,
		Example: `  kubectl haldane history web
  kubectl haldane history web -o yaml
  kubectl haldane history group/shop`,
	}
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, args []string) error {
		if name, isGroup := groupIn(args...); isGroup {
			g, err := c.group(ctx, name)
			if err != nil {
				return err
			}
			return e.printGroupHistory(g)
		}
		canary, err := c.canary(ctx, args[0])
		if err != nil {
			return err
		}
		stored, err := c.revisions(ctx, canary)
		if err != nil {
			e.warnf("the stored revisions are not shown: %v", err)
		}
		h := historyOf(canary, stored)
		return e.print(h, func() { e.printHistory(h) })
	})
	return cmd
}

// revisions returns those of a Canary's that this build can read, newest first.
func (c *cluster) revisions(ctx context.Context, canary *v1beta1.Canary) (revision.Set, error) {
	all, err := listTrimmed(ctx, c, revision.Revisions, canary.Namespace, kube.SelectorOf(canary))
	set := slices.DeleteFunc(all, func(r *revision.Stored) bool { return !kube.Owns(canary, r.Meta()) || r.Err != nil })
	slices.SortFunc(set, func(a, b *revision.Stored) int { return cmp.Compare(b.View.Number, a.View.Number) })
	return set, err
}

func historyOf(c *v1beta1.Canary, stored revision.Set) history {
	h := history{Runs: append([]view.Run{}, view.History(c)...), Revisions: []storedRevision{}}
	h.Commands = append([]v1beta1.CommandRecord{}, c.Status.Commands...)
	slices.Reverse(h.Commands)
	roles := map[string]string{c.Status.PreviousRevision: "previous", c.Status.PromotedRevision: "promoted"}
	window, rejections := rollout.RollbackWindow(c.Planned(), &c.Status), map[string]v1beta1.Rejection{}
	if c.Planned().Spec.Analysis.RollbackWindow != nil {
		for _, earlier := range c.Status.EarlierRevisions {
			rejections[earlier.Revision] = earlier.Rejection
		}
	}
	for _, r := range stored {
		h.Revisions = append(h.Revisions, storedRevision{
			ID: r.View.ID, Images: r.View.Primary.Images, StoredAt: r.CreationTimestamp,
			Role: roles[r.View.ID], PrunedSecrets: r.View.Pruned,
			InRollbackWindow: slices.Contains(window, r.View.ID), Rejection: rejections[r.View.ID],
		})
	}
	return h
}

func (r storedRevision) note() string {
	var notes []string
	if r.InRollbackWindow {
		notes = append(notes, "in the rollback window")
	}
	if why := map[v1beta1.Rejection]string{
		v1beta1.RejectionUndone: "was undone", v1beta1.RejectionReverted: "was reverted",
		v1beta1.RejectionFailed: "has failed a run",
	}[r.Rejection]; why != "" {
		notes = append(notes, "outside the rollback window, since it "+why)
	}
	if len(r.PrunedSecrets) > 0 {
		notes = append(notes, "its data of Secret "+strings.Join(r.PrunedSecrets, ", ")+" is no longer kept")
	}
	return strings.Join(notes, "; ")
}

func (e *env) printHistory(h history) {
	runs := [][]cell{cells("RUN", "STARTED", "REVISION", "IMAGES", "OUTCOME", "REASON")}
	for _, r := range h.Runs {
		outcome := cell{cmp.Or(string(r.Outcome), "Running"), map[v1beta1.Outcome]colour{
			"": cyan, v1beta1.OutcomePromoted: green, v1beta1.OutcomeSkippedAnalysis: green,
			v1beta1.OutcomeRolledBack: red, v1beta1.OutcomePromotionFailed: red,
		}[r.Outcome]}
		if r.RollbackWindow {
			outcome.text += ",RollbackWindow"
		} else if r.ByGroup {
			outcome.text += ",ByGroup"
		} else if state := failedWatchStates[r.Watch]; state != "" {
			outcome = cell{outcome.text + state, red}
		}
		runs = append(runs, append(cells(fmt.Sprint(r.ID), ago(r.StartedAt.Time), r.Revision, images(r.Images)),
			outcome, cell{text: r.Reason}))
	}
	revisions := [][]cell{cells("REVISION", "STORED", "IMAGES", "ROLE", "NOTE")}
	for _, r := range h.Revisions {
		revisions = append(revisions, cells(r.ID, ago(r.StoredAt.Time), images(r.Images), r.Role, r.note()))
	}
	if len(h.Runs) == 0 {
		e.printf("No run yet.\n")
	} else {
		e.printf("%s", e.table("", runs))
	}
	for _, rows := range [][][]cell{answerRows("RUN", h.Commands), revisions} {
		if len(rows) > 1 {
			e.printf("\n%s", e.table("", rows))
		}
	}
}

// answerRows lists commands with their answers. subject is the heading of what they acted on.
func answerRows(subject string, commands []v1beta1.CommandRecord) [][]cell {
	if len(commands) == 0 {
		return nil
	}
	rows := [][]cell{cells("COMMAND", "SENT", "BY", subject, "NOTE", "ANSWER")}
	for _, c := range commands {
		answer := cell{text: c.Message}
		if !c.Accepted {
			answer = cell{"refused: " + c.Message, yellow}
		}
		rows = append(rows, append(cells(verbAsTyped(c.Verb), ago(c.Time.Time), c.By,
			fmt.Sprint(cmp.Or(c.ActedOn, c.Run)), cmp.Or(c.Reason, "-")), answer))
	}
	return rows
}
