package shard

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func named(name string) Shard {
	return Shard{Name: name, Selector: labels.SelectorFromSet(labels.Set{name: "yes"}), Lease: "system/lock-" +
		name, Unsharded: "system/lock"}
}

func TestMoves(t *testing.T) {
	a, b, unsharded := named("a"), named("b"), Shard{}
	selected := map[string]string{"a": "yes"}
	for name, c := range map[string]struct {
		shard  Shard
		labels map[string]string
		claim  *v1beta1.ShardClaim
		want   Move
	}{
		"selected and claimed":          {a, selected, a.Claim(), Work},
		"selected and unclaimed":        {a, selected, nil, Take},
		"selected and another's":        {a, selected, b.Claim(), Take},
		"a namesake with another Lease": {a, selected, &v1beta1.ShardClaim{Name: "a", Lease: "other/lock-a"}, Take},
		"relabelled":                    {a, nil, a.Claim(), Release},
		"neither":                       {a, nil, b.Claim(), Ignore},
		"nobody's":                      {a, nil, nil, Ignore},
		"unsharded and unclaimed":       {unsharded, nil, nil, Work},
		"unsharded and claimed":         {unsharded, nil, a.Claim(), Take},
	} {
		if got := c.shard.Move(c.labels, c.claim); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOneClaimLetsOneControllerWorkWhateverLabelsEachSees(t *testing.T) {
	shards := []Shard{named("a"), named("b"), {}}
	for _, owner := range shards {
		for _, s := range shards {
			if works := s.Move(map[string]string{s.Name: "yes"},
				owner.Claim()) == Work; works != (s.Name == owner.Name) {
				t.Errorf("under the claim of %q, %q works: %t", owner.Name, s.Name, works)
			}
		}
	}
}

// server has one Lease under every name, and a clock that a request moves on.
type server struct {
	record  Record
	err     error
	now     time.Time
	latency time.Duration
	reads   int
}

func (s *server) leases() *Leases {
	s.now = time.Unix(1e9, 0)
	return &Leases{Unsharded: "system/lock", Now: func() time.Time { return s.now },
		Read: func(context.Context, string) (Record, error) {
			s.reads++
			s.now = s.now.Add(s.latency)
			return s.record, s.err
		}}
}

func TestALeaseIsHeldUntilSeenUnchangedForItsDuration(t *testing.T) {
	held := func(version string) Record {
		return Record{Version: version, Holder: "pod", Duration: 15 * time.Second}
	}
	type step struct {
		after  time.Duration
		record Record
		want   bool
	}
	for name, c := range map[string]struct {
		lease   string
		latency time.Duration
		steps   []step
	}{
		"renewed": {
			steps: []step{{0, held("1"), true}, {time.Hour, held("2"), true}, {time.Hour, held("3"), true}},
		},
		"abandoned": {
			steps: []step{{0, held("1"), true}, {14 * time.Second, held("1"), true}, {time.Second, held("1"), false}},
		},
		"taken up again": {
			steps: []step{{0, held("1"), true}, {time.Minute, held("1"), false}, {time.Second, held("2"), true}},
		},
		"released": {steps: []step{{0, Record{Version: "1"}, false}}},
		"deleted": {
			steps: []step{{0, held("1"), true}, {time.Minute, Record{}, true}, {missingGrace, Record{}, false}},
		},
		"never unsharded": {lease: "system/lock", steps: []step{{0, Record{}, false}}},
		"slow to be fetched": {latency: 10 * time.Second,
			steps: []step{{0, held("1"), true}, {14 * time.Second, held("1"), true}}},
	} {
		s := &server{latency: c.latency}
		leases := s.leases()
		for i, step := range c.steps {
			s.now, s.record = s.now.Add(step.after), step.record
			if got, err := leases.Held(t.Context(), c.lease, s.now.Add(-1)); got != step.want || err != nil {
				t.Errorf("%s, step %d: got %t, %v, want %t", name, i, got, err, step.want)
			}
		}
	}
}

func TestCanariesShareAReadingAndAFailedOneCountsAsHeld(t *testing.T) {
	s := &server{record: Record{Version: "1"}, err: errors.New("forbidden")}
	leases := s.leases()
	for range 100 {
		if held, err := leases.Held(t.Context(), "system/lock-a", s.now.Add(-time.Second)); !held || err == nil {
			t.Fatalf("got %t, %v, want it held, with the error", held, err)
		}
	}
	if s.reads != 1 {
		t.Errorf("it was read %d times", s.reads)
	}
	asked := s.now
	s.now, s.err = s.now.Add(1), nil
	if held, err := leases.Held(t.Context(), "system/lock-a", asked); held || err != nil {
		t.Errorf("a later reading gave %t, %v, want it free", held, err)
	}
}
