// Package concurrency limits how many runs are under way, and decides whose turn is next.
//
// The Canaries' statuses are the record of who holds a slot and who waits. A Queue only mirrors
// them, and adds the slots that it has offered and that are not stored yet.
package concurrency

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Claim is what a stored status says of a Canary. The zero value wants nothing.
type Claim struct {
	Holds bool
	// Assumed marks a claim for Restore that a pass has yet to confirm. Its key is woken for that.
	Assumed bool
	// WaitingSince is when a run that lacks only a slot was taken up.
	WaitingSince time.Time
}

// Queue hands out slots. Namespaces take turns, and within one the oldest run goes first.
// A nil Queue has no limit, and records nothing. Calls about one Canary must not overlap.
type Queue struct {
	limit int
	wake  func(types.NamespacedName)

	mu sync.Mutex
	// taken is true for a slot that is held, and false for one that is offered.
	taken   map[types.NamespacedName]bool
	waiting map[types.NamespacedName]time.Time
	// lines holds each namespace's waiters in order, and turns the namespaces that have any.
	lines map[string][]waiter
	turns []string
}

type waiter struct {
	since time.Time
	name  string
}

func (w waiter) compare(other waiter) int {
	return cmp.Or(w.since.Compare(other.since), cmp.Compare(w.name, other.name))
}

// New returns nil for a limit of 0. wake is told of each Canary that is offered a slot, and must not block.
func New(limit int, wake func(types.NamespacedName)) *Queue {
	if limit <= 0 {
		return nil
	}
	return &Queue{
		limit: limit, wake: wake,
		taken: map[types.NamespacedName]bool{}, waiting: map[types.NamespacedName]time.Time{},
		lines: map[string][]waiter{},
	}
}

// Restore fills a new Queue. No slot is offered until all that are held have been counted.
func (q *Queue) Restore(claims map[types.NamespacedName]Claim) {
	q.mu.Lock()
	defer q.mu.Unlock()
	served := map[string]int{}
	for key, claim := range claims {
		if q.set(key, claim); claim.Holds {
			served[key.Namespace]++
		}
		if claim.Assumed {
			q.wake(key)
		}
	}
	slices.SortFunc(q.turns, func(a, b string) int {
		return cmp.Or(cmp.Compare(served[a], served[b]), q.lines[a][0].compare(q.lines[b][0]), cmp.Compare(a, b))
	})
	q.offer(types.NamespacedName{})
}

// Take puts a Canary in line, and reports whether its turn has come. The slot is then its own until Record says
// otherwise.
func (q *Queue) Take(key types.NamespacedName, since time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.set(key, Claim{WaitingSince: since})
	q.offer(key)
	_, offered := q.taken[key]
	return offered
}

// Record notes a Canary's claim, and offers any slot that this frees.
func (q *Queue) Record(key types.NamespacedName, claim Claim) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.set(key, claim)
	q.offer(types.NamespacedName{})
}

func (q *Queue) set(key types.NamespacedName, claim Claim) {
	held, taken := q.taken[key]
	switch {
	case claim.Holds:
		q.leave(key)
		q.taken[key] = true
	case claim.WaitingSince.IsZero():
		q.leave(key)
		delete(q.taken, key)
	case taken && !held: // the offer stands
	case !q.waiting[key].Equal(claim.WaitingSince):
		q.leave(key)
		delete(q.taken, key)
		q.join(key, claim.WaitingSince)
	}
}

func (q *Queue) join(key types.NamespacedName, since time.Time) {
	line, w := q.lines[key.Namespace], waiter{since, key.Name}
	if len(line) == 0 {
		q.turns = append(q.turns, key.Namespace)
	}
	place, _ := slices.BinarySearchFunc(line, w, waiter.compare)
	q.lines[key.Namespace], q.waiting[key] = slices.Insert(line, place, w), since
}

func (q *Queue) leave(key types.NamespacedName) {
	since, waits := q.waiting[key]
	if !waits {
		return
	}
	delete(q.waiting, key)
	line := q.lines[key.Namespace]
	place, _ := slices.BinarySearchFunc(line, waiter{since, key.Name}, waiter.compare)
	if q.lines[key.Namespace] = slices.Delete(line, place, place+1); len(line) == 1 {
		delete(q.lines, key.Namespace)
		q.turns = slices.DeleteFunc(q.turns, func(namespace string) bool { return namespace == key.Namespace })
	}
}

// offer gives each free slot to the namespace whose turn it is, which then goes to the back.
func (q *Queue) offer(awake types.NamespacedName) {
	for len(q.taken) < q.limit && len(q.turns) > 0 {
		namespace := q.turns[0]
		q.turns = append(q.turns[1:], namespace)
		key := types.NamespacedName{Namespace: namespace, Name: q.lines[namespace][0].name}
		q.leave(key)
		if q.taken[key] = false; key != awake {
			q.wake(key)
		}
	}
}
