// Package fanout makes one call to several parties at once, such as the webhooks of a gate.
package fanout

import (
	"context"
	"time"
)

// Call asks several parties one question, in such a way that one which hangs hides no other's answer.
type Call[R any] struct {
	// Ask must return soon after its context ends, and must not panic.
	Ask func(ctx context.Context, party int) R
	// Decisive is true of an answer that settles the question.
	Decisive func(party int, answer R) bool
	// Concurrency is how many parties are asked at once, in order. One that is slow frees its slot.
	Concurrency int
	SlowAfter   time.Duration
	// Period is how often those that have answered are asked again, while others have not. Zero means never.
	Period time.Duration
	// Grace is how long the others are waited for after a decisive answer.
	Grace time.Duration
}

// event is a party's answer or, with none, the news that it is slow or is due to be asked again.
type event[R any] struct {
	party  int
	answer *R
	again  bool
}

// Run returns each party's last answer, or nil where it has given none. It returns when all have answered,
// when the Grace after a decisive answer is over, or when ctx ends.
func (c Call[R]) Run(ctx context.Context, parties int) []*R {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, events := make([]*R, parties), make(chan event[R])
	post := func(e event[R]) {
		select {
		case events <- e:
		case <-ctx.Done():
		}
	}
	waiting, inFlight := make([]int, parties), map[int]*time.Timer{}
	for i := range waiting {
		waiting[i] = i
	}
	for missing, settled := parties, false; missing > 0; {
		for ; len(waiting) > 0 && len(inFlight) < c.Concurrency; waiting = waiting[1:] {
			party := waiting[0]
			inFlight[party] = time.AfterFunc(c.SlowAfter, func() { post(event[R]{party: party}) })
			go func() { post(event[R]{party: party, answer: new(c.Ask(ctx, party))}) }()
		}
		var e event[R]
		select {
		case e = <-events:
		case <-ctx.Done():
		}
		if ctx.Err() != nil { // the answer may be only that it was cancelled
			return answers
		}
		if timer := inFlight[e.party]; timer != nil {
			timer.Stop()
			delete(inFlight, e.party)
		}
		if e.again && !settled {
			waiting = append(waiting, e.party)
		}
		if e.answer == nil {
			continue
		}
		if answers[e.party] == nil {
			missing--
		}
		answers[e.party] = e.answer
		switch {
		case settled || missing == 0:
		case !c.Decisive(e.party, *e.answer):
			if c.Period > 0 {
				time.AfterFunc(c.Period, func() { post(event[R]{party: e.party, again: true}) })
			}
		case c.Grace == 0:
			return answers
		default:
			settled = true
			time.AfterFunc(c.Grace, cancel)
		}
	}
	return answers
}
