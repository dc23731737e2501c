package scaler

import (
	"math"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
)

// anySize is the floor of a scaler that takes no pod away.
const anySize = math.MaxInt32

// observer reads what a kind of scaler is doing, as opposed to what it was told.
type observer interface {
	// floor returns the least size to which a scaler can take its workload. hpa finds the HPA that acts for it.
	floor(s *Scaler, hpa hpaFinder) int32
	// queries judges those of the primary's copy, which is to be as wanted. It returns nil if none can find no data.
	queries(p Pair, wanted map[string]any, hpa hpaFinder) *rollout.Queries
	// addProbes makes a copy show whether its queries find data.
	addProbes(p Pair, spec map[string]any)
}

// hpaFinder returns the HPA of a scaler, or nil. known is false if HPAs cannot be read.
type hpaFinder func(s *Scaler) (hpa *Scaler, known bool)

// hpaFinder reads only when it is called, since what a pass has read brings the next.
func (p Pair) hpaFinder(r *kube.Reader) hpaFinder {
	return func(s *Scaler) (*Scaler, bool) {
		found := kube.Get(r, hpas, s.Namespace, p.Kind.hpaName(s))
		if found != nil && found.View.TargetName != s.View.TargetName {
			found = nil
		}
		return found, kube.Served(r, hpas) == nil
	}
}

// ObserveCopy returns what the primary's scaler is seen to do.
func (p Pair) ObserveCopy(r *kube.Reader) *rollout.Scaler {
	seen := &rollout.Scaler{Name: p.CopyName(), Floor: anySize, Fault: "it does not exist"}
	if p.Live != nil {
		seen.Floor, seen.Fault = p.Kind.floor(p.Live, p.hpaFinder(r)), refusalOf(p.Live)
	}
	return seen
}

// ObserveSource returns what the target's scaler is seen to do.
func (p Pair) ObserveSource(r *kube.Reader) *rollout.Scaler {
	bounds, _ := p.Kind.limits(p.Source)
	sleeps := bounds.Min == 0 || p.Kind.usersSpec(p.Source)["idleReplicaCount"] != nil
	return &rollout.Scaler{
		Name: p.name(), Floor: p.Kind.floor(p.Source, p.hpaFinder(r)), Fault: refusalOf(p.Source),
		Sleeps: sleeps && p.Source.View.report.made, ActiveAt: p.Source.View.report.activeAt,
	}
}

func refusalOf(s *Scaler) string {
	if refusal := s.View.report.refusal; refusal != "" {
		return "KEDA says: " + refusal
	}
	return ""
}

// Queries returns what is seen of the queries of the primary's copy, or nil if none could find no data.
// The HPA's word on them is read only if measured is true.
func (p Pair) Queries(r *kube.Reader, measured bool) *rollout.Queries {
	find := p.hpaFinder(r)
	if !measured {
		find = func(*Scaler) (*Scaler, bool) { return nil, false }
	}
	wanted, _ := p.Copy(0)
	return p.Kind.queries(p, kube.Field(wanted.Object, "spec"), find)
}

// ProbedCopy is Copy for a scaler that is to show whether its queries find data.
func (p Pair) ProbedCopy(floor int32) *unstructured.Unstructured {
	u, _ := p.Copy(floor)
	p.Kind.addProbes(p, kube.Field(u.Object, "spec"))
	return u
}

// AwaitsKEDA reports whether the target must be left for KEDA to bring to a pinned size. Before 2.20, KEDA
// holds a pause with an HPA of that one size, and forgets to change it if the target has the new size already.
func (p Pair) AwaitsKEDA(r *kube.Reader, pods int32) bool {
	if p.Kind != (keda{}) || pods == 0 {
		return false
	}
	hpa, _ := p.hpaFinder(r)(p.Source)
	return hpa != nil && (hpa.View.Min != pods || hpa.View.Max != pods)
}

func (hpa) floor(s *Scaler, _ hpaFinder) int32 { return s.View.Min }

func (keda) floor(s *Scaler, find hpaFinder) int32 {
	so, said := annotated(s), s.View.report
	if _, pinned := s.Annotations[kedav1.PausedReplicasAnnotation]; pinned {
		pods, _ := so.GetPausedReplicaCount() // KEDA does nothing with a value that is no number
		return ptr.Deref(pods, anySize)
	}
	if so.NeedToBePausedByAnnotation() {
		return anySize
	}
	least := s.View.Min
	if s.View.Idles {
		least = 0
	}
	if so.NeedToPauseScaleIn() && !ignoresScaleInPause(s) {
		least = anySize
	}
	if !said.made || said.refusal != "" { // there is no HPA to wait for
		return least
	}
	switch hpa, known := find(s); {
	case !known:
		return least
	case hpa == nil: // KEDA has yet to resume it
		return 0
	case hpa.View.report.neverShrinks:
		return min(least, hpa.View.Max)
	default:
		return min(least, hpa.View.Min)
	}
}
