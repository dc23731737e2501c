package scaler

import (
	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// KEDA before 2.18 ignores paused-scale-in, so there the canary's floor goes in the spec. Elsewhere the spec is
// left alone: a deploy in mid-run would conflict with our values, or set the same and be undone with them.

// ignoresScaleInPause reports whether KEDA runs a ScaledObject that has paused-scale-in as one with no pause.
func ignoresScaleInPause(s *Scaler) bool {
	return annotated(s.Annotations).NeedToPauseScaleIn() && s.View.report.present && !s.View.report.paused
}

// annotated returns a ScaledObject with only these annotations, on which KEDA's own code can read the pauses.
func annotated(annotations map[string]string) *kedav1.ScaledObject {
	return &kedav1.ScaledObject{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}
}

// specFloor is a floor that we have put in a ScaledObject's spec, with the user's values that it replaced.
type specFloor struct {
	RaisedTo         int32  `json:"raisedTo"`
	MinReplicaCount  *int32 `json:"minReplicaCount,omitempty"`
	IdleReplicaCount *int32 `json:"idleReplicaCount,omitempty"`
	FallbackReplicas *int32 `json:"fallbackReplicas,omitempty"`
}

// newSpecFloor returns nil if the user's spec keeps that many pods as it is.
func newSpecFloor(users map[string]any, pods int32) *specFloor {
	f := &specFloor{}
	f.MinReplicaCount, f.IdleReplicaCount = count(users, "minReplicaCount"), count(users, "idleReplicaCount")
	least := ptr.Deref(f.MinReplicaCount, 0)
	f.RaisedTo = max(pods, least)
	if fallback := count(fields.Map(users, "fallback"), "replicas"); fallback != nil && *fallback < f.RaisedTo {
		f.FallbackReplicas = fallback
	}
	if f.RaisedTo == least && f.IdleReplicaCount == nil && f.FallbackReplicas == nil {
		return nil
	}
	return f
}

func (f *specFloor) apply(spec map[string]any) {
	if f != nil {
		setCount(spec, "minReplicaCount", &f.RaisedTo)
		keepFloor(spec, f.RaisedTo)
	}
}

// undo takes a value that has changed since we set it as the user's new one.
func (f *specFloor) undo(spec map[string]any) {
	if f == nil {
		return
	}
	if ptr.Equal(count(spec, "minReplicaCount"), &f.RaisedTo) {
		setCount(spec, "minReplicaCount", f.MinReplicaCount)
	}
	belowMin := f.IdleReplicaCount != nil && *f.IdleReplicaCount < ptr.Deref(count(spec, "minReplicaCount"), 0)
	if belowMin && spec["idleReplicaCount"] == nil { // KEDA refuses any other
		setCount(spec, "idleReplicaCount", f.IdleReplicaCount)
	}
	fallback := fields.Map(spec, "fallback")
	if f.FallbackReplicas != nil && ptr.Equal(count(fallback, "replicas"), &f.RaisedTo) {
		setCount(fallback, "replicas", f.FallbackReplicas)
	}
}

// keepFloor stops KEDA from going below a minimum, as it does when it idles, and before 2.17 when it
// scales straight to the fallback.
func keepFloor(spec map[string]any, pods int32) {
	delete(spec, "idleReplicaCount")
	if fallback := fields.Map(spec, "fallback"); ptr.Deref(count(fallback, "replicas"), pods) < pods {
		setCount(fallback, "replicas", &pods)
	}
}

func count(fields map[string]any, key string) *int32 {
	if n, ok := fields[key].(int64); ok {
		return new(int32(n)) //nolint:gosec // the CRD's counts are int32
	}
	return nil
}

func setCount(fields map[string]any, key string, n *int32) {
	if delete(fields, key); n != nil {
		fields[key] = int64(*n)
	}
}
