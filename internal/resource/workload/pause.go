package workload

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
)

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
	theirs := !kube.LastSet(u, kube.IsUser, path...).IsZero() &&
		kube.LastSet(u, kube.IsUser, "metadata", "annotations", PausedAnnotation).IsZero()
	switch {
	case paused && u.GetAnnotations()[PausedAnnotation] != "" && !theirs:
		return PausedByUs
	case paused:
		return PausedByUser
	case kube.InManifest(u, path...):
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
