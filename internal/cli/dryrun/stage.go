// Package dryrun runs the controller's own passes on a copy of a cluster that is kept in memory.
// Objects are copied when they are first read. The cluster is sent only gets and lists.
package dryrun

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/reconcile/target"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Scene is what a Stage starts from.
type Scene struct {
	// Cluster is nil for one that is empty, and serves every kind.
	Cluster   dynamic.Interface
	Namespace string
	// Manifests are taken as just applied. One with no namespace is in Namespace.
	Manifests []*unstructured.Unstructured
	Settings  snapshot.Settings
}

// Stage rehearses the Canaries of one namespace, which may be changed between them. It is not safe for concurrent use.
type Stage struct {
	Scene
	ctx       context.Context //nolint:containedctx // reads of a cache take none, and here they make requests
	cache     *kube.Cache
	observer  snapshot.Observer
	tables    map[schema.GroupVersionResource]*table
	manifests manifests
	began     time.Time
	// writes counts those made, and so gives out versions.
	writes int

	// The rest is about the Canary in hand.
	journal []*Write
	missing []string
	err     error
}

// New makes no request. The context bounds all that the Stage does.
func New(ctx context.Context, scene Scene) *Stage {
	s := &Stage{Scene: scene, ctx: ctx, tables: map[schema.GroupVersionResource]*table{}, began: time.Now()}
	s.manifests = manifests{named: map[scopedName][]*unstructured.Unstructured{}, names: map[scope][]string{}}
	for _, m := range scene.Manifests {
		s.addManifest(m)
	}
	s.cache = kube.NewCache(client{stage: s}, s.subscribe, "", func(types.NamespacedName) {})
	s.observer = snapshot.Observer{Kinds: target.Kinds, Settings: scene.Settings, Revisions: revision.Store{API: s.cache, Inherit: scene.Settings.Inherit}}
	return s
}

// View is what the controller sees of a Canary.
type View struct {
	*snapshot.World
	Canary *v1beta1.Canary
	// Missing describes each object that was looked for and not found.
	Missing []string
}

// Observe fails if the Canary is not there, or if anything around it could not be read.
func (s *Stage) Observe(name string) (View, error) {
	s.journal, s.missing, s.err = nil, nil, nil
	reader := s.cache.Reader(s.key(name))
	defer reader.Close()
	if err := kube.Served(reader, snapshot.Canaries); err != nil {
		return View{}, err
	}
	canary := kube.Get(reader, snapshot.Canaries, s.Namespace, name)
	switch {
	case s.err != nil:
		return View{}, s.err
	case canary == nil:
		return View{}, fmt.Errorf("%s not found: check its name and namespace", snapshot.Canaries.Describe(s.Namespace, name))
	}
	w := s.observer.Observe(canary, snapshot.Pass{Reader: reader, Memory: &snapshot.Memory{}, Writes: s.cache.Applier(), Now: time.Now()})
	return View{World: w, Canary: canary.View, Missing: slices.Clone(s.missing)}, s.err
}

// Object returns a copy of an object in the Stage's namespace as it now is, or nil.
func (s *Stage) Object(r kube.Resource, name string) *unstructured.Unstructured {
	return s.table(r).get(s.Namespace, name).DeepCopy()
}

func (s *Stage) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: name}
}

func (s *Stage) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}
