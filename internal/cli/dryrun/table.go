package dryrun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/hold"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/internal/resource/neighbour"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
)

// table holds the objects of one type. It is a kube.Feed that fills as it is read.
type table struct {
	kube.Resource
	runner *Runner
	// objects holds nil for a name that is known to be free.
	objects map[cache.ObjectName]*unstructured.Unstructured
	// listed holds, for each namespace that was listed, how that went.
	listed map[string]error
	// hasAllManifests is true once those of other namespaces are loaded too.
	hasAllManifests bool

	// trim and index are nil until the controller's cache asks for the type.
	trim  cache.TransformFunc
	index cache.Indexer
}

func (r *Runner) table(resource kube.Resource) *table {
	t := r.tables[resource.GroupVersionResource]
	if t == nil {
		t = &table{
			Resource: resource, runner: r, objects: map[cache.ObjectName]*unstructured.Unstructured{},
			listed: map[string]error{},
		}
		r.tables[resource.GroupVersionResource] = t
	}
	if t.Kind == "" {
		t.Resource = resource
	}
	return t
}

func (r *Runner) subscribe(sub kube.Subscription) kube.Feed {
	t := r.table(sub.Resource)
	t.trim, t.index = sub.Trim, cache.NewIndexer(cache.MetaNamespaceKeyFunc, sub.Indexers)
	for name, u := range t.objects {
		t.put(name, u)
	}
	return t
}

// put stores an object, or nil.
func (t *table) put(name cache.ObjectName, u *unstructured.Unstructured) {
	if t.objects[name] = u; t.index == nil {
		return
	}
	// Neither trimming nor a store in memory can fail.
	if u != nil {
		trimmed, _ := t.trim(u.DeepCopy())
		_ = t.index.Update(trimmed)
	} else if old, ok, _ := t.index.GetByKey(name.String()); ok {
		_ = t.index.Delete(old)
	}
}

// isConfig reports whether it holds Secrets or ConfigMaps. Those are many, large and private, so only the ones that are
// needed are read.
func (t *table) isConfig() bool {
	return t.Group == "" && (t.Resource.Resource == "secrets" || t.Resource.Resource == "configmaps")
}

// onlyNeighbours reports whether nothing but the search for an app's neighbours gets its objects by name.
func (t *table) onlyNeighbours() bool {
	routed := slices.ContainsFunc(registry.Kinds(),
		func(k router.Kind) bool { return k.Group == t.Group && k.Kind == t.Kind })
	return neighbour.Reads(t.Resource) && !routed && scaler.Kinds[t.Kind] == nil
}

// holdsOtherWorkloads picks the kinds that are searched only for pods that a Service shares with the target.
func (t *table) holdsOtherWorkloads() bool { return t.Kind == "DaemonSet" || t.Kind == "StatefulSet" }

var errMeshCluster = errors.New("it is in the cluster of the controller's -kubeconfig-service-mesh, " +
	"which is not read from here")

func (t *table) inMeshCluster() bool {
	return t.runner.Cluster != nil && t.runner.Settings.MeshInOtherCluster && registry.OfMesh(t.Group)
}

func (t *table) guarded() bool {
	settings := t.runner.Settings
	return settings.Guarded && (!settings.MeshInOtherCluster || !registry.OfMesh(t.Group))
}

// admit does to an update what the guard would.
func (t *table) admit(old, next *unstructured.Unstructured, manager string) {
	if old != nil && t.guarded() && hold.LabelOf(old)+hold.LabelOf(next) != "" {
		hold.Admit(old, next, manager)
	}
}

func (t *table) namespace() string {
	if t.Global {
		return ""
	}
	return t.runner.Namespace
}

// list copies a namespace's objects, once.
func (t *table) list(namespace string) error {
	if err, done := t.listed[namespace]; done {
		return err
	}
	if t.inMeshCluster() {
		return errMeshCluster
	}
	var items []unstructured.Unstructured
	if t.runner.Cluster != nil {
		options := metav1.ListOptions{LabelSelector: t.Selector}
		if t.isConfig() {
			options.LabelSelector = kube.CanaryLabel
		}
		if t.Only != "" {
			options.FieldSelector = "metadata.name=" + t.Only
		}
		var err error
		items, err = t.request(namespace, options)
		if t.listed[namespace] = err; err != nil {
			return err
		}
	}
	t.listed[namespace] = nil
	for i := range items {
		t.load(cache.MetaObjectToName(&items[i]), &items[i])
	}
	if !t.isConfig() {
		for _, name := range t.runner.manifests.names[t.scopeIn(namespace)] {
			t.load(cache.NewObjectName(namespace, name), nil)
		}
	}
	return nil
}

// get returns the stored object itself, or nil.
func (t *table) get(namespace, name string) *unstructured.Unstructured {
	key := cache.NewObjectName(namespace, name)
	whole := namespace == t.namespace() && !t.isConfig() && t.list(namespace) == nil
	if _, known := t.objects[key]; !known && !whole {
		live, err := t.fetch(key)
		if err != nil {
			t.runner.fail(requestError(err, "get "+t.Describe(namespace, name)))
			return nil
		}
		t.load(key, live)
	}
	if t.objects[key] == nil && !slices.Contains(t.runner.missing, t.Describe(namespace, name)) {
		t.runner.missing = append(t.runner.missing, t.Describe(namespace, name))
	}
	return t.objects[key]
}

func (t *table) fetch(key cache.ObjectName) (*unstructured.Unstructured, error) {
	if t.runner.Cluster == nil || key.Name == "" {
		return nil, nil
	}
	if t.inMeshCluster() {
		return nil, errMeshCluster
	}
	u, err := t.runner.Cluster.Resource(t.GroupVersionResource).Namespace(key.Namespace).Get(t.runner.ctx, key.Name,
		metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err) && t.Resource == freeze.Leases.Resource:
		return nil, nil // a freeze only delays a release, and few may read the cluster's
	case apierrors.IsForbidden(err) && t.onlyNeighbours():
		return nil, nil
	case apierrors.IsForbidden(err) && t.isConfig() && key.Namespace != t.namespace():
		return t.New(key.Namespace, key.Name), nil // a provider's credentials, which a pass only wants to exist
	}
	return u, err
}

// load stores what the cluster has under a name, with any manifest applied, unless that is known already.
func (t *table) load(name cache.ObjectName, live *unstructured.Unstructured) {
	if _, known := t.objects[name]; known {
		return
	}
	for _, m := range t.runner.manifests.named[scopedName{t.scopeIn(name.Namespace), name.Name}] {
		old := live.DeepCopy()
		live = afterUserApply(live, m)
		t.admit(old, live, "kubectl")
		live.SetNamespace(name.Namespace)
		if t.runner.setServerFields(live); t.runner.Cluster == nil { // so that no object is older for being read sooner
			live.SetCreationTimestamp(metav1.NewTime(t.runner.began))
		}
	}
	t.put(name, live)
}

// scopeIn returns a scope that holds nothing if the namespace does not suit the kind.
func (t *table) scopeIn(namespace string) scope {
	if t.Global != (namespace == "") {
		return scope{namespace: "/"}
	}
	return scope{schema.GroupKind{Group: t.Group, Kind: t.Kind}, namespace}
}

func (t *table) nameOf(m *unstructured.Unstructured) cache.ObjectName {
	if t.Global {
		return cache.NewObjectName("", m.GetName())
	}
	return cache.NewObjectName(cmp.Or(m.GetNamespace(), t.namespace()), m.GetName())
}

func requestError(err error, request string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you may not %s: get that right, or ask someone who has it", request)
	}
	return fmt.Errorf("cannot %s: %w", request, err)
}

func (t *table) Store() cache.Indexer { return store{t.index, t} }

// Refusal returns an error only for a type that is not served. Any other failure is the user's, and the controller
// might not have it.
func (t *table) Refusal() error {
	if err := t.list(t.namespace()); apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (t *table) Synced() <-chan struct{} {
	synced := make(chan struct{})
	if t.Refusal() == nil {
		close(synced)
	}
	return synced
}

// store is the controller's view of a table. It copies an object from the cluster when that is first asked for.
type store struct {
	cache.Indexer
	table *table
}

func (s store) GetByKey(key string) (any, bool, error) {
	namespace, name, found := strings.Cut(key, "/")
	if !found {
		namespace, name = "", key
	}
	s.table.get(namespace, name)
	return s.Indexer.GetByKey(key)
}

// ByIndex relies on every key beginning with a namespace. Some lists may be forbidden without harm: config is listed
// only to prune old copies, and the plan can leave out those, the neighbours, and what other namespaces have.
// A policy is needed only by its name.
func (s store) ByIndex(index, key string) ([]any, error) {
	t := s.table
	namespace, _, _ := strings.Cut(key, "/")
	if t.Global {
		namespace = ""
	}
	if t.holdsOtherWorkloads() && apierrors.IsForbidden(t.list(namespace)) {
		return nil, nil
	}
	across := namespace == "" && !t.Global
	var err error
	if across {
		err = t.loadAcross(index, key)
	} else {
		err = t.list(namespace)
	}
	optional := t.isConfig() || neighbour.Reads(t.Resource) || across || t.Resource == snapshot.Policies.Resource
	if err != nil && !apierrors.IsNotFound(err) && (!optional || !apierrors.IsForbidden(err)) {
		t.runner.fail(requestError(err, fmt.Sprintf("list %s in namespace %s", t.Resource, namespace)))
	}
	return s.Indexer.ByIndex(index, key)
}
