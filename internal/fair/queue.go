package fair

import "slices"

// Picker returns the index of the namespace to serve, or -1 for none. They are given in the order of their turns.
type Picker func(namespaces []string) int

// Queue is a FIFO queue for each namespace, served in round-robin order. The zero value is ready for use, though
// not by several goroutines.
type Queue[T comparable] struct {
	items map[string][]T
	// order lists the namespaces that have items, the next to be served first.
	order []string
	size  int
}

// Len is the number of items of all namespaces.
func (q *Queue[T]) Len() int { return q.size }

// Push puts an item at the end of its namespace's queue.
func (q *Queue[T]) Push(namespace string, item T) {
	if q.items == nil {
		q.items = map[string][]T{}
	}
	if len(q.items[namespace]) == 0 {
		q.order = append(q.order, namespace)
	}
	q.items[namespace] = append(q.items[namespace], item)
	q.size++
}

// Ready reports whether Pop would return an item.
func (q *Queue[T]) Ready(pick Picker) bool { return pick(q.order) >= 0 }

// Pop returns the first item of the namespace that is picked, whose next turn is then the last.
func (q *Queue[T]) Pop(pick Picker) (item T, ok bool) {
	i := pick(q.order)
	if i < 0 {
		return item, false
	}
	namespace := q.order[i]
	items := q.items[namespace]
	q.order = slices.Delete(q.order, i, i+1)
	q.size--
	if len(items) == 1 {
		delete(q.items, namespace)
	} else {
		q.items[namespace], q.order = items[1:], append(q.order, namespace)
	}
	return items[0], true
}

// Remove takes an item out of its queue, and reports whether it was there.
func (q *Queue[T]) Remove(namespace string, item T) bool {
	items := q.items[namespace]
	i := slices.Index(items, item)
	if i < 0 {
		return false
	}
	q.size--
	if q.items[namespace] = slices.Delete(items, i, i+1); len(items) == 1 {
		delete(q.items, namespace)
		q.order = slices.DeleteFunc(q.order, func(other string) bool { return other == namespace })
	}
	return true
}
