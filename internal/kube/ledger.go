package kube

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

const (
	// freeRepairs is how often the same write is repeated at once. Races with a scaler take one or two.
	freeRepairs = 3
	// urgentRetries is how often an urgent write fails before it is paced like any other.
	urgentRetries = 120
	// hurriedFailures is the most that count against a write which is part of a rollback. It then waits 1 or 2 s.
	hurriedFailures = 3
	// memorySpan is how long a write is remembered. It outlasts the usual intervals of Flux.
	memorySpan = 30 * time.Minute
	// fightWindow is the least time that a write must stand for a fight to count as over.
	fightWindow = 2 * time.Minute
	firstDelay  = 250 * time.Millisecond
	// The longest waits after a failure, and before a repair that is urgent or is not.
	maxRetryDelay  = 30 * time.Second
	maxUrgentDelay = time.Second
	maxRepairDelay = 5 * time.Minute
)

// ledger remembers recent writes, to pace those that fail or are undone.
type ledger map[ledgerKey]*ledgerEntry

type ledgerKey struct {
	object string
	verb   Verb
}

type ledgerEntry struct {
	wish string
	at   time.Time
	// result is what the last write produced.
	result stamp
	// repeats counts the writes of this wish after the first, and failures the errors in a row.
	repeats, failures int
	err               error
	fight             Trouble
	// stood is how long the write last went before it was undone.
	stood  time.Duration
	urgent bool
	// pending is true while the wish is not met.
	pending bool
}

// stamp identifies one state of an object.
type stamp struct {
	version    string
	generation int64
	// body is the cached body of that state, once the cache has shown it.
	body string
}

func keyOf(c Change) ledgerKey { return ledgerKey{c.String(), c.Verb} }

// current returns the entry for a change, unless the last write wanted something else.
func (l ledger) current(c Change) *ledgerEntry {
	if e := l[keyOf(c)]; e != nil && e.wish == c.wish() {
		return e
	}
	return nil
}

// answered reports whether the object is still what applying this very change made it.
func (l ledger) answered(c Change) bool {
	if c.Verb != VerbApply || c.Live == nil {
		return false
	}
	e := l.current(c)
	if e == nil {
		return false
	}
	if e.result.generation > 0 && e.result.generation == c.Live.Generation {
		e.result.body = string(c.Live.body) // it outlasts the generation, which every change of size moves on
	}
	sameSpec := e.result.body != "" && e.result.body == string(c.Live.body)
	return sameSpec && !c.Outdated && hasMetadata(c.Live, c.Object) || e.result.version == c.Live.ResourceVersion
}

func (l ledger) settled(c Change) {
	if e := l[keyOf(c)]; e != nil {
		e.pending, e.err, e.failures = false, nil, 0
	}
}

// await notes that a change is being written, so that it needs no timer.
func (l ledger) await(c Change) {
	if e := l.current(c); e != nil {
		e.pending = false
	}
}

// hasten forgets most of the back-off of a change that is part of a rollback, however long it has been failing.
func (l ledger) hasten(c Change) {
	if e := l.current(c); e != nil {
		e.failures = min(e.failures, hurriedFailures)
	}
}

// undo notes that a change is not met, though it may have been written.
func (l ledger) undo(c Change, now time.Time) {
	switch e := l.current(c); {
	case e == nil || e.pending:
	case now.Before(e.overAt()):
		e.stood = now.Sub(e.at)
	default: // at rest, no pass came to forget it
		delete(l, keyOf(c))
	}
}

func (e *ledgerEntry) contested() bool { return e != nil && e.repeats >= freeRepairs }

// overAt is when the repeats are forgotten if the write stands. A fight ends after two of the other side's rounds.
func (e *ledgerEntry) overAt() time.Time {
	if e.contested() {
		return e.at.Add(min(max(2*e.stood, fightWindow), memorySpan))
	}
	return e.at.Add(memorySpan)
}

// notBefore returns the earliest time for another write of a change.
func (l ledger) notBefore(c Change) time.Time {
	e := l.current(c)
	if e == nil {
		return time.Time{}
	}
	e.pending, e.urgent = true, c.Urgent
	return e.next()
}

func (e *ledgerEntry) next() time.Time {
	n, limit := e.repeats+1-freeRepairs, maxRepairDelay
	switch {
	case e.failures > 0 && e.urgent && e.failures < urgentRetries:
		n, limit = e.failures, maxUrgentDelay
	case e.failures > 0:
		n, limit = e.failures, maxRetryDelay
	case n <= 0:
		return e.at
	case e.urgent:
		limit = maxUrgentDelay
	}
	return e.at.Add(min(firstDelay<<min(n-1, 20), limit))
}

func (l *ledger) record(c Change, result stamp, err error, now time.Time) {
	if errors.Is(err, ErrStale) {
		if e := l.current(c); e != nil {
			e.pending = false
		}
		return
	}
	if *l == nil {
		*l = ledger{}
	}
	e := l.current(c)
	if e == nil {
		key := keyOf(c)
		e = &ledgerEntry{wish: c.wish(), repeats: -1, fight: Trouble{Object: key.object}}
		(*l)[key] = e
	}
	e.at, e.result, e.err, e.pending, e.urgent = now, result, err, err != nil, c.Urgent
	if err != nil {
		e.failures++
		return
	}
	e.failures = 0
	if c.Live == nil || result.version != c.Live.ResourceVersion { // otherwise the write changed nothing, so nothing had been undone
		e.repeats++
	}
	if c.Live != nil {
		e.fight = c.undone()
	}
}

// review forgets what is over, and returns when something in the ledger is next due.
func (l ledger) review(wanted []Change, now time.Time) (due time.Time) {
	keys := make([]ledgerKey, len(wanted))
	for i := range wanted {
		keys[i] = keyOf(wanted[i])
	}
	for key, e := range l {
		i := slices.Index(keys, key)
		if i < 0 {
			e.pending, e.err, e.failures = false, nil, 0
		}
		at := e.next()
		if !e.pending {
			if at = e.overAt(); !now.Before(at) {
				e.repeats = 0
			}
			if e.repeats <= 0 && (i < 0 || wanted[i].Met()) && !now.Before(at) {
				delete(l, key)
			}
			if !e.contested() {
				continue // nothing is reported, so forgetting can wait for the next pass
			}
		}
		if due.IsZero() || at.Before(due) {
			due = at
		}
	}
	return due
}

func (l ledger) troubles() []Trouble {
	var list []Trouble
	for key, e := range l {
		switch {
		case e.err != nil:
			list = append(list, Trouble{Object: key.object, Err: e.err})
		case e.contested():
			list = append(list, e.fight)
		}
	}
	slices.SortFunc(list, func(a, b Trouble) int { return cmp.Compare(a.Object, b.Object) })
	return list
}
