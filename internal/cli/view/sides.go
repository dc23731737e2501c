package view

import (
	"context"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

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
	r := Describe(c, now)
	if statefulset.IsTarget(c.Spec.TargetRef) {
		r.loadInPlace(ctx, client, c)
		return r
	}
	if kind := workload.Kinds[c.Spec.TargetRef.Kind]; kind != nil && !knative.IsTarget(c.Spec.TargetRef) {
		r.Primary.Name, r.Canary.Name = kind.PrimaryName(c), c.Spec.TargetRef.Name
		if pods, ok := kind.(podKind); ok {
			r.Primary.readPods(ctx, client, pods, c.Namespace)
			r.Canary.readPods(ctx, client, pods, c.Namespace)
		}
	}
	if ref := c.Spec.AutoscalerRef; ref != nil && scaler.Kinds[ref.Kind] != nil {
		r.Primary.readScaler(ctx, client, scaler.Kinds[ref.Kind], c.Namespace, ref.Name+workload.Suffix)
		r.Canary.readScaler(ctx, client, scaler.Kinds[ref.Kind], c.Namespace, ref.Name)
	}
	return r
}

// podKind is a kind of target that has pods to count.
type podKind interface {
	workload.Kind
	Trim(*unstructured.Unstructured) *workload.Live
}

func (s *Side) readPods(ctx context.Context, client dynamic.Interface, kind podKind, namespace string) {
	u, err := client.Resource(kind.Resource().GroupVersionResource).Namespace(namespace).Get(ctx, s.Name,
		metav1.GetOptions{})
	if s.noteError(err) {
		return
	}
	live := kind.Trim(u)
	if s.noteError(live.Err) {
		return
	}
	s.Images, s.Pods = live.View.Template.Images, &Pods{
		Desired: live.View.Desired, Ready: live.View.Available, Updating: !live.View.RolledOut,
	}
	if id := live.Annotations[workload.RevisionAnnotation]; id != "" {
		s.Revision = id
	}
}

func (s *Side) readScaler(ctx context.Context, client dynamic.Interface, kind scaler.Kind, namespace, name string) {
	u, err := client.Resource(kind.Type().GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if s.noteError(err) {
		return
	}
	live := kind.Type().Trim(u)
	_, pinned := live.Annotations[kedav1alpha1.PausedReplicasAnnotation]
	if !s.noteError(live.Err) {
		s.Scaler = &Scaler{
			Kind: kind.Type().Kind, Name: name, Min: live.View.Min, Max: live.View.Max,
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
