package dashboard

import (
	"context"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// podPoll is how often an open release has its pods and scalers read. Only Canaries are watched.
const podPoll = 2 * time.Second

// release is the page of one Canary.
type release struct {
	view.Release
	Standing  badge     `json:"standing"`
	Timers    timers    `json:"timers"`
	Revisions revisions `json:"revisions"`
	// Barred is why this user can send no command.
	Barred string `json:"barred,omitempty"`
}

// timers are the moments that the run under way counts from and to.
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
		return timers{}
	}
	t := timers{run.StepSince, run.Steering.HeldSince, run.DueAt, run.WaitingSince, c.ProgressDeadline().Seconds()}
	if t.HeldSince == nil {
		t.HeldSince = run.GateSince
	}
	return t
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

func (f *loader) load(ctx context.Context, c *v1beta1.Canary) *release {
	if c == f.canary && time.Since(f.loadedAt) < podPoll-minFrameInterval {
		return &f.last
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if f.canary == nil {
		f.last.Barred = f.whyNoCommands(ctx, c)
	}
	if f.canary == nil || f.last.Revisions.Unread != "" || !sameRevisions(f.canary, c) {
		f.last.Revisions = readRevisions(ctx, f.dynamic, c)
	}
	f.canary, f.loadedAt = c, time.Now()
	f.last.Release = view.Load(ctx, f.dynamic, c, f.loadedAt)
	f.last.Standing, f.last.Timers = badgeOf(c), timersOf(c)
	return &f.last
}

// whyNoCommands says why the user cannot send commands, or is empty. It only spares a click: it is the API server that
// refuses.
func (s *Server) whyNoCommands(ctx context.Context, c *v1beta1.Canary) string {
	if s.options.ReadOnly {
		return readOnly
	}
	review, err := s.sender.Kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "patch", Group: canaryResource.Group, Resource: canaryResource.Resource, Namespace: c.Namespace, Name: c.Name,
		}},
	}, metav1.CreateOptions{})
	if err == nil && !review.Status.Allowed {
		return s.user + " may not patch this Canary, which commands need"
	}
	return ""
}
