package group

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// Verbs lists the commands that a group takes.
var Verbs = []v1beta1.CommandVerb{v1beta1.VerbApprove, v1beta1.VerbAbort, v1beta1.VerbRetry, v1beta1.VerbUndo}

// NewCommand returns a command that is meant for the state that g is in. It lacks its id and sender. Its run is the
// id of the release. An approval also has a digest of the revisions and gates that its sender saw.
func NewCommand(g *v1alpha1.CanaryGroup, verb v1beta1.CommandVerb) v1beta1.Command {
	command, release := v1beta1.Command{UID: g.UID, Verb: verb}, g.Status.Release
	if release == nil {
		return command
	}
	if command.Run = release.ID; verb == v1beta1.VerbApprove {
		var seen []string
		for _, m := range g.Status.Members {
			if seen = append(seen, m.Revision); awaitsApproval(m) {
				seen = append(seen, fmt.Sprint(*m.Gate))
			}
		}
		command.Hold, command.Revision = release.Hold, digest(seen...)
	}
	return command
}

func awaitsApproval(m v1alpha1.Member) bool { return m.Gate != nil && !m.Gate.Approved }

func digest(texts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return hex.EncodeToString(sum[:5])
}

// Refusal returns why a command does not apply to g, or nothing if it does as far as g can tell.
// Senders ask it to fail early, and the controller asks it again.
func Refusal(g *v1alpha1.CanaryGroup, command v1beta1.Command) string {
	release, now := g.Status.Release, NewCommand(g, command.Verb)
	switch {
	case !slices.Contains(Verbs, command.Verb):
		return fmt.Sprintf("a group takes approve, abort, retry and undo: send %s to one of its members", command.Verb)
	case command.To != "" || command.RestoreSecrets:
		return "a group undoes its last release, with today's Secrets: send any other undo to one of its members"
	case release == nil:
		return "the group has had no release"
	case command.Run != now.Run || command.Hold != now.Hold || command.Revision != now.Revision:
		return fmt.Sprintf("it was meant for release %d as it was, and the group has moved on: "+
			"look at its status again", command.Run)
	case release.Active():
		return refusalInRelease(g, command.Verb)
	default:
		return refusalAtRest(g, command.Verb)
	}
}

func refusalInRelease(g *v1alpha1.CanaryGroup, verb v1beta1.CommandVerb) string {
	switch release := g.Status.Release; {
	case release.Failure != nil:
		return fmt.Sprintf("release %d is being taken back: let that end", release.ID)
	case verb == v1beta1.VerbRetry || verb == v1beta1.VerbUndo:
		return fmt.Sprintf("release %d is under way: abort it, or let it end", release.ID)
	case verb == v1beta1.VerbApprove && release.Hold == "" && !slices.ContainsFunc(g.Status.Members, awaitsApproval):
		return fmt.Sprintf("release %d is not waiting for approval", release.ID)
	default:
		return ""
	}
}

func refusalAtRest(g *v1alpha1.CanaryGroup, verb v1beta1.CommandVerb) string {
	inProduction := slices.ContainsFunc(g.Status.Members, func(m v1alpha1.Member) bool { return m.InProduction })
	stays := slices.IndexFunc(g.Status.Members, func(m v1alpha1.Member) bool { return m.InProduction && m.CannotUndo })
	switch {
	case verb == v1beta1.VerbUndo && stays >= 0:
		return g.Status.Members[stays].Name + " cannot be undone: take the members back one by one, from the last " +
			"stage, with undo or, for that one, its earlier template"
	case verb == v1beta1.VerbUndo && !inProduction:
		return fmt.Sprintf("release %d has no member in production", g.Status.Release.ID)
	case verb == v1beta1.VerbRetry && g.Status.Phase != v1alpha1.PhaseFailed:
		return "no release has failed"
	case verb == v1beta1.VerbAbort && inProduction:
		return "no release is under way: use undo to take the last one back"
	case verb == v1beta1.VerbAbort || verb == v1beta1.VerbApprove:
		return "no release is under way"
	default:
		return ""
	}
}
