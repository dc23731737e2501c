package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Under compare, each side serves windowRequests in each window, so the stored counts show any window that was lost or
// counted twice.
const (
	window         = time.Second
	windowRequests = 5000
)

// answerComparison answers a comparison's query as Prometheus would, from samples that outlast any controller.
func (a *app) answerComparison(c call) *compare.Look {
	look, known := *c.Look, c.Look.Comparisons[0]
	if known.Error = "the provider is down"; a.Now() >= a.providerDownUntil {
		var windows []compare.Window
		for end := known.Until.Add(window); !end.After(look.At); end = end.Add(window) {
			w := compare.Window{End: end, Canary: v1beta1.Tally{Total: windowRequests}, Primary: v1beta1.Tally{
				Total: windowRequests,
			}}
			if a.faulty(c.version) || a.bursting(end) {
				w.Canary.Bad = windowRequests / 2
			}
			if a.bursting(end.Add(-window)) {
				w.Primary.Bad = windowRequests / 2
			}
			windows = append(windows, w)
		}
		known = c.tests[0].Add(known, windows...)
		known.Error = ""
	}
	look.Comparisons, look.Next = []v1beta1.Comparison{known}, look.At.Add(window)
	return &look
}

// checkComparisons checks each stored comparison against the samples, and that each promotion has its proof.
func (a *app) checkComparisons(old v1beta1.CanaryStatus) {
	for _, c := range a.status.Comparisons {
		if want := windowRequests * int64(c.Until.Sub(c.Since.Time)/window); c.Canary.Total != want {
			a.violate(8, "%s has counted %d requests in a time in which there were %d", a.name, c.Canary.Total, want)
		}
	}
	promoting := a.status.Phase == v1beta1.PhasePromoting && old.Phase != v1beta1.PhasePromoting
	if run := a.status.Run; promoting && a.spec.compare && run != nil && !run.Unjudged && !a.grant.unproven &&
		a.skippedAt == 0 && !a.spec.skip {
		if c := a.status.Comparisons; len(c) == 0 || c[0].Verdict != v1beta1.VerdictWithinTolerance {
			a.violate(2, "%s is promoted with no proof", a.name)
		}
	}
}

// burst fails half of the canary's requests for one window, and the primary's for the next.
func (a *app) burst() bool {
	a.bursts = append(a.bursts, a.Time())
	return true
}

func (a *app) bursting(end time.Time) bool {
	return slices.ContainsFunc(a.bursts, func(at time.Time) bool { return end.After(at) && !end.After(at.Add(window)) })
}

// mayStepBack reports whether a version has given cause to lower its weight, short of a rollback.
func (a *app) mayStepBack(v model.Version) bool {
	return a.spec.compare && len(a.bursts) > 0 || a.lasted(a.recordOf(v).errors, unmeasuredLimit)
}

// checkMeasured makes sure that a canary loses its traffic while no round can measure it.
func (a *app) checkMeasured() {
	m := a.history.last()
	if !m.splits() || m.versionReady == 0 || a.Now() >= a.providerDownUntil || !a.underAnalysis(m) {
		a.since.unmeasured = 0
		return
	}
	a.since.unmeasured = cmp.Or(a.since.unmeasured, a.Now())
	since := max(a.since.unmeasured, a.cannotRollBackUntil, a.editedAt, a.interferenceUntil, a.statusRefusedUntil)
	if a.Now() > since+unmeasuredLimit+3*(a.required.maxInterval+maxLatency)+reactionTime {
		a.violate(14, "%s cannot be measured since %.3f, and still has %d%% of traffic", m.version, since.Seconds(),
			m.route.Weight)
	}
}
