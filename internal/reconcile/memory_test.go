package reconcile

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// cacheBytes returns what the caches of a shard hold for each of many apps. Each is a copy of one that has
// had five releases, and one in every so many is the shard's own.
func cacheBytes(t testing.TB, apps, oneIn int) float64 {
	t.Helper()
	f := newFleet(t, 1)
	m := f.start("a", "team=a")
	f.label("a")
	f.expect(v1beta1.PhaseInitialized, "a")
	for i := range 5 {
		f.push(fmt.Sprint("app:", i+2))
		f.expect(v1beta1.PhaseSucceeded, "a")
	}
	theirs := strings.NewReplacer(`"a"`, `"b"`, "lock-a", "lock-b")
	before := heap()
	var stores []cache.Indexer
	for _, s := range m.subscriptions {
		store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, s.Indexers)
		stores = append(stores, store)
		for _, o := range f.API.List(func(o *model.Object) bool { return string(o.Resource) == s.Resource.Resource }) {
			data, _ := json.Marshal(o.Fields)
			for i := range apps {
				text := distinct(i).Replace(string(data))
				if i%oneIn != 0 {
					text = theirs.Replace(text)
				}
				fill(t, store, s, text)
			}
		}
	}
	defer runtime.KeepAlive(stores)
	defer runtime.KeepAlive(f)
	return (heap() - before) / float64(apps)
}

// distinct gives a copy names and hashes of its own, since the caches keep equal labels and annotations only once.
func distinct(i int) *strings.Replacer {
	n := strconv.Itoa(i)
	return strings.NewReplacer(`"shop"`, `"shop`+n+`"`, `"web`, `"web`+n, `/applied":"`, `/applied":"`+n)
}

func fill(t testing.TB, store cache.Indexer, s kube.Subscription, text string) {
	t.Helper()
	u := &unstructured.Unstructured{}
	assert.Must(t, json.Unmarshal([]byte(text), &u.Object))
	trimmed, err := s.Trim(u)
	if err == nil {
		err = store.Add(trimmed)
	}
	assert.Must(t, err)
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestAShardsCachesAreSmaller(t *testing.T) {
	if ratio := cacheBytes(t, 100, 4) / cacheBytes(t, 100, 1); ratio > 0.7 {
		t.Errorf("one of four shards caches %.2f of what one controller does", ratio)
	}
}

// BenchmarkShardCaches is to be run with -benchtime 1x.
func BenchmarkShardCaches(b *testing.B) {
	all := cacheBytes(b, 1000, 1)
	b.ReportMetric(all, "B/app")
	for _, shards := range []int{2, 4, 10} {
		b.ReportMetric(cacheBytes(b, 1000, shards)/all, fmt.Sprintf("ratio-of-%d", shards))
	}
	b.ReportMetric(0, "ns/op")
}
