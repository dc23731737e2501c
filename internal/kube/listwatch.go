package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/kube/client"
)

// trimmedItem is an item of a list that was trimmed as it arrived. An API server that cannot stream a
// watch's first state sends a list, and an informer would hold all of that before it trimmed any.
type trimmedItem struct {
	metav1.PartialObjectMetadata
	stored any
}

func (s Subscription) listWatch(api *client.Client) *cache.ListWatch {
	of := client.Collection{GroupVersionResource: s.GroupVersionResource, Kind: s.Kind, Namespace: s.Namespace}
	of.PerCanary = s.Done != nil
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (_ runtime.Object, err error) {
			list := &internalversion.List{}
			list.ListMeta, err = api.Each(ctx, of, s.withSelectors(options), func(u *unstructured.Unstructured) {
				item := &trimmedItem{}
				item.Namespace, item.Name = u.GetNamespace(), u.GetName()
				item.stored, _ = s.Trim(u) // an object that cannot be read is stored with its error
				list.Items = append(list.Items, item)
			})
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return api.Watch(ctx, of, s.withSelectors(options))
		},
	}
}

func (s Subscription) transform(object any) (any, error) {
	if item, ok := object.(*trimmedItem); ok {
		return item.stored, nil
	}
	return s.Trim(object)
}

func (r Resource) withSelectors(o metav1.ListOptions) metav1.ListOptions {
	if o.LabelSelector = r.Selector; r.Only != "" {
		o.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, r.Only).String()
	}
	return o
}
