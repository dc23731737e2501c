package snapshot

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// A policy's admission webhook may alter a pod template in any write, and differently each time.
// That must be neither a push to the target nor a drift of the primary.

// readAlteredTarget makes the revisions that had the target's template before our last edit have it still.
func (w *World) readAlteredTarget() {
	was, altered := workload.AlteredFrom(w.target)
	now := w.target.View.Template.Fingerprint
	for i, r := range w.revisions {
		if altered && slices.Contains(r.View.Sources, was) && !slices.Contains(r.View.Sources, now) {
			w.records = append(w.records, revision.NoteAltered(r, now))
			known := *r
			known.View.Sources = append(slices.Clip(r.View.Sources), now)
			w.revisions[i] = &known
		}
	}
}

// spareAlteredPrimary is for a primary that names the wanted revision, and has another template. If
// admission, additions and restarts alone made the difference, u is given the live template, so that no pod is
// replaced. It returns kube.ErrMet if nothing else differs either.
func (w *World) spareAlteredPrimary(ctx context.Context, change kube.Change, u *unstructured.Unstructured) error {
	api, sent := w.Revisions.API, kube.Field(u.Object, "spec")
	live, err := api.Fetch(ctx, change.Resource, change.Namespace, change.Name)
	if err != nil {
		return err
	}
	if live.GetGeneration() != w.primary.Generation {
		return kube.ErrStale
	}
	w.kind.SetTemplate(u, w.kind.Template(u).WithRestartsOf(w.kind.Template(live)))
	has, admitted := kube.Field(live.Object, "spec"), sent
	if !kube.Contains(has, sent) {
		preview, err := api.Preview(ctx, change.Resource, change.Namespace, change.Name, "/spec", sent)
		if err != nil {
			return err
		}
		admitted = kube.Field(preview.Object, "spec")
	}
	if change.WasApplied() && kube.Keeps(has, sent, admitted) {
		return kube.ErrMet
	}
	if kube.Keeps(has["template"], sent["template"], admitted["template"]) {
		w.kind.SetTemplate(u, w.kind.Template(live))
	}
	return nil
}
