package workload

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// WroteAnnotation is left by each of our edits to a target, as "<version>/<fingerprint>". An admission
// webhook may alter the template in any write. In that version of the target, which is the edit's own,
// the template means whatever it did before the edit, when it had that fingerprint.
const WroteAnnotation = kube.Prefix + "wrote"

// Edit wants a patch of a target that is no change to its revision. An empty one is no write.
func Edit(r kube.Resource, live *Live, patch map[string]any) kube.Change {
	change := kube.Patch(r, live.Meta(), patch)
	// The mark differs each time, so in the patch itself it would hide that a write is being repeated.
	change.Expand = func(_ context.Context, u *unstructured.Unstructured) error {
		mark := versionOf(live, live.Generation+1) + "/" + live.View.Template.Fingerprint
		fields.Set(u.Object, mark, "metadata", "annotations", WroteAnnotation)
		return nil
	}
	return change
}

// AlteredFrom returns the fingerprint that a target's template had before admission altered it in our last edit.
func AlteredFrom(live *Live) (fingerprint string, altered bool) {
	fingerprint, ours := strings.CutPrefix(live.Annotations[WroteAnnotation], versionOf(live, live.Generation)+"/")
	return fingerprint, ours && fingerprint != live.View.Template.Fingerprint
}

// versionOf has more than the generation, which an edit of a DaemonSet's metadata leaves to the next push.
func versionOf(live *Live, generation int64) string {
	return kube.Hash(fmt.Sprint(live.UID, generation, live.View.EditedAt.Unix(), live.View.Template.Images))
}

// restartKey is an annotation on a target's pods that makes it replace them. It is no part of a revision.
const restartKey = kube.Prefix + "restarted-for"

// Restart wants a workload to replace its pods by its own update strategy, once for each cause.
func Restart(r kube.Resource, live *Live, cause string) kube.Change {
	patch := map[string]any{}
	if live.View.RestartedFor != cause {
		fields.Set(patch, cause, "spec", "template", "metadata", "annotations", restartKey)
	}
	return Edit(r, live, patch)
}

// SplitLabelKey is on the pods of both sides, where one Service has to select them all and no others.
// A primary has it from its stored template. On a target it is no part of a revision.
const SplitLabelKey = kube.Prefix + "pool"

// SplitLabelValue returns the value of SplitLabelKey for a target.
func SplitLabelValue(target string) string {
	return kube.FitName(target, "", validation.LabelValueMaxLength)
}

// SetSplitLabel wants a target's pods to have that value, or no such label if it is empty.
func SetSplitLabel(r kube.Resource, live *Live, value string) kube.Change {
	patch := map[string]any{}
	if live.View.Template.SplitLabel != value {
		fields.Set(patch, value, "spec", "template", "metadata", "labels", SplitLabelKey)
		if value == "" {
			fields.Map(patch, "spec", "template", "metadata", "labels")[SplitLabelKey] = nil
		}
	}
	return Edit(r, live, patch)
}

func (t Template) splitLabel() string {
	return text(fields.Map(t, "metadata", "labels"), SplitLabelKey)
}

// PausedAnnotation tells our pause of a target from the user's. It holds the PodsKey of the pods that were paused.
const PausedAnnotation = kube.Prefix + "paused"

// Pause says whether a change to a workload's template would replace its pods.
type Pause int

const (
	// Unpausable is for a kind with no pods, and for a manifest that states the field which pauses it:
	// applying that would lift the pause, or be refused over the conflict.
	Unpausable Pause = iota
	// Unpaused pods are replaced at once.
	Unpaused
	// PausedByUs lasts while the pods have traffic.
	PausedByUs
	// PausedByUser is never ours to lift.
	PausedByUser
)

// PodsKey identifies the pods that a target has once it has rolled out a revision.
func PodsKey(live *Live, revision string) string {
	return kube.Hash([]string{revision, live.View.RestartedFor})
}

// pauseOf reads the pause of a workload, which is the field at path. A restore from backup makes its
// tool the manager of our pause, but of our annotation too.
func pauseOf(u *unstructured.Unstructured, paused bool, path ...string) Pause {
	theirs := !fields.LastSet(u, fields.IsUser, path...).IsZero() &&
		fields.LastSet(u, fields.IsUser, "metadata", "annotations", PausedAnnotation).IsZero()
	switch {
	case paused && u.GetAnnotations()[PausedAnnotation] != "" && !theirs:
		return PausedByUs
	case paused:
		return PausedByUser
	case fields.InManifest(u, path...):
		return Unpausable
	default:
		return Unpaused
	}
}

// pause wants a target paused on the pods with the given key, or free of our pause if that is empty.
// on and off are the patches of its spec for each.
func pause(r kube.Resource, live *Live, key string, on, off map[string]any) kube.Change {
	annotate := func(value any) map[string]any {
		return map[string]any{"annotations": map[string]any{PausedAnnotation: value}}
	}
	switch state := live.View.Pause; {
	case key != "" && state == Unpaused:
		return Edit(r, live, map[string]any{"metadata": annotate(key), "spec": on})
	case key == "" && state == PausedByUs:
		return Edit(r, live, map[string]any{"metadata": annotate(nil), "spec": off})
	case key == "" && live.Annotations[PausedAnnotation] != "": // someone else has lifted it, or made it theirs
		return Edit(r, live, map[string]any{"metadata": annotate(nil)})
	default:
		return Edit(r, live, nil)
	}
}
