package rbac

import (
	"context"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
)

// role answers access reviews from a list of rights.
type role struct {
	authorizationclient.AuthorizationV1Interface
	rights []Right
}

func (r role) SelfSubjectAccessReviews() authorizationclient.SelfSubjectAccessReviewInterface {
	return r
}

func (r role) Create(
	_ context.Context, review *authorizationv1.SelfSubjectAccessReview, _ metav1.CreateOptions,
) (*authorizationv1.SelfSubjectAccessReview, error) {
	asked := review.Spec.ResourceAttributes
	review.Status.Allowed = slices.ContainsFunc(r.rights, func(right Right) bool {
		return right.GroupResource == resource(asked.Group, asked.Resource) && slices.Contains(right.Verbs, asked.Verb)
	})
	return review, nil
}

// unfilled is a feed that never syncs.
type unfilled struct{ kube.Feed }

func (unfilled) Synced() <-chan struct{} { return nil }

func (unfilled) Refusal() error { return nil }

func TestPodsAreWatchedWithoutTheRightsForStatefulSets(t *testing.T) {
	omitted := func(r Right) bool { return r.Kind == "StatefulSet" || r.Need == JobHooks }
	checker := &Checker{client: role{rights: slices.DeleteFunc(Rights(), omitted)}}
	watch := checker.WatchWhenAllowed(t.Context(), func(kube.Subscription) kube.Feed { return unfilled{} })
	refusalOf := func(r kube.Resource) error {
		settled := make(chan struct{}, 1)
		feed := watch(kube.Subscription{Resource: r, Settled: func() {
			select {
			case settled <- struct{}{}:
			default:
			}
		}})
		<-settled
		return feed.Refusal()
	}
	if err := refusalOf(workload.Pods.Resource); err != nil {
		t.Errorf("an app's pods are not watched: %v", err)
	}
	if err := refusalOf(statefulset.Pods.Resource); err == nil || !strings.Contains(err.Error(), "delete pods") {
		t.Errorf("the refusal for a StatefulSet's pods is %v, want it to name the right to delete them", err)
	}
}
