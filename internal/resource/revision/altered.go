package revision

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// alteredAnnotation holds the fingerprint of the source template as admission last altered it, in an edit of ours.
const alteredAnnotation = kube.Prefix + "altered-template"

// NoteAltered wants a revision's source template to be known by that fingerprint too.
func NoteAltered(r *Stored, fingerprint string) kube.Change {
	patch := map[string]any{}
	kube.Set(patch, fingerprint, "metadata", "annotations", alteredAnnotation)
	return kube.Patch(Revisions.Resource, r.Meta(), patch)
}

// differsByStamps reports whether a target's template is a stored one but for annotations that nobody
// manages. Admission has set those, and they outlast a revert of the manifest.
func differsByStamps(target *unstructured.Unstructured, template, stored workload.Template) bool {
	if kube.LastSet(target, kube.IsUser, "spec", "template").IsZero() { // the record of managers is no guide
		return false
	}
	stamped := stored.Normal()
	for key, value := range kube.Field(template, "metadata", "annotations") {
		text, _ := value.(string)
		if kube.LastSet(target, kube.IsUser, "spec", "template", "metadata", "annotations", key).IsZero() {
			kube.Set(stamped, text, "metadata", "annotations", key)
		}
	}
	return kube.Hash(stamped) == kube.Hash(template)
}
