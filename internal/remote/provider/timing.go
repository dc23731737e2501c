package provider

import (
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// minDelay is the least that DataDelay gives for a bucketed provider.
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
	if provider, ok := p.(prometheus); ok && provider.Auth == authGoogle {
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
