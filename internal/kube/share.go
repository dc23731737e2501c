package kube

import (
	"hash/maphash"
	"maps"
	"sync"
)

// internedMaps holds maps that were lately cached, each in the slot that its hash picks.
var internedMaps struct {
	sync.Mutex
	slots [4096]map[string]string
}

// Share returns an equal map that the cache may already hold. An app's Services, workloads and revisions
// repeat a few selectors, and the smallest map takes over 300 bytes. Neither map may be changed afterwards.
func Share(m map[string]string) map[string]string {
	if len(m) == 0 {
		return m
	}
	var sum uint64
	for key, value := range m {
		sum += maphash.Comparable(hashSeed, [2]string{key, value})
	}
	internedMaps.Lock()
	defer internedMaps.Unlock()
	slot := &internedMaps.slots[sum%uint64(len(internedMaps.slots))]
	if !maps.Equal(*slot, m) {
		*slot = m
	}
	return *slot
}
