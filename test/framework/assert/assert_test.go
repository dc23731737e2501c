package assert

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// recorder keeps the failures that an assertion reports.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures += "error: " + fmt.Sprintf(format, args...)
}

func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func (r *recorder) Fatal(args ...any) { r.failures += "fatal: " + fmt.Sprint(args...) }

// Every other test trusts these to fail when they should.
func TestAssertions(t *testing.T) {
	broken := errors.New("broken")
	passesAt := func(call int) func() error {
		calls := 0
		return func() error {
			calls++
			return ErrorUnless(calls == call, "call %d", calls)
		}
	}
	for i, c := range []struct {
		assert func(*recorder)
		// want begins the failure, and is empty if there is to be none.
		want string
	}{
		{func(r *recorder) { Must(r, nil) }, ""},
		{func(r *recorder) { Must(r, broken) }, "fatal: broken"},
		{func(r *recorder) { Equal(r, "sizes", []int{1}, []int{1}) }, ""},
		{func(r *recorder) { Equal(r, "sizes", []int{1}, []int{2}) }, "error: sizes (-want +got)"},
		{func(r *recorder) { EqualYAML(r, map[string]int{"a": 1}, "{a: 1}") }, ""},
		{func(r *recorder) { EqualYAML(r, map[string]int{"a": 1}, "{a: 2}") }, "error: the data"},
		{func(r *recorder) { Contains(r, "abc", "a", "c") }, ""},
		{func(r *recorder) { Contains(r, "abc", "a", "d") }, `error: "d" is not in`},
		{func(r *recorder) { ErrorContains(r, broken, "broke") }, ""},
		{func(r *recorder) { ErrorContains(r, broken, "fixed") }, "error: got broken"},
		{func(r *recorder) { ErrorContains(r, nil, "") }, "error: got <nil>"},
		{func(r *recorder) { Eventually(r, time.Second, passesAt(3)) }, ""},
		{func(r *recorder) { Eventually(r, 120*time.Millisecond, passesAt(4)) }, "fatal: after 120ms: call 3"},
		{func(r *recorder) { Eventually(r, 0, passesAt(2)) }, "fatal: after 0s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &recorder{TB: t}
			if c.assert(r); !strings.HasPrefix(r.failures, c.want) || c.want == "" && r.failures != "" {
				t.Errorf("case %d reports %q, want %q", i, r.failures, c.want)
			}
		})
	}
}
