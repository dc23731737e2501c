package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

const namespacesAtOnce = 8

// Canaries names those of a namespace, or of all if that is empty.
func Canaries(ctx context.Context, cluster dynamic.Interface, namespace string) (names []types.NamespacedName, err error) {
	list, err := cluster.Resource(snapshot.Canaries.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the cluster has no CRD for %s: install Haldane", snapshot.Canaries.Resource)
	case err != nil && namespace == "":
		return nil, refusal(err, "list Canaries in all namespaces")
	case err != nil:
		return nil, refusal(err, "list Canaries in namespace "+namespace)
	}
	for _, item := range list.Items {
		names = append(names, types.NamespacedName{Namespace: item.GetNamespace(), Name: item.GetName()})
	}
	return names, nil
}

// Tour visits each Canary on the Stage of its namespace, several namespaces at once. The results
// are by namespace and name.
func Tour[T any](ctx context.Context, canaries []types.NamespacedName, scene func(namespace string) Scene, visit func(*Stage, string) T) []T {
	canaries = slices.Compact(slices.SortedFunc(slices.Values(canaries), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}))
	results := make([]T, len(canaries))
	var group errgroup.Group
	group.SetLimit(namespacesAtOnce)
	for first, canary := range canaries {
		if first > 0 && canaries[first-1].Namespace == canary.Namespace {
			continue
		}
		group.Go(func() error {
			stage := New(ctx, scene(canary.Namespace))
			for i := first; i < len(canaries) && canaries[i].Namespace == canary.Namespace; i++ {
				results[i] = visit(stage, canaries[i].Name)
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are in the results.
	return results
}
