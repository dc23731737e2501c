package snapshot

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
)

// Under a hand-back, what is made for a Canary has the target as a second owner. So production is not
// collected when the Canary goes in the foreground, or with no controller there to hand the app back.

// owners returns those that the Canary's objects are to have. It goes by the stored target, which a
// halted Canary's spec may no longer name.
func (w *World) owners() kube.Owners {
	kind, name, _ := strings.Cut(cmp.Or(w.canary.Status.Target, targetOf(w.canary)), "/")
	owners := kube.Owners{Canary: w.canary, TargetKind: kind, TargetName: name}
	if !w.wantsHandBack() {
		return owners
	}
	var resource kube.Resource
	var target *kube.Object
	if k := workload.Kinds[kind]; k != nil {
		resource, target = k.Resource(), k.Get(w.reader, w.canary.Namespace, name).Meta()
	} else if kind == statefulset.Sets.Kind {
		resource = statefulset.Sets.Resource
		target = kube.Get(w.reader, statefulset.Sets, w.canary.Namespace, name).Meta()
	}
	if target != nil && target.DeletionTimestamp == nil {
		owners.Target = &metav1.OwnerReference{
			APIVersion: resource.GroupVersion().String(), Kind: kind, Name: name, UID: target.UID,
		}
	}
	return owners
}

// withOwners gives the objects that changes make their owners, so that no later write has to.
func (w *World) withOwners(changes []kube.Change, err error) ([]kube.Change, error) {
	return w.owners().Stamp(changes), err
}
