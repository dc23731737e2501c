package sim

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fullCount is the least number of seeds, from 1, that is sure to cover everything.
const fullCount = 2000

var (
	seedCount = flag.Int("seeds", 20, "how many seeds to run")
	firstSeed = flag.Int("from", 1, "the first of them")
	replay    = flag.Uint64("seed", 0, "the seed whose story to print")
	until     = flag.Int("until-rule", 0, "stop at the first seed that breaks this rule")
)

func TestMain(m *testing.M) {
	// Runs make much garbage and keep almost nothing, so the default pace would collect all the time.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(256 << 20)
	os.Exit(m.Run())
}

func coversEverything() bool { return *firstSeed == 1 && *seedCount >= fullCount }

// onlyInFirstRange keeps a soak from repeating a test that has no seeds.
func onlyInFirstRange(t *testing.T) {
	t.Helper()
	if *firstSeed > 1 {
		t.Skip("it runs with the seeds from 1")
	}
}

// span is a range of seeds.
type span struct{ first, count int }

// oneIn returns the seeds of a test that runs one for every n that the flags name. Ranges that follow each other
// give spans that do too. A short run gets a few more, up to least.
func oneIn(n, least int) span {
	return span{(*firstSeed-1)/n + 1, max(*seedCount/n, min(*seedCount, least))}
}

// each calls run with every seed, on every core.
func (s span) each(run func(seed uint64)) {
	each(s.count, func(i int) { run(uint64(s.first + i - 1)) })
}

// each calls run with 1 to n, on every core.
func each(n int, run func(int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				run(i)
			}
		})
	}
	workers.Wait()
}

// story is one way of making a run of a seed.
type story struct {
	// replayedBy names the test that prints one.
	replayedBy string
	run        func(seed uint64, trace io.Writer) Report
}

// play is run, but a panic in the simulator costs only its own seed.
func (s story) play(seed uint64, trace io.Writer) (report Report) {
	defer func() {
		if cause := recover(); cause != nil {
			report.Violation = &Violation{Text: fmt.Sprintf("the simulator panics: %v\n%s", cause, debug.Stack())}
		}
	}()
	return s.run(seed, trace)
}

func (s story) trace(seed uint64) string {
	var trace strings.Builder
	s.play(seed, &trace)
	return trace.String()
}

// check plays every seed, and shows tally each report in turn. If any fail, it ends the test with the trace of the
// first and a line for each.
func (s story) check(t *testing.T, seeds span, tally func(Report)) {
	t.Helper()
	var mu sync.Mutex
	var found atomic.Bool
	failures := map[uint64]*Violation{}
	seeds.each(func(seed uint64) {
		if found.Load() {
			return
		}
		report := s.play(seed, nil)
		mu.Lock()
		defer mu.Unlock()
		if tally(report); report.Violation != nil {
			failures[seed] = report.Violation
			found.CompareAndSwap(false, *until > 0 && report.Violation.Rule == *until)
		}
	})
	if len(failures) == 0 {
		return
	}
	failing := slices.Sorted(maps.Keys(failures))
	lines := []string{"", s.trace(failing[0])}
	for _, seed := range failing {
		lines = append(lines, fmt.Sprintf("-run %s -seed %d: %s", s.replayedBy, seed, failures[seed]))
	}
	t.Fatalf("%s\n%d of %d seeds fail. Replay one with: go test ./test/sim -v -run %s -seed %d",
		strings.Join(lines, "\n"), len(failing), seeds.count, s.replayedBy, failing[0])
}

// replay prints the story of the seed that the flag names.
func (s story) replay(t *testing.T) {
	t.Helper()
	if *replay == 0 {
		t.Skip("name a seed with -seed")
	}
	if v := s.play(*replay, os.Stdout).Violation; v != nil {
		t.Fatal(v)
	}
}
