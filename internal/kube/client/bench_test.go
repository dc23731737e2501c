//go:build unix

package client

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// These benchmarks compare this package with the libraries that could replace it. docs/performance.md has the ratios.

// deployment is modelled on one from a small Helm chart, with its managedFields and status.
//
//go:embed testdata/deployment.json
var deployment []byte

var deployments = Collection{
	GroupVersionResource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
	Kind:                 "Deployment",
}

// fleetSize is the number of objects in a list or a watch.
const fleetSize = 2000

// measure reports the process's CPU time, which depends less on the machine's load than the clock does.
func measure(b *testing.B, name string, work func() error) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		before := cpuTime()
		for b.Loop() {
			assert.Must(b, work())
		}
		b.ReportMetric(float64(cpuTime()-before)/float64(b.N), "cpu-ns/op")
	})
}

// apiServer returns both clients of a server that has its replies ready.
func apiServer(b *testing.B) (*Client, dynamic.Interface) {
	b.Helper()
	objects := make([][]byte, fleetSize)
	for i := range objects {
		objects[i] = bytes.ReplaceAll(bytes.TrimSpace(deployment), []byte("web"), fmt.Appendf(nil, "web%d", i))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case query.Has("watch"):
			for _, object := range objects {
				_, _ = fmt.Fprintf(w, `{"type":"ADDED","object":%s}`+"\n", object)
			}
		case r.URL.Path == "/apis/apps/v1/deployments":
			from, _ := strconv.Atoi(query.Get("continue"))
			to, next := fleetSize, ""
			if limit, _ := strconv.Atoi(query.Get("limit")); limit > 0 && from+limit < fleetSize {
				to, next = from+limit, strconv.Itoa(from+limit)
			}
			_, _ = fmt.Fprintf(w, `{"kind":"DeploymentList","apiVersion":"apps/v1","metadata":{"continue":%q},`, next)
			before := `"items":[`
			for _, object := range objects[from:to] {
				_, _ = fmt.Fprintf(w, "%s%s", before, object)
				before = ","
			}
			_, _ = io.WriteString(w, "]}")
		default:
			_, _ = w.Write(deployment)
		}
	}))
	b.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, QPS: -1}
	ours, err := New(config)
	assert.Must(b, err)
	return ours, dynamic.NewForConfigOrDie(config)
}

func BenchmarkDecode(b *testing.B) {
	measure(b, "ours", func() error { _, err := Fields(deployment); return err })
	measure(b, "apimachinery", func() error { return kjson.Unmarshal(deployment, new(map[string]any)) })
	// This makes every number a float64, so it does less than an unstructured object needs.
	measure(b, "jsonv2", func() error { return jsonv2.Unmarshal(deployment, new(map[string]any)) })
}

func BenchmarkRequest(b *testing.B) {
	ours, theirs := apiServer(b)
	fields, _ := Fields(deployment)
	object := &unstructured.Unstructured{Object: fields}
	object.SetManagedFields(nil)
	for i, api := range []dynamic.Interface{ours, theirs} {
		name, shop := []string{"ours", "client-go"}[i], api.Resource(deployments.GroupVersionResource).Namespace("shop")
		measure(b, "get/"+name, func() error {
			_, err := shop.Get(b.Context(), "web", metav1.GetOptions{})
			return err
		})
		measure(b, "apply/"+name, func() error {
			_, err := shop.Apply(b.Context(), "web", object, metav1.ApplyOptions{FieldManager: "bench"})
			return err
		})
	}
}

// BenchmarkWatch also stands for a first state that is streamed by WatchList.
func BenchmarkWatch(b *testing.B) {
	ours, theirs := apiServer(b)
	drain := func(w watch.Interface, err error) error {
		if err != nil {
			return err
		}
		events := 0
		for range w.ResultChan() {
			events++
		}
		if events != fleetSize {
			return fmt.Errorf("got %d events", events)
		}
		return nil
	}
	measure(b, "ours", func() error { return drain(ours.Watch(b.Context(), deployments, metav1.ListOptions{})) })
	measure(b, "client-go", func() error {
		return drain(theirs.Resource(deployments.GroupVersionResource).Watch(b.Context(), metav1.ListOptions{}))
	})
}

func BenchmarkList(b *testing.B) {
	ours, theirs := apiServer(b)
	list := func(ctx context.Context, options metav1.ListOptions) (kruntime.Object, error) {
		return theirs.Resource(deployments.GroupVersionResource).List(ctx, options)
	}
	inPages := func(size int64) func(func()) error {
		return func(visit func()) error {
			p := &pager.ListPager{PageFn: list, PageSize: size}
			return p.EachListItem(b.Context(), metav1.ListOptions{},
				func(kruntime.Object) error { visit(); return nil })
		}
	}
	for i, each := range []func(visit func()) error{
		func(visit func()) error {
			take := func(*unstructured.Unstructured) { visit() }
			_, err := ours.Each(b.Context(), deployments, metav1.ListOptions{}, take)
			return err
		},
		inPages(0), inPages(500),
	} {
		name := []string{"ours", "client-go", "client-go-paged"}[i]
		measure(b, name, func() error { return each(func() {}) })
		b.Run(name+"/heap", func(b *testing.B) {
			before, peak, seen := liveHeap(), 0.0, 0
			for b.Loop() {
				if err := each(func() {
					if seen++; seen%250 == 1 {
						peak = max(peak, liveHeap()-before)
					}
				}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(peak/(1<<20), "peak-live-MiB")
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func cpuTime() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return usage.Utime.Nano() + usage.Stime.Nano()
}
