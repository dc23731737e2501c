package metrics

import "github.com/prometheus/client_golang/prometheus"

// RegisterLoop adds the series that show whether the controller keeps up, and returns the counter of passes.
func RegisterLoop(registry prometheus.Registerer, backlog func() int) prometheus.Counter {
	passes := prometheus.NewCounter(prometheus.CounterOpts{Name: "haldane_passes_total", Help: "Passes over a Canary that came to a decision."})
	registry.MustRegister(passes, prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "haldane_backlog", Help: "Canaries that are waiting for a worker."},
		func() float64 { return float64(backlog()) }))
	return passes
}
