package kube

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/kube/worker"
)

// A write that stalls, as behind an admission webhook, is left under way. Its Canary has further passes meanwhile,
// so that it is still judged and can still be rolled back. The write's end brings a pass, which records the result.

// ErrUnanswered means that a status write is still under way.
var ErrUnanswered = errors.New("the API server has yet to answer the write of the status")

// pendingWrite is a write that has been sent. written and expected may be read once the call is done.
type pendingWrite struct {
	*worker.Call
	change   Change
	written  objectVersion
	expected *expectation
}

func (p *pendingWrite) is(c Change) bool {
	return writeKeyOf(c) == writeKeyOf(p.change) && c.intentHash() == p.change.intentHash()
}

// start makes a change, and reports whether it has been answered.
func (a *Applier) start(ctx context.Context, c Change, now time.Time) (answered bool, err error) {
	p, unresolved := &pendingWrite{change: c}, a.resolved.err != nil
	p.Call = worker.Start(ctx, func(ctx context.Context) (err error) {
		p.written, p.expected, err = a.cache.write(ctx, c, unresolved)
		return err
	})
	if answered, err = a.finish(p, now); !answered {
		a.pending = append(a.pending, p)
	}
	return answered, err
}

func (a *Applier) finish(p *pendingWrite, now time.Time) (done bool, err error) {
	if done, err = p.Result(); done {
		a.expect(p.expected)
		a.history.record(p.change, p.written, err, now)
	}
	return done, err
}

// collectPending records the results of the writes that have ended since the last pass.
func (a *Applier) collectPending(now time.Time) {
	a.pending = slices.DeleteFunc(a.pending, func(p *pendingWrite) bool {
		done, _ := a.finish(p, now) // the history has the error
		return done
	})
	if p := a.status; p != nil {
		if done, err := p.Result(); done {
			a.expect(p.expected)
			a.status, a.statusErr = nil, err
		}
	}
}

// cancelUnwanted ends the writes that a later decision no longer wants.
func (a *Applier) cancelUnwanted(wanted []Change) {
	a.pending = slices.DeleteFunc(a.pending, func(p *pendingWrite) bool {
		unwanted := !slices.ContainsFunc(wanted, p.is)
		if unwanted {
			p.Cancel()
		}
		return unwanted
	})
}

// Cancel ends every write that is under way, for a Canary that is gone or given up.
func (a *Applier) Cancel() {
	if a.cancelUnwanted(nil); a.status != nil {
		a.status.Cancel()
	}
}

// StartStatus is UpdateStatus, but returns ErrUnanswered if the write stalls. It must not be called again
// while StatusResult returns that.
func (a *Applier) StartStatus(ctx context.Context, r Resource, live *Object, status map[string]any) error {
	p := &pendingWrite{}
	p.Call = worker.Start(ctx, func(ctx context.Context) (err error) {
		p.expected, err = a.cache.writeStatus(ctx, r, live, status)
		return err
	})
	done, err := p.Result()
	if !done {
		a.status, a.statusErr = p, ErrUnanswered
		return ErrUnanswered
	}
	a.expect(p.expected)
	return err
}

// StatusResult returns what became of the last status write that stalled, as of the start of this pass.
func (a *Applier) StatusResult() error { return a.statusErr }
