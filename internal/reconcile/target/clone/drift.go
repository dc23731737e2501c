package clone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// What others add to the primary's pod template may be an emergency fix. So it is only reported, until a promotion.

const (
	driftReason = "PrimaryDrifted"
	// driftBudget is the bytes of a notice that may name additions. It leaves room in the status for the way out.
	driftBudget = 400
)

// drift is what was found added to one template of the primary.
type drift struct {
	of driftKey
	// added is worded for the notice, and empty if nothing was.
	added string
}

type driftKey struct {
	primary               types.UID
	revision, fingerprint string
}

// alteredFrom returns the revision that the primary names, if its template is not that revision's.
func (a *app) alteredFrom() *revision.Stored {
	named := a.revisions.Find(a.Observation.Stable.Revision)
	if named == nil || a.primary == nil || !a.kind.HasPods() ||
		named.View.Primary.Fingerprint == a.primary.View.Template.Fingerprint {
		return nil
	}
	return named
}

// editedByOthers reports whether another field manager has a part in the primary's template.
func (a *app) editedByOthers() bool {
	return !a.primary.View.EditedAt.IsZero() || !a.primary.FlaggerWroteAt.IsZero()
}

// readDrift reports additions. The cache holds no template, so for each one that may have some it returns a read, once.
func (a *app) readDrift() []kube.Change {
	named := a.alteredFrom()
	if named == nil || !a.editedByOthers() {
		return nil
	}
	key := driftKey{a.primary.UID, named.View.ID, a.primary.View.Template.Fingerprint}
	if found := a.memory.drift.Load(); found != nil && found.of == key {
		if found.added != "" {
			a.Report(problem.Notice(driftReason, "%s has more in its pod template than was promoted: %s. "+
				"The next promotion removes that: to keep it, put it in %s",
				a.Observation.Stable.Name, found.added, a.Observation.Candidate.Name))
		}
		return nil
	}
	a.keepProblems(driftReason) // until the read is done, or each restart of the controller would announce it anew
	return []kube.Change{kube.Inspect(a.kind.Resource(), a.primary.Meta(), func(ctx context.Context) error {
		added, err := a.findAdditions(ctx, named)
		if err == nil {
			a.memory.drift.Store(&drift{of: key, added: describeAdditions(added)})
		}
		return err
	})}
}

func (a *app) findAdditions(ctx context.Context, named *revision.Stored) ([]fields.Addition, error) {
	api, resource := a.Revisions.API, a.kind.Resource()
	live, err := api.Fetch(ctx, resource, a.primary.Namespace, a.primary.Name)
	if err != nil {
		return nil, err
	}
	if a.kind.Template(live).Outline().Fingerprint != a.primary.View.Template.Fingerprint {
		return nil, kube.ErrStale
	}
	data, err := a.Revisions.Load(ctx, named)
	if err != nil {
		return nil, err
	}
	added := data.Primary.Drift(live)
	if len(added) == 0 {
		return nil, nil
	}
	// A restore from backup makes its tool the manager of what admission had added, too.
	admitted, err := api.Preview(ctx, resource, a.primary.Namespace, a.primary.Name, "/spec/template", data.Primary)
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err):
		return added, nil // a policy no longer allows the template without them
	case err != nil:
		return nil, err
	default:
		return a.kind.Template(admitted).Drift(live), nil
	}
}

// describeAdditions takes them in order of their managers.
func describeAdditions(added []fields.Addition) string {
	var text strings.Builder
	for i, a := range added {
		switch {
		case i == 0:
			fmt.Fprintf(&text, "%q added %s", a.Manager, a.Path)
		case text.Len()+len(a.Path) > driftBudget:
			return fmt.Sprintf("%s; and %d more", text.String(), len(added)-i)
		case a.Manager != added[i-1].Manager:
			fmt.Fprintf(&text, "; %q added %s", a.Manager, a.Path)
		default:
			text.WriteString(", " + a.Path)
		}
	}
	return text.String()
}

// replacesTemplate reports whether giving the primary a revision is a promotion that an apply would leave incomplete,
// as it removes only the fields that are its own alone. A Secret's rotation is no promotion.
func (a *app) replacesTemplate(status v1beta1.CanaryStatus, id string) bool {
	running, promotes := a.Observation.Stable.Revision, status.Run != nil && status.Run.Revision == id
	if a.primary == nil || !a.kind.HasPods() || running == "" || running == id || !promotes {
		return false
	}
	return a.editedByOthers() || a.alteredFrom() != nil && !a.primary.View.AppliedAlone
}

// A policy's admission webhook may alter a pod template in any write, and differently each time.
// That must be neither a push to the target nor a drift of the primary.

// readAlteredTarget keeps the revisions that matched the target before our last edit matching it afterwards.
func (a *app) readAlteredTarget() {
	was, altered := workload.AlteredFrom(a.target)
	now := a.target.View.Template.Fingerprint
	for i, r := range a.revisions {
		if altered && slices.Contains(r.View.Sources, was) && !slices.Contains(r.View.Sources, now) {
			a.revisionNotes = append(a.revisionNotes, revision.RecordAltered(r, now))
			known := *r
			known.View.Sources = append(slices.Clip(r.View.Sources), now)
			a.revisions[i] = &known
		}
	}
}

// keepAdmittedTemplate is for a primary that names the wanted revision, and has another template. If
// admission, additions and restarts alone made the difference, u is given the live template, so that no pod is
// replaced. It returns kube.ErrMet if nothing else differs either.
func (a *app) keepAdmittedTemplate(ctx context.Context, change kube.Change, u *unstructured.Unstructured) error {
	api, sent := a.Revisions.API, fields.Map(u.Object, "spec")
	live, err := api.Fetch(ctx, change.Resource, change.Namespace, change.Name)
	if err != nil {
		return err
	}
	if live.GetGeneration() != a.primary.Generation {
		return kube.ErrStale
	}
	a.kind.SetTemplate(u, a.kind.Template(u).WithRestartsOf(a.kind.Template(live)))
	has, admitted := fields.Map(live.Object, "spec"), sent
	if !fields.Contains(has, sent) {
		preview, err := api.Preview(ctx, change.Resource, change.Namespace, change.Name, "/spec", sent)
		if err != nil {
			return err
		}
		admitted = fields.Map(preview.Object, "spec")
	}
	if change.WasApplied() && fields.Keeps(has, sent, admitted) {
		return kube.ErrMet
	}
	if fields.Keeps(has["template"], sent["template"], admitted["template"]) {
		a.kind.SetTemplate(u, a.kind.Template(live))
	}
	return nil
}
