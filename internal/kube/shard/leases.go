package shard

import (
	"context"
	"sync"
	"time"
)

// Record is what matters of a Lease.
type Record struct {
	// Version changes with each write. It is empty if there is no such Lease.
	Version string
	// Holder is empty once the Lease has been released.
	Holder   string
	Duration time.Duration
}

// missingGrace is how long a claimant's Lease must be missing. Its holder makes it again within that time, or stops.
const missingGrace = 15 * time.Second

// Leases tells whether other controllers are at work. It trusts no other machine's clock: a Lease
// that has a holder is held until this process has seen it unchanged for its whole duration.
type Leases struct {
	// Read gets a Lease from the API server.
	Read func(ctx context.Context, lease string) (Record, error)
	Now  func() time.Time
	// Unsharded is the Lease that may never have existed.
	Unsharded string

	mu       sync.Mutex
	observed map[string]*observation
}

// observation is the last read of one Lease.
type observation struct {
	Record
	err error
	// sent is when it was asked for, and first is when this version was first received.
	sent, first time.Time
}

// Held reports whether a Lease was held at some moment after since. One read serves every
// Canary that can use it, so the requests do not grow with their number.
func (l *Leases) Held(ctx context.Context, lease string, since time.Time) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.observed[lease]
	if last == nil {
		if l.observed == nil {
			l.observed = map[string]*observation{}
		}
		last = &observation{}
		l.observed[lease] = last
	}
	if !last.sent.After(since) {
		last.sent = l.Now()
		record, err := l.Read(ctx, lease)
		if last.err = err; err == nil && (last.first.IsZero() || record.Version != last.Version) {
			last.Record, last.first = record, l.Now()
		}
	}
	switch unchanged := last.sent.Sub(last.first); {
	case last.err != nil:
		return true, last.err
	case last.Version == "":
		return lease != l.Unsharded && unchanged < missingGrace, nil
	default:
		return last.Holder != "" && unchanged < last.Duration, nil
	}
}
