package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func newUndo(e *env) *cobra.Command {
	o := &commandOptions{verb: v1beta1.VerbUndo}
	cmd := e.newCommandSender(o, "Take back the last change to production's template or ConfigMaps, with no analysis",
		`  # See what it would change
  kubectl haldane undo web --dry-run

  kubectl haldane undo web
  kubectl haldane undo web --to-revision 5b7f49cd86 --restore-secrets

  # Take back every member that the group's last release promoted, in reverse order
  kubectl haldane undo group/shop`)
	cmd.Flags().StringVar(&o.to, "to-revision", "",
		"The revision, as history lists it. The default is the last promoted with another template or other ConfigMaps")
	cmd.Flags().BoolVar(&o.restoreSecrets, "restore-secrets", false,
		"Also bring back the data that Secrets had in that revision, though it may have been revoked since")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Say what would change, and send nothing")
	return cmd
}

// previewUndo says what an undo will change, and returns that as one line. A user who may not read
// the revisions can still undo, and learns it from the answer.
func (e *env) previewUndo(ctx context.Context, c *cluster, canary *v1beta1.Canary, undo v1beta1.Command) string {
	stored, err := c.revisions(ctx, canary)
	from, to := stored.Find(undo.Revision), stored.Find(undo.To)
	var changes []string
	switch {
	case err != nil:
		e.warnf("cannot say what will change: %v", err)
	case from != nil && to != nil:
		changes = from.View.UndoChanges(to.View, undo.RestoreSecrets)
		e.errorf("From revision %s to %s:\n", oneLine(undo.Revision), oneLine(undo.To))
		for _, change := range changes {
			e.errorf("  %s\n", oneLine(change))
		}
	case len(stored) > 0:
		e.warnf("cannot say what will change, since revision %s or %s is not stored", undo.Revision, undo.To)
	}
	if record := lastVerdict(canary, undo.To); record != nil && !promoted(*record) {
		e.warnf("revision %s was rolled back: %s", undo.To, record.Reason)
	}
	return strings.Join(changes, "; ")
}

// alreadyUndone reports whether the previous revision is one that was undone. A second person, or a script that tries
// again, would mean the same undo, and not its opposite.
func alreadyUndone(c *v1beta1.Canary) bool {
	var since []v1beta1.RunRecord
	for _, r := range slices.Backward(c.Status.History) {
		switch {
		case !promoted(r):
		case r.Revision == c.Status.PreviousRevision:
			return false
		case r.Command == v1beta1.VerbUndo: // a later promotion of Secret data leaves the previous revision alone
			pushed := func(later v1beta1.RunRecord) bool { return !slices.Equal(later.Images, r.Images) }
			return !slices.ContainsFunc(since, pushed)
		default:
			since = append(since, r)
		}
	}
	return false
}
