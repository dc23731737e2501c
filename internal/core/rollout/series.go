package rollout

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The built-in checks' series are looked for between releases, so that the status can say that they are missing
// before a release depends on them. An answer lasts while it is asked for, so finding them costs no write and no timer.

// SeriesQuestion says how long to look for the series.
type SeriesQuestion int

// The ways to look.
const (
	// FindSeries gives up after the time that new series take to be scraped.
	FindSeries SeriesQuestion = iota + 1
	// AwaitSeries answers only when they are there.
	AwaitSeries
)

const seriesMissing = "SeriesMissing"

// looksForSeries is true of a Canary whose primary has the traffic, and that will have its metrics judged.
func (d *decision) looksForSeries() bool {
	c := d.canary
	return d.obs.NeedsSeries && !c.Spec.SkipAnalysis && !c.Spec.Suspend && c.DeletionTimestamp == nil &&
		d.Status.PromotedRevision != "" && !Started(d.Status.Run)
}

func (d *decision) seriesTask(question SeriesQuestion) Task {
	return Task{ID: TaskID(fmt.Sprintf("series/%d/spec-%d", question, d.canary.Generation)), Series: question}
}

func isSeriesMissing(p v1beta1.Problem) bool { return p.Reason == seriesMissing }

// seriesProblems returns the problem of missing series, if there is one. In a run the checks speak for themselves.
func (d *decision) seriesProblems() []v1beta1.Problem {
	_, found := d.obs.Results[d.seriesTask(AwaitSeries).ID]
	if !d.looksForSeries() || found {
		return nil
	}
	if missing := d.obs.Results[d.seriesTask(FindSeries).ID].MissingSeries; missing != "" {
		return []v1beta1.Problem{{Reason: seriesMissing, Message: missing, Effect: v1beta1.EffectNone}}
	}
	if d.Status.ObservedGeneration != d.canary.Generation {
		return nil
	}
	if i := slices.IndexFunc(d.Status.Problems, isSeriesMissing); i >= 0 {
		return d.Status.Problems[i : i+1]
	}
	return nil
}

func (d *decision) askForSeries() {
	switch s := &d.Status; {
	case !d.looksForSeries():
		s.Problems = slices.DeleteFunc(slices.Clone(s.Problems), isSeriesMissing)
	case slices.ContainsFunc(s.Problems, isSeriesMissing):
		d.Tasks = append(d.Tasks, d.seriesTask(AwaitSeries))
	default:
		d.Tasks = append(d.Tasks, d.seriesTask(FindSeries))
	}
}
