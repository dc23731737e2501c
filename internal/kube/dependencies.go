package kube

import (
	"hash/maphash"
	"slices"
	"sync"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// dependency is something that a Canary has read: an object by name, a list by key, or, with
// neither, whether the type can be read at all.
type dependency struct {
	resource  schema.GroupVersionResource
	name, key string
}

// dependencyHash is all that is kept of a dependency. A collision only costs a pass that finds nothing to do.
type dependencyHash uint64

var hashSeed = maphash.MakeSeed()

func (i dependency) hash() dependencyHash { return dependencyHash(maphash.Comparable(hashSeed, i)) }

// dependencies records who read what, so that nothing needs a hand-written mapping from objects to Canaries.
type dependencies struct {
	mu       sync.RWMutex
	byHash   map[dependencyHash][]unique.Handle[types.NamespacedName]
	byCanary map[types.NamespacedName][]dependencyHash
}

func (t *dependencies) add(canary types.NamespacedName, m dependencyHash) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.byCanary[canary], m) {
		return
	}
	t.byCanary[canary] = append(t.byCanary[canary], m)
	t.byHash[m] = append(t.byHash[m], unique.Make(canary))
}

// retain drops every dependency of a Canary that is not in keep.
func (t *dependencies) retain(canary types.NamespacedName, keep []dependencyHash) {
	handle := unique.Make(canary)
	t.mu.Lock()
	defer t.mu.Unlock()
	held := slices.DeleteFunc(t.byCanary[canary], func(m dependencyHash) bool {
		if slices.Contains(keep, m) {
			return false
		}
		t.byHash[m] = slices.DeleteFunc(t.byHash[m], func(c unique.Handle[types.NamespacedName]) bool {
			return c == handle
		})
		if len(t.byHash[m]) == 0 {
			delete(t.byHash, m)
		}
		return true
	})
	if len(held) == 0 {
		delete(t.byCanary, canary)
	} else {
		t.byCanary[canary] = held
	}
}

func (t *dependencies) dependents(i dependency) (canaries []types.NamespacedName) {
	m := i.hash()
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, canary := range t.byHash[m] {
		canaries = append(canaries, canary.Value())
	}
	return canaries
}
