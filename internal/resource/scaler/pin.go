package scaler

import (
	"strconv"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
)

// ceilingAnnotation is on a copy for as long as it is pinned. It holds the maximum to go back to,
// which a later spec may be too broken to give.
const ceilingAnnotation = kube.Prefix + "max-replicas"

// pinner is what a kind does when the two sides share one pool of pods.
type pinner interface {
	// Pin returns the merge patch that holds the user's scaler at one size. Any Hold undoes it.
	Pin(canary string, source *Scaler, pods int32) map[string]any
	// boundFields names the fields of the spec that hold the bounds.
	boundFields() (low, high string)
	// hpaName names the HPA that does a scaler's measuring.
	hpaName(s *Scaler) string
	// isRewritten reports whether one of that HPA's metrics comes from a part of the spec that differs in the copy.
	isRewritten(source, clone map[string]any, index int, metric string) bool
}

// PinnedCopy returns the primary's scaler, held at one size. It is not paused, so it goes on measuring.
func (p Pair) PinnedCopy(pods int32) *unstructured.Unstructured {
	u, _ := p.Copy(pods)
	bounds, _ := p.primaryBounds()
	low, high := p.Kind.boundFields()
	kube.Set(u.Object, int64(pods), "spec", low)
	kube.Set(u.Object, int64(pods), "spec", high)
	u.SetAnnotations(kube.Merge(u.GetAnnotations(), map[string]string{ceilingAnnotation: strconv.Itoa(int(bounds.Max))}))
	return u
}

// Unpin returns the merge patch that lets a pinned copy scale from floor upwards. It is empty for any other.
func Unpin(kind Kind, clone *Scaler, floor int32) map[string]any {
	ceiling, err := strconv.ParseInt(clone.Annotations[ceilingAnnotation], 10, 32)
	if err != nil {
		return nil
	}
	annotations := kube.Merge(clone.Annotations)
	delete(annotations, ceilingAnnotation)
	low, high := kind.boundFields()
	return kube.PatchOf(clone.Meta(), annotations, map[string]any{low: min(int64(max(floor, 1)), ceiling), high: ceiling})
}

// FixedByUser reports whether the user's own pause gives each side a size.
func (p Pair) FixedByUser() bool {
	_, pinned := p.Kind.limits(p.Source)
	return pinned > 0
}

func (keda) boundFields() (low, high string) { return "minReplicaCount", "maxReplicaCount" }

// Pin pauses at that size, as parking does at zero, so KEDA does not size the target by its triggers.
func (k keda) Pin(canary string, source *Scaler, pods int32) map[string]any {
	var ours pause
	if _, theirs := usersAnnotations(source)[kedav1.PausedReplicasAnnotation]; !theirs {
		ours = pause{Key: kedav1.PausedReplicasAnnotation, Value: strconv.Itoa(int(pods))}
	}
	return k.patch(canary, source, ours)
}

func (hpa) boundFields() (low, high string) { return "minReplicas", "maxReplicas" }

// Pin sets both bounds, since an HPA has no pause.
func (h hpa) Pin(canary string, source *Scaler, pods int32) map[string]any {
	user, _ := h.limits(source)
	saved := kube.Original[raise]{Canary: canary, Values: raise{MinReplicas: user.Min, MaxReplicas: user.Max, RaisedTo: pods}}
	var spec map[string]any
	if source.View.Min != pods || source.View.Max != pods {
		spec = map[string]any{"minReplicas": pods, "maxReplicas": pods}
	}
	return kube.PatchOf(source.Meta(), kube.Merge(source.Annotations, map[string]string{kube.OriginalAnnotation: saved.String()}), spec)
}
