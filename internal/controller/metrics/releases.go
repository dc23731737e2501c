package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var releasesDesc = prometheus.NewDesc("haldane_releases",
	"Runs that have canary pods (running), and runs that wait for -max-concurrent-releases (queued).", []string{"namespace", "state"}, nil)

func collectReleases(canaries []*v1beta1.Canary, emit func(*prometheus.Desc, float64, ...string)) {
	type count struct{ running, queued float64 }
	counts := map[string]count{}
	for _, c := range canaries {
		n := counts[c.Namespace]
		switch {
		case rollout.Running(c, &c.Status):
			n.running++
		case rollout.Queued(c, &c.Status):
			n.queued++
		}
		counts[c.Namespace] = n
	}
	for namespace, n := range counts {
		emit(releasesDesc, n.running, namespace, "running")
		emit(releasesDesc, n.queued, namespace, "queued")
	}
}
