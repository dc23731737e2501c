package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/cli/manifest/crd"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// AddFiles takes manifests as applied, and returns the Canaries among them. It fails on any that
// the API server would refuse. An object with no namespace gets the given one.
func (o *Options) AddFiles(ctx context.Context, files *manifest.Set, namespace string) (canaries []types.NamespacedName, err error) {
	if len(files.Faults) > 0 {
		return nil, files.Faults[0]
	}
	for _, d := range files.Documents {
		u := d.DeepCopy()
		u.SetNamespace(cmp.Or(u.GetNamespace(), namespace))
		if schema := crd.Of(u.GetKind()); schema != nil && u.GroupVersionKind().Group == v1beta1.SchemeGroupVersion.Group {
			if err := crd.CheckSize(u.Object); err != nil {
				return nil, fmt.Errorf("cannot check %s:%d: %w", d.File, d.Line(""), err)
			}
			verdict := schema.Admit(ctx, u)
			if len(verdict.Errors)+len(verdict.Unknown) > 0 || u.GetAPIVersion() != v1beta1.SchemeGroupVersion.String() {
				return nil, fmt.Errorf("%s:%d: %s %s would be refused: `kubectl haldane lint` says why", d.File, d.Line(""), u.GetKind(), u.GetName())
			}
			if u = verdict.Stored; u.GetKind() == snapshot.Canaries.Kind {
				canaries = append(canaries, types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()})
			}
		}
		o.Manifests = append(o.Manifests, u)
	}
	if len(o.Manifests) == 0 {
		return nil, errors.New("the files hold no Kubernetes object: check the path")
	}
	return canaries, nil
}
