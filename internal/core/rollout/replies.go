package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// replyLimit is how many replies are kept for one type of hook. Only rollback hooks can have more than one.
const replyLimit = 3

// withReplies puts the failures in a result in place of the last ones of that type of hook.
// A rollback hook that says no is left out, since that is its usual answer.
func withReplies(replies []v1beta1.HookReply, hookType v1beta1.HookType, result Result) []v1beta1.HookReply {
	var fresh []v1beta1.HookReply
	for _, hook := range result.Hooks {
		if hook.Reply != "" && (hook.Broken || hookType != v1beta1.RollbackHook) && len(fresh) < replyLimit {
			fresh = append(fresh, replyOf(hookType, hook))
		}
	}
	ofType := func(r v1beta1.HookReply) bool { return r.Type == string(hookType) }
	replies = append(slices.DeleteFunc(slices.Clone(replies), ofType), fresh...)
	slices.SortStableFunc(replies, func(a, b v1beta1.HookReply) int { return strings.Compare(a.Type, b.Type) })
	return replies
}

func replyOf(hookType v1beta1.HookType, hook HookResult) v1beta1.HookReply {
	reply := v1beta1.HookReply{Name: hook.Name, Type: string(hookType), Reply: hook.Reply, Broken: hook.Broken}
	Truncate(&reply.Name, nameLimit)
	Truncate(&reply.Reply, textLimit)
	return reply
}

// endsWithStep is true of a reply from a hook that only one step calls.
func endsWithStep(r v1beta1.HookReply) bool { return r.Type != string(v1beta1.RollbackHook) }

// reportBrokenHooks is withReplies, for hooks whose failure has no Event of its own. It warns of each that breaks.
func reportBrokenHooks(
	out *effects, last []v1beta1.HookReply, hookType v1beta1.HookType, result Result,
) []v1beta1.HookReply {
	replies := withReplies(last, hookType, result)
	for _, reply := range replies {
		known := func(r v1beta1.HookReply) bool { return r.Type == reply.Type && r.Name == reply.Name && r.Broken }
		if reply.Broken && !slices.ContainsFunc(last, known) {
			out.warn("The %s %s", reply.Type, describeReply(reply))
		}
	}
	return replies
}

// reportReplies ends the message with the replies, and drops those of hooks that are no longer called.
func (r *runner) reportReplies() {
	r.run.Replies = slices.DeleteFunc(r.run.Replies, func(reply v1beta1.HookReply) bool {
		hookType := v1beta1.HookType(reply.Type)
		return len(r.canary.Hooks(hookType)) == 0 || hookType == v1beta1.RollbackHook && !r.pollsRollbackHooks()
	})
	for _, reply := range r.run.Replies {
		if text := "; the " + reply.Type + " " + describeReply(reply); !strings.Contains(r.status.Message, text) {
			r.status.Message += text
		}
	}
}

func describeReply(r v1beta1.HookReply) string {
	verb := "said no"
	if r.Broken {
		verb = "is failing"
	}
	return because(fmt.Sprintf("webhook %s %s", r.Name, verb), r.Reply)
}
