package sim

import (
	"math/rand/v2"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// analysisFaults aim at a run that is being judged.
var analysisFaults = []Fault{UnseenPush, ErrorBurst}

// drawAnalysisFaults has a random stream of its own, so that the rest of a seed's story stays as it is.
func drawAnalysisFaults(seed uint64, s *scenario) {
	r := rand.New(rand.NewPCG(seed, 7))
	add := func(fault Fault, oneIn int) {
		a := phaseFault{
			fault: fault, phase: v1beta1.PhaseProgressing, delay: time.Duration(r.Int64N(int64(5 * time.Second))),
		}
		if a.inSplit = fault != UnseenPush; len(s.phaseFaults) > 0 && r.IntN(oneIn) == 0 {
			s.phaseFaults = append(s.phaseFaults, a)
		}
	}
	if add(UnseenPush, 10); s.spec.compare {
		add(ErrorBurst, 2)
	}
	if s.spec.outwaitsErrors = r.IntN(4) == 0; s.spec.outwaitsErrors {
		add(ProviderDown, 4)
	}
}
