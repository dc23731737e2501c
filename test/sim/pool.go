package sim

import (
	"io"
	"math/rand/v2"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const replicas = "replicas"

// RunPool is Run with web under provider replicas, as a queue's worker or behind a plain Service.
func RunPool(seed uint64, trace io.Writer) Report {
	return play(seed, trace, func(s *scenario) { s.spec.usePool(rand.New(rand.NewPCG(seed, 1))) })
}

func (s *spec) usePool(r *rand.Rand) {
	s.provider, s.weighted, s.match, s.mirror, s.sticky = replicas, true, false, false, false
	s.daemonSet, s.route, s.port = false, madeRoute, port{}
	s.replicas, s.maxPods = pick(r, s.replicas, 8), pick(r, s.maxPods, 9)
	if s.worker = r.IntN(3) > 0; s.worker {
		s.ownService, s.compare = false, false
	}
}

func (s spec) pooled() bool { return s.provider == replicas }

// dropService makes a worker's Canary, which cannot have built-in checks.
func dropService(c *v1beta1.CanarySpec) {
	c.Service = nil
	c.Analysis.Metrics[0].Name, c.Analysis.Metrics[0].Query = "failed-jobs", `failed{pod=~"{{ pods }}"}`
}

// queueRules gives a scaler one signal, which is the same for both sides.
func (s spec) queueRules() jsonObject {
	if s.scaler == model.HPAs {
		return jsonObject{"spec": model.QueueRules()}
	}
	trigger := jsonObject{"type": model.QueueTrigger, "metadata": jsonObject{"queueName": "jobs", "value": "1"}}
	return model.Nest([]any{trigger}, "spec", "triggers")
}
