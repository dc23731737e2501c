package fair_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
)

// fill takes all that a namespace can get.
func fill(p *fair.Quota, namespace string) (taken int) {
	for ; p.Pick([]string{namespace}) == 0; taken++ {
		p.Take(namespace)
	}
	return taken
}

func TestANamespaceThatNeverLetsGoLeavesRoom(t *testing.T) {
	for size, want := range map[int][]int{
		1: {1, 0}, 7: {7, 0}, 10: {9, 1, 0}, 64: {56, 2, 2, 1, 1, 1, 1, 0}, 1024: {896, 26, 21, 17},
		fair.WithReserve(16): {16, 1, 1, 0},
	} {
		p := fair.NewQuota(size)
		for i := range want {
			if got := fill(p, string(rune('a'+i))); got != want[i] {
				t.Errorf("of %d places, namespace %d gets %d, want %d", size, i+1, got, want[i])
			}
		}
	}
}

func TestWithReserveGivesOneNamespaceAllThatWasAskedFor(t *testing.T) {
	for n := 1; n < 200; n++ {
		if got := fill(fair.NewQuota(fair.WithReserve(n)), "a"); got != n {
			t.Errorf("it gets %d, want %d", got, n)
		}
	}
}

func TestUrgentWorkUsesTheReserveButNeverAllOfThePlaces(t *testing.T) {
	p := fair.NewQuota(16)
	p.Take("small")
	fill(p, "big")
	if small := []string{"small"}; p.Pick(small) >= 0 || p.PickUrgent(small) < 0 {
		t.Error("only urgent work should get a second place from the reserve")
	}
	p.Release("small")
	if p.Take("big"); p.PickUrgent([]string{"big"}) >= 0 {
		t.Error("one namespace gets the last places")
	}
}

// crowd lines up a goroutine for each letter, which is its namespace. Capitals are urgent.
// It returns the order in which they are served, each for a second.
func crowd(t *testing.T, s *fair.Semaphore, letters string) (order string) {
	t.Helper()
	var mu sync.Mutex
	var all sync.WaitGroup
	for _, letter := range strings.Split(letters, "") {
		acquire := s.Acquire
		if letter != strings.ToLower(letter) {
			acquire = s.AcquireUrgent
		}
		all.Go(func() {
			release, err := acquire(fair.WithNamespace(t.Context(), strings.ToLower(letter)))
			if err != nil {
				t.Error(err)
				return
			}
			defer release()
			mu.Lock()
			order += letter
			mu.Unlock()
			<-time.After(time.Second)
		})
		synctest.Wait()
	}
	all.Wait()
	return order
}

func TestNamespacesTakeTurnsAndUrgentOnesGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if order := crowd(t, fair.NewSemaphore(1), "aaaaabbcAAB"); order != "aABAabcabaa" {
			t.Errorf("the order is %s", order)
		}
	})
}

func TestAFreedPlaceGoesToTheNamespaceThatHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fair.NewSemaphore(2)
		if _, err := s.Acquire(fair.WithNamespace(t.Context(), "a")); err != nil {
			t.Fatal(err)
		}
		if order := crowd(t, s, "aaabb"); order != "abbaa" {
			t.Errorf("the order is %s", order)
		}
	})
}

func TestOneThatGivesUpKeepsNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fair.NewSemaphore(1)
		for range 100 { // the place comes free just as the wait ends
			release, _ := s.Acquire(t.Context())
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if release, err := s.Acquire(ctx); err == nil {
					release()
				}
			}()
			synctest.Wait()
			cancel()
			release()
		}
		if order := crowd(t, s, "ab"); order != "ab" {
			t.Errorf("the order is %s", order)
		}
	})
}

func TestACrowdCannotBookALimiterAndHasAllOfItsRateWhenAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := fair.NewLimiter(1, 1), time.Now()
		var busy sync.WaitGroup
		for range 100 {
			busy.Go(func() { _ = l.Wait(fair.WithNamespace(t.Context(), "busy")) })
		}
		synctest.Wait()
		if err := l.Wait(fair.WithNamespace(t.Context(), "quiet")); err != nil || time.Since(began) != 3*time.Second {
			t.Errorf("another namespace waited for %s: %v", time.Since(began), err)
		}
		if busy.Wait(); time.Since(began) != 100*time.Second {
			t.Errorf("101 tokens took %s", time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := l.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a wait that cannot end in time gave %v", err)
		}
	})
}
