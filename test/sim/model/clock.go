// Package model is a cluster in one goroutine: an API server, and the controllers and the proxy
// that act on its objects. All that happens in it is an event on a Clock, so it is repeatable.
package model

import (
	"container/heap"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"
)

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Instant is the time since the simulation began.
type Instant = time.Duration

// Never is later than any other Instant.
const Never Instant = math.MaxInt64

// Clock runs events in the order of their times, and then of their scheduling.
type Clock struct {
	// Rand is the only source of randomness.
	Rand *rand.Rand
	// Trace receives the story, unless it is nil.
	Trace io.Writer

	now       Instant
	timers    timers
	scheduled int
}

// Timer is an event to come.
type Timer struct {
	at    Instant
	order int
	run   func()
}

// Stop cancels the event. A nil Timer may be stopped.
func (t *Timer) Stop() {
	if t != nil {
		t.run = nil
	}
}

// At returns when the event is due.
func (t *Timer) At() Instant { return t.at }

// Pending reports whether the event is still to come.
func (t *Timer) Pending() bool { return t != nil && t.run != nil }

// Now returns the time of the event that is running.
func (c *Clock) Now() Instant { return c.now }

// Time returns Now as a date.
func (c *Clock) Time() time.Time { return epoch.Add(c.now) }

// After schedules an event.
func (c *Clock) After(delay time.Duration, run func()) *Timer {
	c.scheduled++
	t := &Timer{at: c.now + max(delay, 0), order: c.scheduled, run: run}
	heap.Push(&c.timers, t)
	return t
}

// delayQueue delivers events late, and in order. It holds the time of the last that is scheduled.
type delayQueue Instant

func (p *delayQueue) send(c *Clock, lag time.Duration, event func()) {
	*p = max(*p, delayQueue(c.now+lag))
	c.After(Instant(*p)-c.now, event)
}

// Step runs the next event, and reports whether there was one.
func (c *Clock) Step() bool {
	for len(c.timers) > 0 {
		t, _ := heap.Pop(&c.timers).(*Timer)
		if run := t.run; run != nil {
			c.now, t.run = t.at, nil
			run()
			return true
		}
	}
	return false
}

// Between draws a whole number of milliseconds from low to high.
func (c *Clock) Between(low, high time.Duration) time.Duration {
	return low + time.Duration(c.Rand.Int64N((high-low).Milliseconds()+1))*time.Millisecond
}

// Logf adds a line to the trace.
func (c *Clock) Logf(actor, format string, args ...any) {
	if c.Trace != nil {
		_, _ = fmt.Fprintf(c.Trace, "%8.3f  %-8s %s\n", c.now.Seconds(), actor, fmt.Sprintf(format, args...))
	}
}

type timers []*Timer

func (h timers) Len() int { return len(h) }

func (h timers) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h timers) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *timers) Push(timer any) {
	t, _ := timer.(*Timer)
	*h = append(*h, t)
}

func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
