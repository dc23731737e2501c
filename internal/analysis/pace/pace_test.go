package pace

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
)

// crowd sends n queries at one moment, each of which takes so long, and returns when those that got a turn got it.
// The clock is synctest's.
func crowd(t *testing.T, g *Limiters, n int, period, takes time.Duration) (turns []time.Duration, refusals []error) {
	t.Helper()
	var mu sync.Mutex
	var all sync.WaitGroup
	began := time.Now()
	for range n {
		all.Go(func() {
			done, err := g.Acquire(t.Context(), "prometheus", period)
			mu.Lock()
			if err != nil {
				refusals = append(refusals, err)
				mu.Unlock()
				return
			}
			turns = append(turns, time.Since(began))
			mu.Unlock()
			<-time.After(takes)
			done()
		})
	}
	all.Wait()
	slices.Sort(turns)
	return turns, refusals
}

func TestACrowdIsSpreadAndLimited(t *testing.T) {
	for name, test := range map[string]struct {
		limits        Limits
		n             int
		period, takes time.Duration
		// last is when the last turn comes, within a tenth.
		last    time.Duration
		refused int
	}{
		"a few do not wait":      {n: burst, period: time.Minute},
		"over half the interval": {n: 2000, period: time.Minute, last: 30 * time.Second},
		"no faster than the limit": {limits: Limits{PerSecond: 10}, n: 420, period: time.Minute,
			last: 40 * time.Second},
		"so many at once": {limits: Limits{InFlight: 4}, n: 12, period: time.Minute, takes: 5 * time.Second,
			last: 10 * time.Second},
		"and not for ever": {limits: Limits{InFlight: 1}, n: 5, period: time.Second, takes: 10 * time.Second,
			last: 10 * time.Second, refused: 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := &Limiters{Limits: test.limits}
				turns, refusals := crowd(t, g, test.n, test.period, test.takes)
				if last := turns[len(turns)-1]; (last-test.last).Abs() > test.last/10 || len(refusals) != test.refused {
					t.Errorf("the last turn is after %s, and %d are refused", last, len(refusals))
				}
				if len(refusals) > 0 && !strings.Contains(refusals[0].Error(), "-provider-concurrency") {
					t.Errorf("the refusal is %q", refusals[0])
				}
				<-time.After(test.period)
				if synctest.Wait(); len(g.limiters) > 0 {
					t.Errorf("a gate is left, with %d users", g.limiters["prometheus"].users)
				}
			})
		})
	}
}

func TestAShortIntervalIsNotRefusedBehindLongOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Limiters{Limits: Limits{PerSecond: 500, InFlight: 64}}
		var slow sync.WaitGroup
		slow.Go(func() { crowd(t, g, 1000, time.Minute, 0) })
		synctest.Wait()
		if turns, refusals := crowd(t, g, 1, 10*time.Second, 0); !slices.Equal(turns,
			[]time.Duration{5 * time.Second}) {
			t.Errorf("the turns are %v, and the refusals %v", turns, refusals)
		}
		slow.Wait()
	})
}

func TestAHungProviderHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Limiters{Limits: Limits{InFlight: 1}}
		if _, err := g.Acquire(t.Context(), "hung", time.Minute); err != nil {
			t.Fatal(err)
		}
		if turns, _ := crowd(t, g, 1, time.Minute, 0); !slices.Equal(turns, []time.Duration{0}) {
			t.Errorf("the turns are %v", turns)
		}
	})
}

func TestABusyNamespaceHoldsUpNoOtherAtTheSameProvider(t *testing.T) {
	for name, takes := range map[string]time.Duration{"a crowd": 0, "slow queries": time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := &Limiters{Limits: Limits{PerSecond: 20, InFlight: 64}}
				var busy sync.WaitGroup
				defer busy.Wait()
				busy.Go(func() { crowd(t, g, 1000, time.Minute, takes) })
				<-time.After(10 * time.Second)
				began := time.Now()
				done, err := g.Acquire(fair.WithNamespace(t.Context(), "quiet"), "prometheus", time.Minute)
				if err != nil || time.Since(began) > time.Second/4 {
					t.Fatalf("it waited for %s: %v", time.Since(began), err)
				}
				done()
			})
		})
	}
}
