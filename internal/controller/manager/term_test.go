package manager

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// leader is a term that has just begun, on a clock that only the test moves.
type leader struct {
	termLock
	lease   *memoryLease
	elapsed atomic.Int64
}

var held = resourcelock.LeaderElectionRecord{HolderIdentity: "us"}

func newLeader(t *testing.T) *leader {
	t.Helper()
	l, began := &leader{lease: &memoryLease{}}, time.Now()
	l.termLock = termLock{l.lease, &term{now: func() time.Time { return began.Add(time.Duration(l.elapsed.Load())) }}}
	assert.Must(t, l.Update(t.Context(), held))
	return l
}

func (l *leader) pass(d time.Duration) { l.elapsed.Add(int64(d)) }

type memoryLease struct {
	resourcelock.Interface
	record  resourcelock.LeaderElectionRecord
	writes  int
	onWrite func()
}

func (*memoryLease) Identity() string { return held.HolderIdentity }

func (m *memoryLease) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &m.record, nil, nil
}

func (m *memoryLease) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	m.record, m.writes = record, m.writes+1
	if m.onWrite != nil {
		m.onWrite()
	}
	return nil
}

func TestNothingIsSentAfterTheTerm(t *testing.T) {
	for name, c := range map[string]struct {
		end        func(context.Context, *leader)
		mayRelease bool
	}{
		"frozen": {end: func(_ context.Context, l *leader) { l.pass(termLength) }},
		"frozen during a renewal": {end: func(ctx context.Context, l *leader) {
			l.pass(termLength / 2)
			l.lease.onWrite = func() { l.pass(termLength / 2) }
			_ = l.Update(ctx, held)
		}},
		"ousted": {end: func(ctx context.Context, l *leader) {
			l.lease.record.HolderIdentity = "them"
			_, _, _ = l.Get(ctx)
		}},
		"stopping": {end: func(_ context.Context, l *leader) { l.term.fence() }, mayRelease: true},
	} {
		t.Run(name, func(t *testing.T) {
			var received atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				received.Add(1)
			}))
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()
			l := newLeader(t)
			client, err := rest.HTTPClientFor(&rest.Config{
				Dial: l.term.dial, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
			})
			assert.Must(t, err)
			post := func() error {
				response, err := client.Post(server.URL, "", nil)
				if err != nil {
					return err
				}
				return response.Body.Close()
			}
			if err := post(); err != nil {
				t.Fatalf("during the term: %v", err)
			}

			c.end(t.Context(), l)
			for _, connection := range []string{"the open connection", "a new one"} {
				if err := post(); err == nil || received.Load() != 1 {
					t.Errorf("on %s: got %v, and the server has had %d requests", connection, err, received.Load())
				}
			}
			if err := l.Update(t.Context(), resourcelock.LeaderElectionRecord{}); errors.Is(err,
				errTermOver) == c.mayRelease {
				t.Errorf("releasing the Lease gave %v", err)
			}
		})
	}
}

func TestTheLeaseIsRenewedLessOftenThanItIsPolled(t *testing.T) {
	l := newLeader(t)
	for range time.Minute / pollPeriod {
		l.pass(pollPeriod)
		assert.Must(t, l.Update(t.Context(), held))
	}
	if want := 1 + int(time.Minute/renewPeriod); l.lease.writes != want {
		t.Errorf("a minute took %d writes, want %d", l.lease.writes, want)
	}
}
