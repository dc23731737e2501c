// Package command sends a command to a Canary or a CanaryGroup, and awaits the controller's answer.
//
// Each has one slot for a command. A sender fills it with a patch that is guarded by the
// resource version, and only once the command before has been answered, so that none is lost.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
)

// FieldManager does not begin with "kubectl", since Flux takes over the fields of any that does.
const FieldManager = "haldane-cli"

const pollInterval = 200 * time.Millisecond

// ErrLost is for a command that was overwritten before the controller read it. It had no effect.
var ErrLost = errors.New("the command was overwritten before the controller read it, by an abort or by a tool that " +
	"replaces the object: it had no effect")

// RefusedError is for a command that does not apply. It changed nothing.
type RefusedError struct {
	Verb   v1beta1.CommandVerb
	Reason string
}

func (e *RefusedError) Error() string { return fmt.Sprintf("%s was refused: %s", e.Verb, e.Reason) }

// Sender sends commands with one user's credentials, which need get and patch on the recipient.
type Sender struct {
	Canaries versioned.Interface
	// Kube is asked who the user is.
	Kube kubernetes.Interface
}

// Send posts a command, as made by rollout.NewCommand, and returns the controller's answer. If that is
// a refusal, the error is a *RefusedError. If ctx ends first, the error wraps its own.
func (s Sender) Send(
	ctx context.Context, canary types.NamespacedName, command v1beta1.Command,
) (v1beta1.CommandRecord, error) {
	return s.send(ctx, s.canary(canary), command)
}

// SendToGroup is Send for a CanaryGroup, and a command made by group.NewCommand.
func (s Sender) SendToGroup(
	ctx context.Context, group types.NamespacedName, command v1beta1.Command,
) (v1beta1.CommandRecord, error) {
	return s.send(ctx, s.group(group), command)
}

func (s Sender) send(ctx context.Context, to recipient, command v1beta1.Command) (v1beta1.CommandRecord, error) {
	posted, err := s.post(ctx, to, command)
	if err != nil {
		return v1beta1.CommandRecord{}, err
	}
	return to.await(ctx, posted)
}

// Post gives a command its id and sender, and records it on the Canary. It waits for an earlier
// command to be answered, except that an abort takes its place.
func (s Sender) Post(
	ctx context.Context, canary types.NamespacedName, command v1beta1.Command,
) (v1beta1.Command, error) {
	return s.post(ctx, s.canary(canary), command)
}

func (s Sender) post(ctx context.Context, to recipient, command v1beta1.Command) (v1beta1.Command, error) {
	command.By = Whoami(ctx, s.Kube)
	var earlier *v1beta1.Command
	err := to.poll(ctx, command, func(now state) (bool, error) {
		command.ID = v1beta1.LastCommandID(now.answered) + 1
		if earlier = now.pending(); earlier != nil {
			if command.Verb != v1beta1.VerbAbort {
				return false, nil
			}
			command.ID = earlier.ID + 1
		}
		err := to.write(ctx, now.GetResourceVersion(), command)
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return err == nil, err
	})
	switch {
	case err != nil && ctx.Err() != nil && earlier != nil:
		return command, fmt.Errorf("nothing was sent, since the controller has yet to answer %s from %s: "+
			"check that it is running: %w", earlier.Verb, earlier.By, ctx.Err())
	case apierrors.IsForbidden(err):
		return command, fmt.Errorf("%w: commands need the rights to get and patch the %s", err, to.kind)
	}
	return command, err
}

func (r recipient) write(ctx context.Context, resourceVersion string, command v1beta1.Command) error {
	// artifacts/policies relies on "by" coming last, and on a name such as r&d being written as it is.
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(command); err != nil {
		return err
	}
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: resourceVersion,
		Annotations:     map[string]string{v1beta1.CommandAnnotation: strings.TrimSpace(text.String())},
	}})
	if err != nil {
		return err
	}
	return r.patch(ctx, patch)
}

// await returns the answer to a command that was posted.
func (r recipient) await(ctx context.Context, command v1beta1.Command) (answer v1beta1.CommandRecord, err error) {
	err = r.poll(ctx, command, func(now state) (bool, error) {
		answers := func(record v1beta1.CommandRecord) bool {
			return record.ID == command.ID && record.Verb == command.Verb && record.Run == command.Run
		}
		if i := slices.IndexFunc(now.answered, answers); i >= 0 {
			answer = now.answered[i]
			return true, nil
		}
		if pending := now.pending(); pending == nil || pending.ID != command.ID {
			return false, ErrLost
		}
		return false, nil
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return answer, fmt.Errorf("the controller has not answered: check that it is running. "+
			"The command stays on the %s, and is carried out later if it still applies: %w", r.kind, ctx.Err())
	case err != nil && !errors.Is(err, ErrLost) && !errors.As(err, new(*RefusedError)):
		return answer, fmt.Errorf("the command was sent, but its answer could not be read: look at the history before "+
			"you send it again: %w", err)
	case err == nil && !answer.Accepted:
		return answer, &RefusedError{Verb: command.Verb, Reason: answer.Message}
	}
	return answer, err
}

func (r recipient) poll(ctx context.Context, command v1beta1.Command, done func(state) (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		now, err := r.get(ctx)
		if err != nil {
			return false, err
		}
		if now.GetUID() != command.UID {
			return false, &RefusedError{
				Verb: command.Verb, Reason: "the " + r.kind + " that it was meant for has been deleted and made again",
			}
		}
		return done(now)
	})
}

// Whoami returns the name under which the API server knows the user, or "unknown" if it will not say.
func Whoami(ctx context.Context, client kubernetes.Interface) string {
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{},
		metav1.CreateOptions{})
	if err != nil || review.Status.UserInfo.Username == "" {
		return "unknown"
	}
	return review.Status.UserInfo.Username
}
