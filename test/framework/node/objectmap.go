package node

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/client-go/tools/cache"
)

// objectMap is a map by namespace and name that is safe for concurrent use. The zero value is empty.
type objectMap[V any] struct {
	mu   sync.RWMutex
	rows map[string]map[string]V
}

func (t *objectMap[V]) get(key cache.ObjectName) (V, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, ok := t.rows[key.Namespace][key.Name]
	return value, ok
}

func (t *objectMap[V]) put(key cache.ObjectName, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rows == nil {
		t.rows = map[string]map[string]V{}
	}
	if t.rows[key.Namespace] == nil {
		t.rows[key.Namespace] = map[string]V{}
	}
	t.rows[key.Namespace][key.Name] = value
}

func (t *objectMap[V]) delete(key cache.ObjectName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.rows[key.Namespace], key.Name)
}

// filter returns the values in a namespace that pass a test, in no order.
func (t *objectMap[V]) filter(namespace string, keep func(V) bool) []V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var values []V
	for _, value := range t.rows[namespace] {
		if keep(value) {
			values = append(values, value)
		}
	}
	return values
}

func (t *objectMap[V]) all() []V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var values []V
	for _, namespace := range t.rows {
		values = slices.AppendSeq(values, maps.Values(namespace))
	}
	return values
}
