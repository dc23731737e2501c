package provider

import (
	"math"
	"regexp"
	"time"
)

// datadogFirstSpan is as much of a long interval as the first round waits for.
const datadogFirstSpan = 5 * time.Minute

// datadogCrawlers is how late the metrics come that Datadog fetches from a cloud, by how their names begin.
// The figures follow its guide "Cloud Metric Delay".
var datadogCrawlers = map[string]time.Duration{
	"aws":          25 * time.Minute,
	"cloudflare":   20 * time.Minute,
	"alibabacloud": 10 * time.Minute,
	"azure":        10 * time.Minute,
	"gcp":          10 * time.Minute,
}

var (
	datadogTags = regexp.MustCompile(`\{[^}]*\}`)
	// datadogPrefix finds the first part of each metric's name.
	datadogPrefix = regexp.MustCompile(`(\w+)\.[\w.]+`)
	datadogRollup = regexp.MustCompile(`\.rollup\(\s*(?:\w+\s*,\s*)?(\d+)\s*\)`)
	// datadogMoving is the last arguments of moving_rollup.
	datadogMoving = regexp.MustCompile(`,\s*(\d+)\s*,\s*['"]?(?:avg|sum|min|max|count)['"]?\s*\)`)
	// datadogWholeRange is the functions whose every point depends on all of the range.
	datadogWholeRange = regexp.MustCompile(`\b(cumsum|integral|(top|bottom)\w*)\s*\(`)
)

func (datadog) timing(text string) timing {
	text = datadogTags.ReplaceAllString(text, " ")
	t := timing{settling: hostedSettling, span: datadogFirstSpan}
	for _, match := range datadogPrefix.FindAllStringSubmatch(text, -1) {
		t.settling = max(t.settling, datadogCrawlers[match[1]])
	}
	for _, match := range datadogRollup.FindAllStringSubmatch(text, -1) {
		t.span = max(t.span, 2*times(match[1], time.Second))
	}
	for _, match := range datadogMoving.FindAllStringSubmatch(text, -1) {
		t.reach = max(t.reach, times(match[1], time.Second))
	}
	return t
}

// datadogFrom is ten windows back even for a young revision. The length of the range sets that of
// a bucket, and so what a threshold on a count means.
func datadogFrom(query Query, period period) time.Time {
	if datadogWholeRange.MatchString(query.Text) {
		return period.from
	}
	return Query{Window: query.Window, Now: period.to}.period().from
}

// mean averages the points of the window that ends with the newest, or gives that one if it is longer.
// Unlike a sum, a mean has the unit of one bucket.
func (p period) mean(points []point, window time.Duration) float64 {
	last := p.latest(points)
	if math.IsNaN(last.value) || last.end.Sub(last.start) >= window {
		return last.value
	}
	var sum, count float64
	for _, candidate := range points {
		if p.admits(candidate) && !candidate.start.Before(last.end.Add(-window)) {
			sum, count = sum+candidate.value, count+1
		}
	}
	return sum / count
}
