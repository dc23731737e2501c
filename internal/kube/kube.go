// Package kube holds the controller's only two ways to the API server: caches that keep a
// digest of each object, and an applier that writes what differs from them.
//
// A pass reads through a Reader, which records its dependencies. It describes what it wants as Changes,
// which its Canary's Applier writes, retries with back-off, and expects to see in the Cache.
package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube/shard"
)

// Resource is a type of API object.
type Resource struct {
	schema.GroupVersionResource
	Kind string
	// Global is true for a type whose objects are in no namespace.
	Global bool
	// Selector limits the cache to objects with these labels.
	Selector string
	// Only limits it to objects of this name, for which a right to that name is enough.
	Only string
}

// String is the name that kubectl knows, such as "scaledobjects.keda.sh".
func (r Resource) String() string { return r.GroupResource().String() }

// New returns an empty object of this type.
func (r Resource) New(namespace, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(r.GroupVersion().WithKind(r.Kind))
	u.SetNamespace(namespace)
	u.SetName(name)
	return u
}

// Describe names an object for a message.
func (r Resource) Describe(namespace, name string) string {
	if namespace == "" {
		return r.Kind + " " + name
	}
	return r.Kind + " " + namespace + "/" + name
}

// Type is a Resource whose objects are cached as a view of type V.
type Type[V any] struct {
	Resource
	// Digest returns the view of an object. Whatever it leaves in the object, apart from the
	// status, is cached too, as the Object's metadata and body.
	Digest func(*unstructured.Unstructured) (V, error)
	// Keys returns further keys under which Reader.List finds an object. It may be nil.
	Keys func(*Cached[V]) []string
	// IgnoresStatus says that the view holds nothing of the status, so that a change to it alone wakes no Canary.
	IgnoresStatus bool
	// Same, if set, picks other updates that wake nobody.
	Same func(old, current *Cached[V]) bool
	// QueueKey, if set, gives the key under which an object has passes of its own, as a Canary has.
	QueueKey func(*Cached[V]) types.NamespacedName
	// Optional ends the watch once the type is uninstalled, and no pass asks for it. It must be read after Look.
	Optional bool
	// IsUrgent, if set, picks the urgent updates, for which a Canary with traffic goes first in the queue.
	// The deletion of such an object always counts.
	IsUrgent func(old, current *Cached[V]) bool
	// Stub, if set, picks the objects that belong to another shard, and returns the minimal view to keep of them.
	Stub func(*unstructured.Unstructured, shard.Shard) (view V, foreign bool)
}
