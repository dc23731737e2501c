package manager

import (
	"runtime"
	"runtime/debug"
	"testing"
	"testing/fstest"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestThePaceFollowsTheHeap(t *testing.T) {
	before := debug.SetGCPercent(1000)
	t.Cleanup(func() { debug.SetGCPercent(before) })
	tuneGC(t.Context())
	collectUntil := func(want string, met func(percent uint64) bool) {
		t.Helper()
		assert.Eventually(t, time.Minute, func() error {
			runtime.GC()
			return assert.ErrorUnless(met(readMetric("/gc/gogc:percent")),
				"a heap of %d bytes may grow by %d%%, want %s", readMetric(liveHeap), readMetric("/gc/gogc:percent"),
				want)
		})
	}
	large := make([]byte, heapAllowance)
	collectUntil("50%", func(percent uint64) bool { return percent == 50 })
	runtime.KeepAlive(large)
	collectUntil("more than 100%", func(percent uint64) bool { return percent > 100 })
}

func TestTheContainersLimitIsFound(t *testing.T) {
	for _, test := range []struct {
		file, text string
		want       int64
	}{
		{"memory.max", "536870912\n", 512 << 20},
		{"memory.max", "max\n", 0},
		{"memory/memory.limit_in_bytes", "1073741824\n", 1 << 30},
		{"cpu.max", "100000 100000\n", 0},
	} {
		if got, ok := containerLimit(fstest.MapFS{test.file: {Data: []byte(test.text)}}); got != test.want ||
			ok != (test.want > 0) {
			t.Errorf("%q in %s gives %d, %t", test.text, test.file, got, ok)
		}
	}
}
