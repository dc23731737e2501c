package rollout

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The built-in checks' series are looked for between releases, so that the status can say that they are missing before
// a release depends on them. A result lasts while it is requested, so finding them costs no write and no timer.

// SeriesQuery says how long to look for the series.
type SeriesQuery int

// The ways to look.
const (
	// FindSeries gives up after the time that new series take to be scraped.
	FindSeries SeriesQuery = iota + 1
	// AwaitSeries answers only when they are there.
	AwaitSeries
)

const seriesMissing = "SeriesMissing"

// looksForSeries is true of a Canary whose primary has the traffic, and that will have its metrics checked.
func (s state) looksForSeries() bool {
	return s.obs.NeedsSeries && !s.canary.Spec.SkipAnalysis && !s.canary.Spec.Suspend && !s.deleted() &&
		s.status.PromotedRevision != "" && !Started(s.status.Run)
}

func (s state) seriesTask(question SeriesQuery) Task {
	return Task{ID: TaskID(fmt.Sprintf("series/%d/spec-%s", question, s.specVersion())), Series: question}
}

func isSeriesMissing(p v1beta1.Problem) bool { return p.Reason == seriesMissing }

// seriesProblems returns the problem of missing series, if there is one. In a run the checks speak for themselves.
func (s state) seriesProblems() []v1beta1.Problem {
	if !s.looksForSeries() {
		return nil
	}
	if _, found := s.obs.Results[s.seriesTask(AwaitSeries).ID]; found {
		return nil
	}
	if missing := s.obs.Results[s.seriesTask(FindSeries).ID].MissingSeries; missing != "" {
		return []v1beta1.Problem{{Reason: seriesMissing, Message: missing, Effect: v1beta1.EffectNone}}
	}
	i := slices.IndexFunc(s.status.Problems, isSeriesMissing)
	stored := ObservedPlan{InForce: s.canary.Status.Plan}
	if i < 0 || s.status.ObservedGeneration != s.canary.Generation || stored.ID() != s.obs.Plan.ID() {
		return nil
	}
	return s.status.Problems[i : i+1]
}

// lookForSeries requests the search, and returns the problems that still hold.
func lookForSeries(s state, out *effects) []v1beta1.Problem {
	switch problems := s.status.Problems; {
	case !s.looksForSeries():
		return slices.DeleteFunc(slices.Clone(problems), isSeriesMissing)
	case slices.ContainsFunc(problems, isSeriesMissing):
		out.request(s.seriesTask(AwaitSeries))
	default:
		out.request(s.seriesTask(FindSeries))
	}
	return s.status.Problems
}
