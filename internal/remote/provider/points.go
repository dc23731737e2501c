package provider

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// lookback is how many windows are asked for, since a vendor can be minutes late with a point.
const lookback = 10

// period is the time from which a query's points may come.
type period struct {
	since, from, to time.Time
	// past is true if the period stops short of the present, to let its points settle.
	past bool
}

// period ends now, and begins no earlier than the revision's traffic. It is at least a second long.
func (q Query) period() period {
	p := period{since: q.Since, to: q.Now}
	if p.to.IsZero() {
		p.to = time.Now()
	}
	p.from = later(q.Since, p.to.Add(-min(q.Window, math.MaxInt64/lookback)*lookback))
	if latest := p.to.Add(-time.Second); p.from.After(latest) {
		p.from = latest
	}
	return p
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// hasBegun reports whether any of the period comes after the revision's traffic began.
func (p period) hasBegun() bool { return p.since.Before(p.to) }

// wholeMinutes moves the start up to a whole minute, for a vendor that would round it down and so take in earlier
// traffic. It returns false until the revision's traffic has seen a minute begin.
func (p period) wholeMinutes() (period, bool) {
	if floor := p.from.Truncate(time.Minute); floor.Before(p.since) {
		p.from = floor.Add(time.Minute)
	}
	return p, p.hasBegun() && p.from.Before(p.to)
}

// point is a value and the time that it covers. For an instant, start and end are the same.
type point struct {
	start, end time.Time
	value      float64
}

func instant(at time.Time, value float64) point { return point{start: at, end: at, value: value} }

// accepts reports whether a point is complete, covers only the revision's traffic, and has a number. A point with no
// length counts as complete unless the period is in the past, whatever the server's clock says.
func (p period) accepts(candidate point) bool {
	open := candidate.end.After(p.to) && (p.past || candidate.end.After(candidate.start))
	return !open && !math.IsNaN(candidate.value) && !candidate.start.Before(p.since)
}

// latest returns the last point that the period accepts, or else one that is NaN.
func (p period) latest(points []point) point {
	best := point{value: math.NaN()}
	for _, candidate := range points {
		if p.accepts(candidate) && !candidate.end.Before(best.end) {
			best = candidate
		}
	}
	return best
}

func (p period) latestValue(points []point) float64 { return p.latest(points).value }

// valueEndingAt returns a value that was computed at an instant from the time before it, or NaN if the period does not
// accept it. It counts as complete, whatever the server's clock says.
func (p period) valueEndingAt(at time.Time, length time.Duration, value float64) float64 {
	return p.latestValue([]point{instant(at.Add(-length), value)})
}

// buckets turns instants into buckets that start at them and last for step.
func buckets(points []point, step time.Duration) []point {
	for i := range points {
		points[i].end = points[i].start.Add(step)
	}
	return points
}

// spacing returns the least time between neighbouring points, or zero if there are fewer than two.
func spacing(points []point) (least time.Duration) {
	for i := 1; i < len(points); i++ {
		if gap := points[i].start.Sub(points[i-1].start).Abs(); gap > 0 && (least == 0 || gap < least) {
			least = gap
		}
	}
	return least
}

// number is a JSON number, or a string that holds one. It is NaN for null.
type number float64

var errNotANumber = errors.New("a value is not a number: change the query to give numbers")

func (n *number) UnmarshalJSON(text []byte) error {
	value, err := parseNumber(strings.Trim(string(text), `"`))
	*n = number(value)
	return err
}

// float returns NaN for a field that was null or absent.
func (n *number) float() float64 {
	if n == nil {
		return math.NaN()
	}
	return float64(*n)
}

// parseNumber gives NaN for nothing, 1 and 0 for true and false, and infinity for what is too large.
// Its error does not repeat the text, which a check's author may have no right to read.
func parseNumber(text string) (float64, error) {
	switch text = strings.TrimSpace(text); text {
	case "", "null":
		return math.NaN(), nil
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, errNotANumber
	}
	return value, nil
}

func unixSeconds(seconds float64) time.Time { return time.UnixMilli(int64(math.Round(seconds * 1000))) }

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

// pointsBySeries gathers points that arrive in any order, by the name of their series.
type pointsBySeries map[string][]point

// series returns the latest value of each series, with its name under the given label.
func (all pointsBySeries) series(label string, period period) (series []Series) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		series = append(series, Series{Labels: map[string]string{label: name}, Value: period.latestValue(all[name])})
	}
	return series
}
