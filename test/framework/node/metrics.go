package node

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const durationMetric = "http_request_duration_seconds"

var bucketBounds = [...]float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// ServeMetrics answers a Prometheus scrape for all pods at once, with the labels that service discovery would add.
func (n *Node) ServeMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = fmt.Fprintf(w, "# TYPE %s histogram\n", durationMetric)
	for _, p := range n.pods.all() {
		_, _ = w.Write(p.app.durations.text())
	}
}

// histogram is one pod's request durations. It keeps its own text, where client_golang would encode
// thousands of idle pods again every second.
type histogram struct {
	labels string

	mu         sync.Mutex
	ok, failed series
	rendered   []byte // nil when out of date
}

type series struct {
	buckets [len(bucketBounds)]uint64 // cumulative
	count   uint64
	sum     float64
}

func newHistogram(pod *corev1.Pod) *histogram {
	return &histogram{labels: fmt.Sprintf(
		"kubernetes_namespace=%[1]q,namespace=%[1]q,kubernetes_pod_name=%[2]q,pod=%[2]q,app=%[3]q",
		pod.Namespace, pod.Name, pod.Labels["app"])}
}

func (h *histogram) observe(status int, took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &h.ok
	if status != http.StatusOK {
		s = &h.failed
	}
	for i, bound := range bucketBounds {
		if took.Seconds() <= bound {
			s.buckets[i]++
		}
	}
	s.count++
	s.sum += took.Seconds()
	h.rendered = nil
}

// text includes series that are still zero, so that rate() sees a pod's first requests.
func (h *histogram) text() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.rendered == nil {
		h.rendered = h.ok.appendText(nil, h.labels+`,status="200"`)
		h.rendered = h.failed.appendText(h.rendered, h.labels+`,status="500"`)
	}
	return h.rendered
}

func (s *series) appendText(text []byte, labels string) []byte {
	for i, bound := range bucketBounds {
		text = fmt.Appendf(text, "%s_bucket{%s,le=\"%g\"} %d\n", durationMetric, labels, bound, s.buckets[i])
	}
	text = fmt.Appendf(text, "%s_bucket{%s,le=\"+Inf\"} %d\n", durationMetric, labels, s.count)
	text = fmt.Appendf(text, "%s_sum{%s} %g\n", durationMetric, labels, s.sum)
	return fmt.Appendf(text, "%s_count{%s} %d\n", durationMetric, labels, s.count)
}
