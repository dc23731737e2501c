package workload

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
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
		kube.Set(u.Object, mark, "metadata", "annotations", WroteAnnotation)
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
