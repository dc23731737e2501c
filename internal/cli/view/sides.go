package view

import (
	"cmp"
	"context"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/knative"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Side is the primary or the canary.
type Side struct {
	// Name is the workload's.
	Name     string   `json:"name,omitempty"`
	Revision string   `json:"revision,omitempty"`
	Images   []string `json:"images,omitempty"`
	// Weight is its percentage of traffic.
	Weight int32 `json:"weight"`
	// Pods is nil for a workload that has none to count, or that could not be read.
	Pods   *Pods   `json:"pods,omitempty"`
	Scaler *Scaler `json:"scaler,omitempty"`
	// Unread says why the workload or its scaler could not be read.
	Unread []string `json:"unread,omitempty"`
}

// Pods counts the pods of a side.
type Pods struct {
	Desired int32 `json:"desired"`
	Ready   int32 `json:"ready"`
	// Updating is true while some pods have an earlier template.
	Updating bool `json:"updating,omitempty"`
}

// Scaler is the autoscaler of a side, with the bounds that are now in force.
type Scaler struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Min    int32  `json:"min"`
	Max    int32  `json:"max"`
	Paused bool   `json:"paused,omitempty"`
}

// Load is Describe, with the pods and the scaler of each side. It makes up to four requests.
// One that fails is noted in the side, since the rest is still worth showing.
func Load(ctx context.Context, client dynamic.Interface, c *v1beta1.Canary, now time.Time) Release {
	r, from := Describe(c, now), reader{client, c}
	if statefulset.IsTarget(c.Spec.TargetRef) {
		r.Primary.Name, r.Canary.Name = c.Spec.TargetRef.Name, c.Spec.TargetRef.Name
		from.readScaler(ctx, &r.Primary, "")
		from.readStatefulSet(ctx, &r.Primary, &r.Canary)
		return r
	}
	if kind := workload.Kinds[c.Spec.TargetRef.Kind]; kind != nil && !knative.IsTarget(c.Spec.TargetRef) {
		r.Primary.Name, r.Canary.Name = kind.PrimaryName(c), c.Spec.TargetRef.Name
		if pods, ok := kind.(podKind); ok {
			from.readPods(ctx, &r.Primary, pods)
			from.readPods(ctx, &r.Canary, pods)
		}
	}
	from.readScaler(ctx, &r.Primary, workload.Suffix)
	from.readScaler(ctx, &r.Canary, "")
	return r
}

// reader reads the objects around a Canary.
type reader struct {
	client dynamic.Interface
	canary *v1beta1.Canary
}

func (r reader) in(resource kube.Resource) dynamic.ResourceInterface {
	return r.client.Resource(resource.GroupVersionResource).Namespace(r.canary.Namespace)
}

// podKind is a kind of target that has pods to count.
type podKind interface {
	workload.Kind
	Trim(*unstructured.Unstructured) *workload.Live
}

func (r reader) readPods(ctx context.Context, s *Side, kind podKind) {
	u, err := r.in(kind.Resource()).Get(ctx, s.Name, metav1.GetOptions{})
	if s.noteError(err) {
		return
	}
	if live := kind.Trim(u); !s.noteError(live.Err) {
		s.Images = live.View.Template.Images
		s.Revision = cmp.Or(live.Annotations[workload.RevisionAnnotation], s.Revision)
		s.Pods = &Pods{Desired: live.View.Desired, Ready: live.View.Available, Updating: !live.View.RolledOut}
	}
}

// readStatefulSet shares its pods out between the sides by their revision.
func (r reader) readStatefulSet(ctx context.Context, primary, canary *Side) {
	u, err := r.in(statefulset.Sets.Resource).Get(ctx, primary.Name, metav1.GetOptions{})
	if primary.noteError(err) {
		return
	}
	live := statefulset.Sets.Trim(u)
	if primary.noteError(live.Err) {
		return
	}
	selector := fmt.Sprintf("%s in (%s,%s)", appsv1.StatefulSetRevisionLabel, live.View.Current, live.View.Update)
	list, err := r.in(statefulset.Pods.Resource).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if primary.noteError(err) {
		return
	}
	var pods []*statefulset.Pod
	for i := range list.Items {
		if pod := statefulset.Pods.Trim(&list.Items[i]); metav1.IsControlledBy(pod, live) {
			pods = append(pods, pod)
		}
	}
	set := statefulset.New(live, pods)
	canary.Pods, canary.Images = &Pods{}, set.View.Template.Images
	if set.View.Update != set.View.Current {
		canary.Pods.Desired, canary.Pods.Ready = set.Count(set.View.Update)
	} else {
		primary.Images = canary.Images
	}
	_, ready := set.Count(set.View.Current)
	primary.Pods = &Pods{Desired: set.View.Replicas - canary.Pods.Desired, Ready: ready}
}

// readScaler reads the scaler that the Canary names, or the copy whose name has a suffix.
func (r reader) readScaler(ctx context.Context, s *Side, suffix string) {
	ref := r.canary.Spec.AutoscalerRef
	if ref == nil || scaler.Kinds[ref.Kind] == nil {
		return
	}
	kind, name := scaler.Kinds[ref.Kind].Type(), ref.Name+suffix
	u, err := r.in(kind.Resource).Get(ctx, name, metav1.GetOptions{})
	if s.noteError(err) {
		return
	}
	live := kind.Trim(u)
	_, pinned := live.Annotations[kedav1alpha1.PausedReplicasAnnotation]
	if !s.noteError(live.Err) {
		s.Scaler = &Scaler{
			Kind: kind.Kind, Name: name, Min: live.View.Min, Max: live.View.Max,
			Paused: pinned || live.Annotations[kedav1alpha1.PausedAnnotation] == "true",
		}
	}
}

// noteError returns whether there is an error, and notes it unless it is an absence, which the Canary's own status
// explains.
func (s *Side) noteError(err error) bool {
	if err != nil && !apierrors.IsNotFound(err) {
		s.Unread = append(s.Unread, err.Error())
	}
	return err != nil
}
