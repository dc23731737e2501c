// Package kube holds the controller's only two ways to the API server: caches that keep a
// digest of each object, and an applier that writes what differs from them.
package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/internal/kube/fields"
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
	// Alarms, if set, tells the updates that a Canary with traffic at stake should hear of before other news.
	// The deletion of such an object always counts.
	Alarms func(old, current *Cached[V]) bool
	// Stub, if set, tells the objects that are none of a shard's business, and gives the little that it keeps of them.
	Stub func(*unstructured.Unstructured, shard.Shard) (view V, foreign bool)
}

// Object is what the cache keeps of any object. Everything in it is shared and read-only.
type Object struct {
	metav1.ObjectMeta
	// Writer is the last field manager other than ours to have changed the object, among those with
	// a part in its spec if there are any. Resizer is the same for spec.replicas.
	Writer, Resizer string
	// FlaggerWroteAt is when Flagger last changed a field that is still its own, or zero.
	FlaggerWroteAt time.Time
	// Err says why the object could not be read. Its view is then incomplete.
	Err error

	body []byte
	// needsUpgrade is true if we or Flagger own fields through a write that was no apply.
	needsUpgrade bool
	// matchesApplied becomes true once it is found to have all that its appliedAnnotation stands for.
	matchesApplied *atomic.Bool
	// foreign is true of a stub. madeFor is set in a tombstone, to the KeyOf its Canary.
	foreign     bool
	tombstoneOf string
}

// Cached is an object with its view.
type Cached[V any] struct {
	Object
	View V
}

// Meta returns the untyped part of c, or nil if c is nil.
func (c *Cached[V]) Meta() *Object {
	if c == nil {
		return nil
	}
	return &c.Object
}

// Body returns a fresh copy of the cached fields other than metadata and status. It is kept
// as JSON, so it includes fields that our Go types do not know.
func (o *Object) Body() map[string]any {
	if len(o.body) == 0 {
		return map[string]any{}
	}
	body, _ := client.Fields(o.body) // it was marshalled by Trim
	return body
}

// Trim turns an object into its cached form, consuming it. A bad object yields an Err, so that
// it can harm only the Canaries that read it.
func (t *Type[V]) Trim(u *unstructured.Unstructured) (c *Cached[V]) {
	c = &Cached[V]{}
	c.Writer, c.Resizer = cmp.Or(fields.LastWriter(u, "spec"), fields.LastWriter(u)), fields.LastWriter(u, "spec", "replicas")
	c.FlaggerWroteAt, c.needsUpgrade = fields.LastSet(u, fields.IsFlagger), fields.NeedsUpgrade(u)
	defer func() {
		if r := recover(); r != nil {
			c.Err = fmt.Errorf("%v", r)
		}
		c.ObjectMeta = metav1.ObjectMeta{
			Namespace: u.GetNamespace(), Name: u.GetName(), UID: u.GetUID(),
			ResourceVersion: u.GetResourceVersion(), Generation: u.GetGeneration(),
			CreationTimestamp: u.GetCreationTimestamp(), DeletionTimestamp: u.GetDeletionTimestamp(),
			Labels: Share(u.GetLabels()), Annotations: u.GetAnnotations(), OwnerReferences: u.GetOwnerReferences(),
		}
		delete(c.Annotations, corev1.LastAppliedConfigAnnotation) // large, and on a Secret it holds the data
		c.Annotations = Share(c.Annotations)
		if c.Annotations[appliedAnnotation] != "" {
			c.matchesApplied = new(atomic.Bool)
		}
	}()
	c.View, c.Err = t.Digest(u)
	if body := bodyOf(u); len(body) > 0 {
		c.body = slices.Clone(JSON(body)) // with no spare capacity, since it is kept
	}
	return c
}

func bodyOf(u *unstructured.Unstructured) map[string]any {
	body := maps.Clone(u.Object)
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(body, key)
	}
	return body
}

// DropBody leaves only the metadata of u to be cached.
func DropBody(u *unstructured.Unstructured) {
	for key := range bodyOf(u) {
		delete(u.Object, key)
	}
}
