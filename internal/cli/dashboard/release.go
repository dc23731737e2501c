package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// podPoll is how often an open release has its pods and scalers read. Those are not watched.
const podPoll = 2 * time.Second

// release is the page of one Canary.
type release struct {
	view.Release
	Badge     badge     `json:"standing"`
	Timers    timers    `json:"timers"`
	Revisions revisions `json:"revisions"`
	// WhyNoCommands is why this user can send no command.
	WhyNoCommands string `json:"barred,omitempty"`
}

// timers are the moments that the run or the watch under way counts from and to.
type timers struct {
	StepSince *metav1.MicroTime `json:"stepSince,omitempty"`
	HeldSince *metav1.MicroTime `json:"heldSince,omitempty"`
	NextCheck *metav1.MicroTime `json:"nextCheck,omitempty"`
	// WaitingSince is when the run began to wait for pods or a route, which it does for at most DeadlineSeconds.
	WaitingSince    *metav1.MicroTime `json:"waitingSince,omitempty"`
	DeadlineSeconds float64           `json:"deadlineSeconds,omitempty"`
}

func timersOf(c *v1beta1.Canary) timers {
	run := c.Status.Run
	if run == nil {
		return timers{NextCheck: ptr.Deref(c.Status.Watch, v1beta1.Watch{}).DueAt}
	}
	heldSince := cmp.Or(run.Steering.HeldSince, run.GateSince)
	return timers{run.StepSince, heldSince, run.DueAt, run.WaitingSince, c.ProgressDeadline().Seconds()}
}

func nameIn(r *http.Request) types.NamespacedName {
	return types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
}

func (s *Server) streamRelease(w http.ResponseWriter, r *http.Request) {
	loader := loader{Server: s}
	s.stream(w, r, podPoll, func(state cacheState, f *frame) {
		c := state.canaries[nameIn(r)]
		if f.Missing = c == nil; !f.Missing {
			f.Release = loader.load(r.Context(), c)
		}
	})
}

// loader remembers enough of one Canary that changes to the others cost no request.
type loader struct {
	*Server
	canary   *v1beta1.Canary
	loadedAt time.Time
	last     release
}

func (l *loader) load(ctx context.Context, c *v1beta1.Canary) *release {
	if c == l.canary && time.Since(l.loadedAt) < podPoll-minFrameInterval {
		return &l.last
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if l.canary == nil {
		l.last.WhyNoCommands = l.whyNoCommands(ctx, canaryResource, "Canary",
			types.NamespacedName{Namespace: c.Namespace, Name: c.Name})
	}
	if l.canary == nil || l.last.Revisions.Unread != "" || !sameRevisions(l.canary, c) {
		l.last.Revisions = readRevisions(ctx, l.dynamic, c)
	}
	l.canary, l.loadedAt = c, time.Now()
	l.last.Release = view.Load(ctx, l.dynamic, c, l.loadedAt)
	l.last.Badge, l.last.Timers = badgeOf(c), timersOf(c)
	return &l.last
}

// whyNoCommands says why the user cannot send commands, or is empty. It only spares a click: it is the API server that
// refuses.
func (s *Server) whyNoCommands(
	ctx context.Context, resource schema.GroupVersionResource, kind string, name types.NamespacedName,
) string {
	if s.options.ReadOnly {
		return readOnly
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: "patch", Group: resource.Group, Resource: resource.Resource, Namespace: name.Namespace, Name: name.Name,
	}
	reviews := s.sender.Kube.AuthorizationV1().SelfSubjectAccessReviews()
	review, err := reviews.Create(ctx, review, metav1.CreateOptions{})
	if err == nil && !review.Status.Allowed {
		return s.user + " may not patch this " + kind + ", which commands need"
	}
	return ""
}

// revisions is what the stored revisions add to a release.
type revisions struct {
	// From and To are the two that Changes compares. From is empty if there is none to compare with.
	From    string   `json:"from,omitempty"`
	To      string   `json:"to,omitempty"`
	Changes []change `json:"changes,omitempty"`
	// Undoable holds the stored revisions other than the promoted one, by id.
	Undoable map[string]undoable `json:"undoable,omitempty"`
	// Unread says why the revisions could not be read.
	Unread string `json:"unread,omitempty"`
}

type undoable struct {
	Images []string `json:"images,omitempty"`
	// Changes says what an undo to it would change.
	Changes []string `json:"changes,omitempty"`
}

// compared returns the revision that the page is about, and the one that it replaces or has replaced.
func compared(c *v1beta1.Canary) (from, to string) {
	s := &c.Status
	if to = cmp.Or(s.Revision, s.PromotedRevision); s.Run != nil {
		to = s.Run.Revision
	}
	if to == s.PromotedRevision {
		return s.PreviousRevision, to
	}
	return s.PromotedRevision, to
}

func sameRevisions(a, b *v1beta1.Canary) bool {
	fromA, toA := compared(a)
	fromB, toB := compared(b)
	return a.UID == b.UID && fromA == fromB && toA == toB && a.Status.PromotedRevision == b.Status.PromotedRevision
}

func readRevisions(ctx context.Context, client dynamic.Interface, c *v1beta1.Canary) (r revisions) {
	list, err := client.Resource(revision.Revisions.GroupVersionResource).Namespace(c.Namespace).List(ctx,
		metav1.ListOptions{LabelSelector: kube.SelectorOf(c)})
	if err != nil {
		return revisions{Unread: err.Error()}
	}
	stored, set := map[string]revision.Data{}, revision.Set{}
	for i := range list.Items {
		var data revision.Data
		err := fields.Decode(&list.Items[i], &data, "data")
		if trimmed := revision.Revisions.Trim(&list.Items[i]); err == nil && trimmed.Err == nil &&
			kube.Owns(c, trimmed.Meta()) {
			data.Configs = trimmed.View.Configs
			stored[data.ID], set = data, append(set, trimmed)
		}
	}
	r.Undoable = undoables(set, c.Status.PromotedRevision)
	from, to := compared(c)
	if before, after := stored[from], stored[to]; before.ID != "" && after.ID != "" {
		r.From, r.To = from, to
		r.Changes = append(templateChanges(before.Source, after.Source),
			configChanges(before.Configs, after.Configs, copyReader(ctx, client, c.Namespace))...)
	}
	return r
}

func undoables(stored revision.Set, promotedID string) map[string]undoable {
	all, promoted := map[string]undoable{}, stored.Find(promotedID)
	for _, r := range stored {
		from := cmp.Or(promoted, r).View
		if promoted == nil || !r.View.SameButForSecrets(from) { // the page brings back no Secret data
			all[r.View.ID] = undoable{Images: r.View.Primary.Images, Changes: from.UndoChanges(r.View, false)}
		}
	}
	return all
}

// copyReader reads ConfigMaps, and gives nil for one that the user cannot read. Nothing here reads a Secret.
func copyReader(ctx context.Context, client dynamic.Interface, namespace string) func(name string) jsonObject {
	return func(name string) jsonObject {
		u, err := client.Resource(revision.ConfigTypes[workload.ConfigMap].GroupVersionResource).Namespace(namespace).
			Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil
		}
		data := jsonObject{}
		for key, value := range fields.Map(u.Object, "data") {
			data.add(key, value)
		}
		return data
	}
}
