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
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/internal/resource/pdb"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
)

// table holds the objects of one type. It is a kube.Feed that fills as it is read.
type table struct {
	kube.Resource
	stage *Stage
	// objects holds nil for a name that is known to be free.
	objects map[cache.ObjectName]*unstructured.Unstructured
	// listed holds, for each namespace that was listed, how that went.
	listed map[string]error

	// trim and index are nil until the controller's cache asks for the type.
	trim  cache.TransformFunc
	index cache.Indexer
}

func (s *Stage) table(r kube.Resource) *table {
	t := s.tables[r.GroupVersionResource]
	if t == nil {
		t = &table{Resource: r, stage: s, objects: map[cache.ObjectName]*unstructured.Unstructured{}, listed: map[string]error{}}
		s.tables[r.GroupVersionResource] = t
	}
	if t.Kind == "" {
		t.Resource = r
	}
	return t
}

func (s *Stage) subscribe(sub kube.Subscription) kube.Feed {
	t := s.table(sub.Resource)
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

// isConfig picks the types that are many, large and private. Only those that are needed are read.
func (t *table) isConfig() bool {
	return t.Group == "" && (t.Resource.Resource == "secrets" || t.Resource.Resource == "configmaps")
}

var errElsewhere = errors.New("it is in the cluster of the controller's -kubeconfig-service-mesh, which is not read from here")

func (t *table) elsewhere() bool {
	return t.stage.Cluster != nil && t.stage.Settings.MeshApart && registry.OfMesh(t.Group)
}

func (t *table) home() string {
	if t.Global {
		return ""
	}
	return t.stage.Namespace
}

// list copies a namespace's objects, once.
func (t *table) list(namespace string) error {
	if err, done := t.listed[namespace]; done {
		return err
	}
	if t.elsewhere() {
		return errElsewhere
	}
	var items []unstructured.Unstructured
	if cluster := t.stage.Cluster; cluster != nil {
		options := metav1.ListOptions{LabelSelector: t.Selector}
		if t.isConfig() {
			options.LabelSelector = kube.CanaryLabel
		}
		if t.Only != "" {
			options.FieldSelector = "metadata.name=" + t.Only
		}
		list, err := cluster.Resource(t.GroupVersionResource).Namespace(namespace).List(t.stage.ctx, options)
		if t.listed[namespace] = err; err != nil {
			return err
		}
		items = list.Items
	}
	t.listed[namespace] = nil
	for i := range items {
		t.learn(cache.MetaObjectToName(&items[i]), &items[i])
	}
	if !t.isConfig() {
		for _, name := range t.stage.manifests.names[t.in(namespace)] {
			t.learn(cache.NewObjectName(namespace, name), nil)
		}
	}
	return nil
}

// get returns the stored object itself, or nil.
func (t *table) get(namespace, name string) *unstructured.Unstructured {
	key := cache.NewObjectName(namespace, name)
	whole := namespace == t.home() && !t.isConfig() && t.list(namespace) == nil
	if _, known := t.objects[key]; !known && !whole {
		live, err := t.fetch(key)
		if err != nil {
			t.stage.fail(refusal(err, "get "+t.Describe(namespace, name)))
			return nil
		}
		t.learn(key, live)
	}
	if t.objects[key] == nil && !slices.Contains(t.stage.missing, t.Describe(namespace, name)) {
		t.stage.missing = append(t.stage.missing, t.Describe(namespace, name))
	}
	return t.objects[key]
}

func (t *table) fetch(key cache.ObjectName) (*unstructured.Unstructured, error) {
	if t.stage.Cluster == nil || key.Name == "" {
		return nil, nil
	}
	if t.elsewhere() {
		return nil, errElsewhere
	}
	u, err := t.stage.Cluster.Resource(t.GroupVersionResource).Namespace(key.Namespace).Get(t.stage.ctx, key.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err) && t.Resource == freeze.Leases.Resource:
		return nil, nil // a freeze only delays a release, and few may read the cluster's
	case apierrors.IsForbidden(err) && t.isConfig() && key.Namespace != t.home():
		return t.New(key.Namespace, key.Name), nil // a provider's credentials, which a pass only wants to exist
	}
	return u, err
}

// learn stores what the cluster has under a name, with any manifest applied, unless that is known already.
func (t *table) learn(name cache.ObjectName, live *unstructured.Unstructured) {
	if _, known := t.objects[name]; known {
		return
	}
	for _, m := range t.stage.manifests.named[scopedName{t.in(name.Namespace), name.Name}] {
		live = withManifest(live, m)
		live.SetNamespace(name.Namespace)
		if t.stage.stamp(live); t.stage.Cluster == nil { // so that no object is older for being read sooner
			live.SetCreationTimestamp(metav1.NewTime(t.stage.began))
		}
	}
	t.put(name, live)
}

// in returns a scope that holds nothing if the namespace does not suit the kind.
func (t *table) in(namespace string) scope {
	if t.Global != (namespace == "") {
		return scope{namespace: "/"}
	}
	return scope{schema.GroupKind{Group: t.Group, Kind: t.Kind}, namespace}
}

func (t *table) holds(m *unstructured.Unstructured) bool {
	return m.GetKind() == t.Kind && m.GroupVersionKind().Group == t.Group
}

func (t *table) nameOf(m *unstructured.Unstructured) cache.ObjectName {
	if t.Global {
		return cache.NewObjectName("", m.GetName())
	}
	return cache.NewObjectName(cmp.Or(m.GetNamespace(), t.home()), m.GetName())
}

func refusal(err error, request string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you may not %s: get that right, or ask someone who has it", request)
	}
	return fmt.Errorf("cannot %s: %w", request, err)
}

func (t *table) Store() cache.Indexer { return store{t.index, t} }

// Refusal is only for a type that is not served. What else goes wrong is the user's trouble, and not the controller's.
func (t *table) Refusal() error {
	if err := t.list(t.home()); apierrors.IsNotFound(err) {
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

// store copies what is asked for before it answers.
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

// ByIndex relies on every key beginning with a namespace. Config is listed only to prune old copies, which can go unsaid,
// as can the copy of a budget, and what other namespaces have.
func (s store) ByIndex(index, key string) ([]any, error) {
	t := s.table
	namespace, _, _ := strings.Cut(key, "/")
	if t.Global {
		namespace = ""
	}
	optional := t.isConfig() || t.Resource == pdb.Budgets.Resource || namespace == "" && !t.Global
	if err := t.list(namespace); err != nil && (!optional || !apierrors.IsForbidden(err)) {
		t.stage.fail(refusal(err, fmt.Sprintf("list %s in namespace %s", t.Resource, namespace)))
	}
	return s.Indexer.ByIndex(index, key)
}
