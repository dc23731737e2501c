package provider

import (
	"math"
	"regexp"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// leastDelay is allowed to every provider that keeps its points in buckets, or publishes them late.
	leastDelay = 15 * time.Minute
	// delayMargin is allowed beyond the time that a query is known to need.
	delayMargin = 5 * time.Minute

	// hostedSettling and storeSettling are how long data takes to reach a hosted service, and a store of your own.
	hostedSettling = 2 * time.Minute
	storeSettling  = 30 * time.Second

	// googleSettling is a minute between samples, and four more until one shows.
	googleSettling = 5 * time.Minute
	// googleSamples is time for the two samples that a rate takes, and one to spare.
	googleSamples = 3 * time.Minute

	// longestLength bounds what a query may state, so that no sum of lengths overflows.
	longestLength = 365 * 24 * time.Hour
)

// timing is what the text of a query says about the time that its values cover.
type timing struct {
	// settling is how long a point may still change after its end. Until then it may be a 0 that stands for nothing.
	settling time.Duration
	// reach is how far a rolling window takes in data from before a point's own start.
	reach time.Duration
	// span is how much traffic the first whole value takes.
	span time.Duration
}

// timed is a provider that keeps its points in buckets, or publishes them late.
type timed interface{ timing(text string) timing }

// Delay is how long after Query.Since a query may rightly have no data yet.
func Delay(p Provider, text string) time.Duration {
	switch provider := p.(type) {
	case timed:
		t := provider.timing(text)
		return max(leastDelay, t.settling+t.reach+t.span+delayMargin)
	case keptn, externalMetrics: // only their replies say what time a value covers
		return leastDelay
	}
	if settling := Settling(p); settling > 0 {
		return settling + googleSamples
	}
	return 0
}

// Settling is how far in the past the caller must set Query.Now for a provider of type Prometheus.
// It is zero for the other types, which step back by themselves.
func Settling(p Provider) time.Duration {
	if provider, ok := p.(prometheus); ok && provider.cloud != nil && provider.cloud.kind == authGoogle {
		return googleSettling
	}
	return 0
}

// settled is the period whose points have settled, and cover only the revision's traffic.
func (q Query) settled(t timing) period {
	q.Now, q.Since = q.period().to.Add(-t.settling), q.Since.Add(t.reach)
	p := q.period()
	p.past = t.settling > 0
	return p
}

// noData is the result of a query that it is too early to ask.
func noData() []Series { return []Series{{Value: math.NaN()}} }

// settlingIf is for a provider that shows a gap as one, unless the query fills it.
func settlingIf(fills *regexp.Regexp, text string, settling time.Duration) time.Duration {
	if fills.MatchString(text) {
		return settling
	}
	return 0
}

// lengths returns the durations, such as 1h30m or 2d, that the first group of a pattern finds in a query.
func lengths(pattern *regexp.Regexp, text string) (found []time.Duration) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		if length := lengthOf(match[1]); length > 0 {
			found = append(found, length)
		}
	}
	return found
}

// lengthOf is zero if the text is no duration.
func lengthOf(text string) time.Duration {
	length, _ := model.ParseDuration(text)
	return min(time.Duration(length), longestLength)
}

// longest is zero if the pattern finds no duration.
func longest(pattern *regexp.Regexp, text string) (most time.Duration) {
	for _, length := range lengths(pattern, text) {
		most = max(most, length)
	}
	return most
}

// times is count units, within the bound on lengths. It is zero if count is not a number.
func times(count string, unit time.Duration) time.Duration {
	n, err := parseNumber(count)
	if length := n * float64(unit); err == nil && length > 0 {
		return time.Duration(min(length, float64(longestLength)))
	}
	return 0
}

// Bucketed reports whether a provider keeps its points in buckets. An interval in its query may be the length
// of one, and must not be shortened.
func Bucketed(p Provider) bool {
	_, ok := p.(timed)
	return ok
}
