package fanout

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestFanOut(t *testing.T) {
	// A party is the time of its first yes, or says no for ever, or hangs.
	const no, hangs = time.Hour, -1
	for name, test := range map[string]struct {
		parties []time.Duration
		grace   time.Duration
		want    string
	}{
		"all are asked in order": {
			[]time.Duration{no, no, no}, 0, "asked [0 1 2], got [false false false] after 0s",
		},
		"a yes ends the list": {
			[]time.Duration{no, 0, 0}, 0, "asked [0 1], got [false true none] after 0s",
		},
		"a hang hides no later yes": {
			[]time.Duration{hangs, hangs, 0}, 0, "asked [0 1 2], got [none none true] after 2s",
		},
		"nor one that comes meanwhile": {
			[]time.Duration{15 * time.Second, hangs}, 0, "asked [0 1 0 0], got [true none] after 20s",
		},
		"the rest have their grace": {
			[]time.Duration{0, no, hangs}, 3 * time.Second, "asked [0 1 2], got [true false none] after 3s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				var asked []int
				began := time.Now()
				answers := Call[bool]{
					Ask: func(ctx context.Context, party int) bool {
						mu.Lock()
						asked = append(asked, party)
						mu.Unlock()
						if test.parties[party] == hangs {
							<-ctx.Done()
						}
						return time.Since(began) >= test.parties[party]
					},
					Decisive:    func(_ int, yes bool) bool { return yes },
					Concurrency: 1, SlowAfter: time.Second, Period: 10 * time.Second, Grace: test.grace,
				}.Run(t.Context(), len(test.parties))
				got := make([]any, len(answers))
				for i, answer := range answers {
					if got[i] = "none"; answer != nil {
						got[i] = *answer
					}
				}
				synctest.Wait()
				story := fmt.Sprintf("asked %v, got %v after %s", asked, got, time.Since(began))
				if story != test.want {
					t.Errorf("%s; want %s", story, test.want)
				}
			})
		})
	}
}
