package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// newPlainCommands returns the subcommands that send a command, and have no flags of their own.
func newPlainCommands(e *env) []*cobra.Command {
	send := func(verb v1beta1.CommandVerb, short, example string) *cobra.Command {
		return e.newCommandSender(&commandOptions{verb: verb}, short, example)
	}
	return []*cobra.Command{
		send(v1beta1.VerbApprove, "Let a release through the approval, manual gate or freeze that it waits at",
			`  kubectl haldane approve web
  kubectl haldane approve web --revision 5b7f49cd86 --reason "QA signed off"
  kubectl haldane approve group/shop --release 7`),
		send(v1beta1.VerbAbort, "Roll a release back now, at whatever step it is",
			`  kubectl haldane abort web --reason "checkout errors"
  kubectl haldane abort group/shop`),
		send(v1beta1.VerbPause, "Give a release no more traffic until it is resumed; its checks go on",
			"  kubectl haldane pause web"),
		send(v1beta1.VerbResume, "Let a paused release go on", "  kubectl haldane resume web"),
		send(v1beta1.VerbRetry, "Release again, from the first step, a revision that was rolled back",
			`  kubectl haldane retry web && kubectl haldane wait web
  kubectl haldane retry group/shop`),
	}
}

func newPromote(e *env) *cobra.Command {
	o := &commandOptions{verb: v1beta1.VerbPromote}
	cmd := e.newCommandSender(o, "Skip the step that a release is at, or all of its checks and gates",
		`  # End this step or round of analysis, overrule this gate, or end the watch after a promotion
  kubectl haldane promote web

  # Promote as soon as the canary's pods are ready, even a revision that was rolled back
  kubectl haldane promote web --full

  # Give production the current config, and not the rejected image that the target holds
  kubectl haldane promote web --config-only`)
	full := cmd.Flags().Bool("full", false, "Skip every check and gate that is left")
	configOnly := cmd.Flags().Bool("config-only", false,
		"Give the promoted template the current ConfigMaps and Secrets, with no analysis")
	cmd.MarkFlagsMutuallyExclusive("full", "config-only")
	cmd.PreRun = func(*cobra.Command, []string) {
		if *full {
			o.verb = v1beta1.VerbPromoteFull
		} else if *configOnly {
			o.verb = v1beta1.VerbPromoteConfig
		}
	}
	return cmd
}

// commandOptions are the flags of a subcommand that sends a command to the controller.
type commandOptions struct {
	verb                 v1beta1.CommandVerb
	revision, to, reason string
	timeout              time.Duration
	// release is for a group, as revision is for a Canary.
	release int64
	// restoreSecrets and dryRun are for undo.
	restoreSecrets, dryRun bool
}

// newCommandSender returns a subcommand that sends a command to the controller, and prints its answer.
func (e *env) newCommandSender(o *commandOptions, short, example string) *cobra.Command {
	cmd := &cobra.Command{Use: string(o.verb) + " NAME", Short: short, Example: example}
	cmd.Args, cmd.ValidArgsFunction = oneCanary, e.completeCanary
	if slices.Contains(group.Verbs, o.verb) {
		cmd.Use += "|group/NAME"
		cmd.Args, cmd.ValidArgsFunction = canaryOrGroup, e.completeCanaryOrGroup
		cmd.Flags().Int64Var(&o.release, "release", 0, "For a group: refuse unless this is the release that it acts on")
	}
	cmd.Flags().StringVar(&o.revision, "revision", "", "Refuse unless this is the revision that the command acts on")
	cmd.Flags().StringVar(&o.reason, "reason", "", "A note for the history, Events and alerts")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 30*time.Second,
		"How long to wait for the controller's answer; 0 is for ever")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, args []string) error {
		ctx, cancel := withOptionalTimeout(ctx, o.timeout)
		defer cancel()
		answer, err := e.send(ctx, c, args, *o)
		if err != nil {
			return err
		}
		message := answer.Message
		if o.dryRun {
			message = "nothing was sent, since this is a dry run"
		}
		if answer.Warning != "" {
			e.warnf("%s", answer.Warning)
		}
		return e.print(answer, func() { e.printf("%s: %s\n", oneLine(strings.Join(args, "/")), oneLine(message)) })
	})
	return cmd
}

func (e *env) send(ctx context.Context, c *cluster, args []string, o commandOptions) (v1beta1.CommandRecord, error) {
	name, isGroup := groupIn(args...)
	if err := o.checkFlags(isGroup); err != nil {
		return v1beta1.CommandRecord{}, err
	}
	if isGroup {
		return e.sendToGroup(ctx, c, name, o)
	}
	return e.sendToCanary(ctx, c, args[0], o)
}

func (e *env) sendToCanary(
	ctx context.Context, c *cluster, name string, o commandOptions,
) (v1beta1.CommandRecord, error) {
	canary, err := c.canary(ctx, name)
	if err != nil {
		return v1beta1.CommandRecord{}, err
	}
	request := rollout.NewCommand(canary, o.verb)
	request.To, request.Reason, request.RestoreSecrets = cmp.Or(o.to, request.To), o.reason, o.restoreSecrets
	if reason := o.refusal(canary, request); reason != "" {
		return v1beta1.CommandRecord{}, &command.RefusedError{Verb: o.verb, Reason: reason}
	}
	if o.verb == v1beta1.VerbUndo {
		preview := e.previewUndo(ctx, c, canary, request)
		if o.dryRun {
			return v1beta1.CommandRecord{Command: request, Message: preview}, nil
		}
	}
	sender := command.Sender{Canaries: c.canaries, Kube: c.kube}
	return sender.Send(ctx, types.NamespacedName{Namespace: canary.Namespace, Name: canary.Name}, request)
}

// refusal says why a command is not to be sent, or is empty.
func (o commandOptions) refusal(c *v1beta1.Canary, request v1beta1.Command) string {
	switch pending, _ := c.PendingCommand(); {
	case o.revision != "" && o.revision != request.Revision:
		return "it would act on revision " + request.Revision + ", and not on " + o.revision
	case o.verb == v1beta1.VerbUndo && o.to == "" && alreadyUndone(c):
		return fmt.Sprintf("an undo has already taken revision %s out of production, "+
			"and another would bring it back: name a revision with --to-revision", request.To)
	case pending != nil: // once it is answered, it may make this one apply, as pause does for resume
		return ""
	default:
		return rollout.Refusal(c, request)
	}
}

// lastVerdict returns the newest run of a revision that was not withdrawn.
func lastVerdict(c *v1beta1.Canary, revision string) *v1beta1.RunRecord {
	for _, r := range slices.Backward(c.Status.History) {
		if r.Revision == revision && r.Outcome != v1beta1.OutcomeWithdrawn {
			return &r
		}
	}
	return nil
}

func promoted(r v1beta1.RunRecord) bool {
	return r.Outcome == v1beta1.OutcomePromoted || r.Outcome == v1beta1.OutcomeSkippedAnalysis
}
