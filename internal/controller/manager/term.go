package manager

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

var errTermOver = errors.New("this replica's term as leader is over")

// term is the time in which this process can be sure that no other leads. A process has one at most.
//
// Cancelling a context does not end it soon enough: a process that was frozen wakes with all its
// goroutines runnable, and a worker can run before the one that would cancel. So the clock is
// read at the last moment, as bytes go to the API server.
type term struct {
	now func() time.Time

	mu sync.Mutex
	// renewed is when the last successful write of the Lease was sent, or zero on a standby.
	renewed time.Time
	// fenced stops the work's connections while the Lease is still ours to release.
	fenced bool
	// lost is set when the Lease was found held by another, as after someone deleted it.
	lost bool
}

// extend records a write of the Lease that was sent at the given time. It cannot revive a term.
func (t *term) extend(sent time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.age() < termLength {
		t.renewed = sent
	}
}

// age is the time since the last renewal. The wall clock counts too, since the monotonic one
// stops while the machine sleeps. The caller holds mu.
func (t *term) age() time.Duration {
	if t.renewed.IsZero() {
		return 0
	}
	if t.lost {
		return termLength
	}
	now := t.now()
	return max(now.Sub(t.renewed), now.Round(0).Sub(t.renewed))
}

// left is how long the term lasts without a renewal. On a standby, it has yet to begin.
func (t *term) left() (left time.Duration, begun bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return termLength - t.age(), !t.renewed.IsZero()
}

// markLost ends a term that has begun.
func (t *term) markLost() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lost = !t.renewed.IsZero()
}

func (t *term) fence() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fenced = true
}

func (t *term) over() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fenced || t.age() >= termLength
}

// waitForEnd returns when the term has run out, or ctx has ended.
func (t *term) waitForEnd(ctx context.Context) {
	for left, _ := t.left(); left > 0; left, _ = t.left() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(left, pollPeriod)):
		}
	}
}

// dial makes connections that send nothing once the term is over. Its settings are client-go's.
func (t *term) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return fencedConn{conn, t}, nil
}

type fencedConn struct {
	net.Conn
	term *term
}

func (c fencedConn) Write(data []byte) (int, error) {
	if c.term.over() {
		return 0, errTermOver
	}
	return c.Conn.Write(data)
}
