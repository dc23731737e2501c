package command

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// recipient is an object that takes commands.
type recipient struct {
	kind  string
	get   func(context.Context) (state, error)
	patch func(ctx context.Context, mergePatch []byte) error
}

// state is a recipient as it was read, with the commands that its status acknowledges.
type state struct {
	metav1.Object
	answered []v1beta1.CommandRecord
}

// pending returns nil for a command that is malformed, so that it is overwritten.
func (s state) pending() *v1beta1.Command {
	command, _ := v1beta1.PendingCommand(s, s.answered)
	return command
}

// client is the part of a typed client that commands need.
type client[T metav1.Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
}

func newRecipient[T metav1.Object](kind, name string, c client[T], answered func(T) []v1beta1.CommandRecord) recipient {
	return recipient{
		kind: kind,
		get: func(ctx context.Context) (state, error) {
			object, err := c.Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return state{}, err
			}
			return state{object, answered(object)}, nil
		},
		patch: func(ctx context.Context, patch []byte) error {
			_, err := c.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
			return err
		},
	}
}

func (s Sender) canary(key types.NamespacedName) recipient {
	return newRecipient("Canary", key.Name, s.Canaries.FlaggerV1beta1().Canaries(key.Namespace),
		func(c *v1beta1.Canary) []v1beta1.CommandRecord { return c.Status.Commands })
}

func (s Sender) group(key types.NamespacedName) recipient {
	return newRecipient(v1alpha1.CanaryGroupKind, key.Name, s.Canaries.HaldaneV1alpha1().CanaryGroups(key.Namespace),
		func(g *v1alpha1.CanaryGroup) []v1beta1.CommandRecord { return g.Status.Commands })
}
