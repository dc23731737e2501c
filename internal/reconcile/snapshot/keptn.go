package snapshot

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/remote/provider"
)

// keptnTypes cache only metadata, and are watched only for a query that names another namespace.
var keptnTypes = func() map[schema.GroupResource][]*kube.Type[struct{}] {
	types := map[schema.GroupResource][]*kube.Type[struct{}]{}
	for resource, kind := range provider.KeptnKinds {
		for _, version := range provider.KeptnVersions {
			types[resource] = append(types[resource], &kube.Type[struct{}]{
				Resource:      kube.Resource{GroupVersionResource: resource.WithVersion(version), Kind: kind},
				Digest:        func(u *unstructured.Unstructured) (struct{}, error) { kube.DropBody(u); return struct{}{}, nil },
				IgnoresStatus: true,
			})
		}
	}
	return types
}()

// queriedObject returns the kind and the metadata of what a query reads.
func (w *World) queriedObject(ref provider.Reference) (kind string, _ metav1.Object, unserved error) {
	for _, t := range keptnTypes[ref.Resource] {
		if err := kube.Served(w.reader, t); err != nil {
			unserved = cmp.Or(unserved, err)
			continue
		}
		if object := kube.Get(w.reader, t, ref.Namespace, ref.Name); object != nil {
			return t.Kind, &object.Meta().ObjectMeta, nil
		}
		return "", nil, fmt.Errorf("%s not found: create it, or correct the query", t.Describe(ref.Namespace, ref.Name))
	}
	return "", nil, unserved
}
