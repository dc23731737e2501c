package manager

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A period in which less than idleBytes is allocated counts as idle.
const (
	memoryPeriod = 5 * time.Second
	idleBytes    = 1 << 20
)

// Between collections the heap may grow to heapAllowance, by no less and no more than these shares of its size. A large
// one is nearly all caches, whose entries lie among the garbage and keep those pages from being returned.
const (
	heapAllowance = 44 << 20
	minGCPercent  = 50
	maxGCPercent  = 400
)

// limitMemory has the collector keep a tenth of the container's limit free, however far the heap could otherwise grow.
func limitMemory() {
	if limit, ok := containerLimit(os.DirFS("/sys/fs/cgroup")); ok && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 10 * 9)
	}
}

// containerLimit reads the limit of cgroup v2, or else v1. A container sees its own group at the root.
func containerLimit(cgroup fs.FS) (bytes int64, ok bool) {
	for _, name := range []string{"memory.max", "memory/memory.limit_in_bytes"} {
		if text, err := fs.ReadFile(cgroup, name); err == nil {
			bytes, err = strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			return bytes, err == nil && bytes > 0
		}
	}
	return 0, false
}

// tuneGC collects a small heap less often than Go would, and a large one more often, until ctx ends. It decides
// anew after each collection: a percentage meant for a small heap would multiply one that has grown since, as it
// does while caches fill.
func tuneGC(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	growth := int(100*heapAllowance/max(readMetric(liveHeap), 1<<20)) - 100
	debug.SetGCPercent(min(max(growth, minGCPercent), maxGCPercent))
	runtime.AddCleanup(new(*byte), tuneGC, ctx) // with no pointer in it, the object could be batched with a live one
}

// freeMemoryWhenIdle runs until ctx ends. When the process is idle, it returns the garbage of earlier work
// to the system, once that is enough to have caused a collection anyway.
func freeMemoryWhenIdle(ctx context.Context) {
	var before, freedAt uint64
	_ = wait.PollUntilContextCancel(ctx, memoryPeriod, false, func(context.Context) (done bool, err error) {
		allocated := readMetric(allocatedEver)
		if allocated-before < idleBytes && allocated-freedAt >= readMetric(liveHeap) {
			debug.FreeOSMemory()
			freedAt = allocated
		}
		before = allocated
		return false, nil
	})
}

const (
	liveHeap      = "/gc/heap/live:bytes"
	allocatedEver = "/gc/heap/allocs:bytes"
)

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
