package revision

import "github.com/haldane-cd/haldane/internal/kube"

// alteredAnnotation holds the fingerprint of the source template as admission last altered it, in an edit of ours.
const alteredAnnotation = kube.Prefix + "altered-template"

// NoteAltered wants a revision's source template to be known by that fingerprint too.
func NoteAltered(r *Stored, fingerprint string) kube.Change {
	patch := map[string]any{}
	kube.Set(patch, fingerprint, "metadata", "annotations", alteredAnnotation)
	return kube.Patch(Revisions.Resource, r.Meta(), patch)
}
