package main

import (
	"strings"

	"github.com/haldane-cd/haldane/test/framework/load"
)

// window is how many of the latest requests the measured share covers. That is 2 s of load, so by the end
// of a step it holds none from before Traefik applied the weight.
const window = 2 * rate

// traffic is what the load generator has seen. None of it comes from the controller.
type traffic struct {
	// Counts since the load began.
	requests, toCanary, appErrors, dropped int
	// share is the percentage of the window that the canary's pods answered.
	share float64
}

// update counts the outcomes that are new, given all of them.
func (t traffic) update(all load.Outcomes) traffic {
	fresh, recent := all[t.requests:], all[max(0, len(all)-window):]
	t.requests = len(all)
	t.toCanary += len(fresh.Where(fromCanary))
	t.appErrors += len(fresh.AppErrors())
	t.dropped += len(fresh.Dropped())
	t.share = 100 * float64(len(recent.Where(fromCanary))) / float64(max(1, len(recent)))
	return t
}

// fromCanary goes by the pod, since during a promotion both sides run one version.
func fromCanary(o load.Outcome) bool {
	return o.Pod != "" && !strings.HasPrefix(o.Pod, primaryName+"-")
}
