package compare

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	minWindow = 4 * time.Second
	// settleTime is left for a scrape to be stored. Samples carry the time at which it began.
	settleTime = 500 * time.Millisecond
	// maxSpan bounds what one look fetches after a long absence.
	maxSpan = 5 * time.Minute
	// firstLookback is enough to learn any usual scrape interval.
	firstLookback = 150 * time.Second
	// idlePoll is the pause between looks while nothing is known of when samples come.
	idlePoll = 5 * time.Second
)

// Look is one gathering of evidence: as a question, what is known so far, and as an answer, what is known after it.
type Look struct {
	Run int64
	// Number counts the looks of a run in this process.
	Number int64
	At     time.Time
	// Next is when there will be more to see. If that is no later than At, the answer has not caught up yet.
	Next        time.Time
	Comparisons []v1beta1.Comparison
}

// Span returns the times between which a look needs every sample.
func Span(c v1beta1.Comparison, now time.Time) (from, to time.Time) {
	lookback := firstLookback
	if scrape := scrapeInterval(c); scrape > 0 {
		lookback = 2*longestStep(scrape) + scrape // a sample, the one before it, and a rival's before that
	}
	if to = now.Add(-settleTime); behind(c, now) {
		to = c.Until.Add(maxSpan)
	}
	if from = c.Until.Time; to.Before(from) { // the warm-up is not over
		from = to.Add(-minWindow)
	}
	return from.Add(-lookback), to
}

func behind(c v1beta1.Comparison, now time.Time) bool {
	return now.Sub(c.Until.Time) > maxSpan+settleTime
}

func scrapeInterval(c v1beta1.Comparison) time.Duration {
	return time.Duration(c.State.ScrapeMillis) * time.Millisecond
}

// Observe returns c with the samples of its Span counted.
func (t Test) Observe(c v1beta1.Comparison, canary, primary Counters, now time.Time) v1beta1.Comparison {
	all := slices.Concat(canary.Total, canary.Bad, primary.Total, primary.Bad)
	scraped := timelineOf(all)
	horizon := scraped.horizon(all)
	// The first end is that of what is counted already.
	windows := scraped.windows(canary, primary, c.Since.Time, scraped.windowEnds(modelTime(c.Until.Time), horizon))
	c.State.ScrapeMillis = scraped.interval().Milliseconds()
	switch _, to := Span(c, now); {
	case len(windows) > 0:
	case behind(c, now):
		windows = []Window{{End: to}} // nothing was scraped for minutes, and nothing will turn up
	case !counting(c) && scraped.interval() > 0:
		length := windowLength(scraped.interval()) - jitter(scraped.interval())
		since := ptr.Deref(c.State.PrecededUntil, metav1.NewMicroTime(time.Unix(0, 0))).Time
		c = t.preview(c, scraped.windows(canary, primary, since, []model.Time{horizon.Add(-length), horizon})[0])
	}
	return t.Add(c, windows...)
}

// counting is false until the first window after the warm-up has ended.
func counting(c v1beta1.Comparison) bool { return c.Until.After(c.Since.Time) }

func modelTime(t time.Time) model.Time { return model.TimeFromUnixNano(t.UnixNano()) }

// windows returns what each side served between each two of the ends, leaving out what began before since.
func (t timeline) windows(canary, primary Counters, since time.Time, ends []model.Time) (windows []Window) {
	tallies := func(side Counters) (total, bad []int64) {
		own := timelineOf(side.Total)
		return t.tally(side.Total, own, modelTime(since), ends), t.tally(side.Bad, own, modelTime(since), ends)
	}
	canaryTotal, canaryBad := tallies(canary)
	primaryTotal, primaryBad := tallies(primary)
	for i := 1; i < len(ends); i++ {
		windows = append(windows, Window{
			End:     ends[i].Time(),
			Canary:  v1beta1.Tally{Total: canaryTotal[i], Bad: canaryBad[i]},
			Primary: v1beta1.Tally{Total: primaryTotal[i], Bad: primaryBad[i]},
		})
	}
	return windows
}

// jitter is how early a scrape may seem, and still be taken for the one that was due.
func jitter(interval time.Duration) time.Duration {
	return min(max(interval/20, 200*time.Millisecond), interval/2)
}

// windowLength is a whole number of scrapes, so that every process has its say in every window.
func windowLength(interval time.Duration) time.Duration {
	return (max(minWindow-jitter(interval), 1) + interval - 1).Truncate(interval)
}

// horizon is the time up to which the samples are complete: no series that is still alive is due before it.
func (t timeline) horizon(all model.Matrix) model.Time {
	newest := model.Earliest
	for _, s := range t {
		if n := len(s.times); n > 0 {
			newest = max(newest, s.times[n-1])
		}
	}
	horizon := newest
	for _, series := range all {
		if n, interval := len(series.Values), t[originOf(series.Metric)].interval; n > 0 {
			if last := series.Values[n-1].Timestamp; newest.Sub(last) < longestStep(interval) {
				horizon = min(horizon, last.Add(interval-jitter(interval)))
			}
		}
	}
	return horizon
}

// windowEnds returns from, and then the scrapes at which the windows after it end.
func (t timeline) windowEnds(from, horizon model.Time) []model.Time {
	ends, interval := []model.Time{from}, t.interval()
	if interval <= 0 {
		return ends
	}
	var times []model.Time
	for _, s := range t {
		times = append(times, s.times...)
	}
	slices.Sort(times)
	for _, at := range times {
		if at <= horizon && at.Sub(ends[len(ends)-1]) >= windowLength(interval)-jitter(interval) {
			ends = append(ends, at)
		}
	}
	return ends
}

// nextLook returns when c's next window should be complete.
func nextLook(before, c v1beta1.Comparison, now time.Time) time.Time {
	scrape := scrapeInterval(c)
	switch {
	case c.Error != "", c.Verdict == v1beta1.VerdictWorse:
		return now.Add(idlePoll)
	case behind(before, now): // so this look stopped short of the present
		return now
	case scrape <= 0:
		return now.Add(idlePoll)
	}
	last := c.Until.Time
	if previewed := c.State.PreviewedUntil; previewed != nil && !counting(c) {
		last = previewed.Time
	}
	due := last.Add(windowLength(scrape) + settleTime + jitter(scrape)/2)
	if due.After(now) {
		return due
	}
	return now.Add(min(max(now.Sub(due), time.Second), idlePoll))
}

// Answer returns the answer to a look, given what became of each of its comparisons.
func (l Look) Answer(gathered []v1beta1.Comparison) Look {
	for i, c := range gathered {
		if next := nextLook(l.Comparisons[i], c, l.At); i == 0 || next.Before(l.Next) {
			l.Next = next
		}
	}
	l.Comparisons = gathered
	return l
}
