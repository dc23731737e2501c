package provider

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// minDelay is the least that Delay gives for a provider that keeps its points in buckets, or publishes them late.
	minDelay = 15 * time.Minute
	// delayMargin is added to the time that a query is known to need.
	delayMargin = 5 * time.Minute

	// hostedSettling and storeSettling are how long data takes to reach a hosted service, and a store of your own.
	hostedSettling = 2 * time.Minute
	storeSettling  = 30 * time.Second

	// googleSettling is a minute between samples, and four more until one shows.
	googleSettling = 5 * time.Minute
	// googleSamples is time for the two samples that a rate takes, and one to spare.
	googleSamples = 3 * time.Minute

	// maxDuration bounds the durations that a query may state, so that no sum of them overflows.
	maxDuration = 365 * 24 * time.Hour
)

// timing is what the text of a query says about the time that its values cover.
type timing struct {
	// settling is how long a point may still change after its end. Until then, a 0 may only mean that data is late.
	settling time.Duration
	// rolling is how far a rolling window takes in data from before a point's own start.
	rolling time.Duration
	// firstValue is how much traffic the first complete value needs.
	firstValue time.Duration
}

// bucketed is a provider that keeps its points in buckets, or publishes them late.
type bucketed interface{ timing(text string) timing }

// DataDelay is how long after Query.Since a query may rightly have no data yet.
func DataDelay(p Provider, text string) time.Duration {
	switch provider := p.(type) {
	case bucketed:
		t := provider.timing(text)
		return max(minDelay, t.settling+t.rolling+t.firstValue+delayMargin)
	case keptn, externalMetrics: // only their replies say what time a value covers
		return minDelay
	}
	if settling := SettlingTime(p); settling > 0 {
		return settling + googleSamples
	}
	return 0
}

// SettlingTime is how far in the past the caller must set Query.Now for a provider of type Prometheus.
// It is zero for the other types, which step back by themselves.
func SettlingTime(p Provider) time.Duration {
	if provider, ok := p.(prometheus); ok && provider.cloud != nil && provider.cloud.kind == authGoogle {
		return googleSettling
	}
	return 0
}

// settledPeriod returns the period whose points have stopped changing, and cover only the revision's traffic.
func (q Query) settledPeriod(t timing) period {
	q.Now, q.Since = q.period().to.Add(-t.settling), q.Since.Add(t.rolling)
	p := q.period()
	p.past = t.settling > 0
	return p
}

// noData is the result of a query that it is too early to ask.
func noData() []Series { return []Series{{Value: math.NaN()}} }

// settlingIfFilled returns settling if the query fills gaps with numbers. Otherwise late data shows as a gap, and there
// is nothing to wait for.
func settlingIfFilled(fills *regexp.Regexp, text string, settling time.Duration) time.Duration {
	if fills.MatchString(text) {
		return settling
	}
	return 0
}

// parseDuration returns zero if the text is not a duration.
func parseDuration(text string) time.Duration {
	length, _ := model.ParseDuration(text)
	return min(time.Duration(length), maxDuration)
}

// durationsIn returns the durations, such as 1h30m or 2d, that the first group of a pattern finds in a query.
func durationsIn(pattern *regexp.Regexp, text string) (found []time.Duration) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		if length := parseDuration(match[1]); length > 0 {
			found = append(found, length)
		}
	}
	return found
}

// longestDuration returns the longest duration that the pattern finds, or zero.
func longestDuration(pattern *regexp.Regexp, text string) time.Duration {
	return slices.Max(append(durationsIn(pattern, text), 0))
}

// multiply returns count units, up to maxDuration. It is zero if count is not a number.
func multiply(count string, unit time.Duration) time.Duration {
	n, err := parseNumber(count)
	if length := n * float64(unit); err == nil && length > 0 {
		return time.Duration(min(length, float64(maxDuration)))
	}
	return 0
}

// IsBucketed reports whether a provider keeps its points in buckets. An interval in its query may be the length
// of one, and must not be shortened.
func IsBucketed(p Provider) bool {
	_, ok := p.(bucketed)
	return ok
}

// maxLag is the most by which a range may end early to wait for late data. One that ends earlier is about
// another period.
const maxLag = 5 * time.Minute

var (
	// summing finds the functions whose value grows with their range, and dividing what makes up for that.
	summing  = regexp.MustCompile(`(?i)\b(count|uniqueCount|sum|integral|increase)\s*[(),]`)
	dividing = regexp.MustCompile(`(?i)/|\b(rate|percentage)\s*\(`)
)

// rangeSyntax is how a query language states a range of time. Its patterns see no strings or comments.
type rangeSyntax struct {
	// quoted finds strings, regular expressions and comments.
	quoted *regexp.Regexp
	// anyStart and anyEnd find the bounds of a range, however they are given.
	anyStart, anyEnd *regexp.Regexp
	// start and end find a bound that is a literal time ago. Their first group is the text to replace, and
	// their second is what length reads. An end with no length is the present.
	start, end  *regexp.Regexp
	parseLength func(string) time.Duration
	// unshortenable finds what makes a range unsafe to shorten, such as a time shift.
	unshortenable *regexp.Regexp
	// format writes a start as an absolute time, which the server's clock cannot move.
	format func(time.Time) string
}

// relativeRange is the one range of a query, which starts back and ends lag before the present.
type relativeRange struct {
	back, lag time.Duration
	// startingAt returns the query with another start.
	startingAt func(time.Time) string
}

// find reports false unless the query has one range, which can be shortened without changing what it means.
// hasMin is true for a check that a low value fails, as a count over less time would.
func (s rangeSyntax) find(text string, hasMin bool) (r relativeRange, ok bool) {
	code := s.quoted.ReplaceAllStringFunc(text, func(quoted string) string { return strings.Repeat(" ", len(quoted)) })
	start, ends := s.start.FindStringSubmatchIndex(code), s.end.FindAllStringSubmatch(code, -1)
	switch {
	case start == nil, s.unshortenable.MatchString(code):
		return r, false
	case len(s.anyStart.FindAllString(code, -1)) != 1, len(s.anyEnd.FindAllString(code, -1)) != len(ends):
		return r, false
	case hasMin && summing.MatchString(code) && !dividing.MatchString(code):
		return r, false
	}
	for _, end := range ends {
		lag := s.parseLength(end[2])
		if lag == 0 && end[2] != "" {
			return r, false
		}
		r.lag = max(r.lag, lag)
	}
	r.back = s.parseLength(code[start[4]:start[5]])
	if r.back <= r.lag || r.lag > maxLag {
		return relativeRange{}, false
	}
	r.startingAt = func(at time.Time) string { return text[:start[2]] + s.format(at) + text[start[3]:] }
	return r, true
}

// shorten moves the start of the range up to the first multiple of grain in the revision's traffic, if it is before
// that. It reports false until the range so cut is a grain long, and began long enough ago for data to have come.
func (r relativeRange) shorten(query Query, grain, settling time.Duration) (text string, begun bool) {
	if query.Since.IsZero() {
		return query.Text, true
	}
	start, now := query.Since.Add(-time.Duration(query.Since.UnixNano()%int64(grain))), query.period().to
	if start.Before(query.Since) {
		start = start.Add(grain)
	}
	if !now.Add(-r.back).Before(start) {
		return query.Text, true
	}
	return r.startingAt(start), !now.Before(start.Add(grain + max(r.lag, settling)))
}
