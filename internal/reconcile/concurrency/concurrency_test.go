package concurrency_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
)

var holds = concurrency.Claim{Holds: true}

func key(text string) types.NamespacedName {
	namespace, name, _ := strings.Cut(text, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func since(seconds int) concurrency.Claim {
	return concurrency.Claim{WaitingSince: time.Unix(int64(seconds), 0)}
}

// fleet is a Queue with the Canaries that it has woken.
type fleet struct {
	*concurrency.Queue
	woken []string
}

func newFleet(limit int) *fleet {
	f := &fleet{}
	f.Queue = concurrency.New(limit, func(key types.NamespacedName) { f.woken = append(f.woken, key.String()) })
	return f
}

// drain runs each woken Canary to its end, and returns their order. Each end must wake one at most.
func (f *fleet) drain(t *testing.T) []string {
	t.Helper()
	for i := 0; i < len(f.woken); i++ { //nolint:intrange // the list grows meanwhile
		next, before := key(f.woken[i]), len(f.woken)
		if !f.Take(next, time.Unix(1, 0)) {
			t.Fatalf("%s was woken for nothing", next)
		}
		f.Record(next, holds)
		if f.Record(next, concurrency.Claim{}); len(f.woken) > before+1 {
			t.Fatalf("the end of %s woke %v", next, f.woken[before:])
		}
	}
	return f.woken
}

func TestNamespacesTakeTurnsAndEachServesItsOldestFirst(t *testing.T) {
	f := newFleet(1)
	f.Record(key("big/running"), holds)
	var want []string
	for i := range 1000 {
		f.Record(key(fmt.Sprint("big/", 999-i)), since(999-i))
		want = append(want, fmt.Sprint("big/", i))
	}
	f.Record(key("small/b"), since(2001))
	f.Record(key("small/a"), since(2002))
	f.Record(key("big/running"), concurrency.Claim{})
	want = slices.Insert(slices.Insert(want, 1, "small/b"), 3, "small/a")
	if diff := cmp.Diff(want, f.drain(t)); diff != "" {
		t.Error(diff)
	}
}

func TestARestartCountsEverySlotBeforeItOffersOne(t *testing.T) {
	f := newFleet(2)
	f.Restore(map[types.NamespacedName]concurrency.Claim{
		key("a/running"): holds, key("a/old"): since(1), key("b/new"): since(3), key("c/older"): since(2),
		key("c/resting"): {},
	})
	if diff := cmp.Diff([]string{"c/older"}, f.woken); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"c/older", "b/new", "a/old"}, f.drain(t)); diff != "" {
		t.Error(diff)
	}
}

func TestAnOfferThatIsNotWantedGoesOn(t *testing.T) {
	f := newFleet(1)
	f.Record(key("a/suspended"), since(1))
	if f.Take(key("a/next"), time.Unix(2, 0)) {
		t.Fatal("one slot is given out twice")
	}
	f.Record(key("a/suspended"), concurrency.Claim{})
	if diff := cmp.Diff([]string{"a/suspended", "a/next"}, f.woken); diff != "" {
		t.Error(diff)
	}
}

func TestNoSlotIsGivenTwiceOrLeftIdle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 3).Draw(t, "limit")
		f, running, waiting := newFleet(limit), map[string]bool{}, map[string]int{}
		pass := func(name string, wants bool, at int) {
			delete(running, name)
			delete(waiting, name)
			switch {
			case !wants:
				f.Record(key(name), concurrency.Claim{})
			case f.Take(key(name), since(at).WaitingSince):
				running[name] = true
				f.Record(key(name), holds)
			default:
				waiting[name] = at
				f.Record(key(name), since(at))
			}
			if len(running) > limit {
				t.Fatalf("%v are running", running)
			}
		}
		for range 60 {
			pass(rapid.StringMatching(`[a-c]/[x-z]`).Draw(t, "canary"), rapid.Bool().Draw(t, "wants"),
				rapid.IntRange(1, 4).Draw(t, "since"))
			if rapid.Bool().Draw(t, "workers are busy") {
				continue
			}
			for ; len(f.woken) > 0; f.woken = f.woken[1:] {
				if at, waits := waiting[f.woken[0]]; waits {
					pass(f.woken[0], true, at)
				}
			}
			if len(waiting) > 0 && len(running) < limit {
				t.Fatalf("%v wait, and only %v are running", waiting, running)
			}
		}
	})
}
