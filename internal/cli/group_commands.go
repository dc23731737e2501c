package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// checkFlags refuses those that are for the other kind.
func (o commandOptions) checkFlags(isGroup bool) error {
	switch {
	case !isGroup && o.release != 0:
		return errors.New("--release is for a group: use --revision for a Canary")
	case isGroup && o.revision != "":
		return errors.New("--revision is for a Canary, since each member has its own: use --release for a group")
	case isGroup && (o.to != "" || o.restoreSecrets):
		return errors.New("--to-revision and --restore-secrets are for a Canary: a group undoes its last release, " +
			"with today's Secrets")
	default:
		return nil
	}
}

func (e *env) sendToGroup(
	ctx context.Context, c *cluster, name string, o commandOptions,
) (v1beta1.CommandRecord, error) {
	g, err := c.group(ctx, name)
	if err != nil {
		return v1beta1.CommandRecord{}, err
	}
	request := group.NewCommand(g, o.verb)
	request.Reason = o.reason
	if reason := o.groupRefusal(g, request); reason != "" {
		return v1beta1.CommandRecord{}, &command.RefusedError{Verb: o.verb, Reason: reason}
	}
	if o.verb == v1beta1.VerbUndo {
		preview := e.previewGroupUndo(g)
		if o.dryRun {
			return v1beta1.CommandRecord{Command: request, Message: preview}, nil
		}
	}
	sender := command.Sender{Canaries: c.canaries, Kube: c.kube}
	return sender.SendToGroup(ctx, types.NamespacedName{Namespace: g.Namespace, Name: g.Name}, request)
}

// groupRefusal says why a command is not to be sent, or is empty.
func (o commandOptions) groupRefusal(g *v1alpha1.CanaryGroup, request v1beta1.Command) string {
	if o.release != 0 && request.Run != 0 && o.release != request.Run {
		return fmt.Sprintf("it would act on release %d, and not on %d", request.Run, o.release)
	}
	return group.Refusal(g, request)
}

// previewGroupUndo says which members an undo takes back, in their order, and returns that as one line.
func (e *env) previewGroupUndo(g *v1alpha1.CanaryGroup) string {
	var changes []string
	e.errorf("Release %d, the last stage first:\n", g.Status.Release.ID)
	for _, m := range slices.Backward(g.Status.Members) {
		if m.InProduction {
			change := fmt.Sprintf("%s goes back from revision %s (%s) to %s", m.Name, m.Revision, images(m.Images),
				m.From)
			e.errorf("  stage %d: %s\n", m.Stage, oneLine(change))
			changes = append(changes, change)
		}
	}
	return strings.Join(changes, "; ")
}
