package provider

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	nrqlQuoted = regexp.MustCompile("'(\\\\.|[^'\\\\])*'|`[^`]*`|(--|//).*|(?s:/\\*.*?\\*/)")
	nrqlSince  = regexp.MustCompile(`(?i)(?:^|\s)since\s+(?:(\d+)\s*(second|minute|hour|day|week))?`)
	nrqlUntil  = regexp.MustCompile(`(?i)(^|\s)until\s`)

	nrqlUnits = map[string]time.Duration{
		"second": time.Second, "minute": time.Minute, "hour": time.Hour,
		"day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

var nrqlRanges = rangeSyntax{
	quoted:   nrqlQuoted,
	anyStart: regexp.MustCompile(`(?i)(^|\s)since\s`),
	anyEnd:   nrqlUntil,
	start:    regexp.MustCompile(`(?i)\ssince\s+((\d+\s*[a-z]+)\s+ago)\b`),
	end:      regexp.MustCompile(`(?i)\suntil\s+(now|(\d+\s*[a-z]+)\s+ago)\b`),
	length:   nrqlLength,
	// The buckets of a TIMESERIES are dated, and another range could change their length.
	fixed: regexp.MustCompile(`(?i)\s(compare\s+with|timeseries)\b`),
	spell: func(at time.Time) string { return decimal(at.UnixMilli()) },
}

// nrqlLength reads a length such as "2 hours". It is zero for a unit that it does not know.
func nrqlLength(text string) time.Duration {
	unit := strings.TrimLeft(text, "0123456789")
	count := strings.TrimSuffix(text, unit)
	return times(count, nrqlUnits[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")])
}

// nrqlGrain is what New Relic may round a start down to. It reads a long range of metrics from coarser rollups.
func nrqlGrain(period period) time.Duration {
	if period.to.Sub(period.since) > time.Hour {
		return 5 * time.Minute
	}
	return time.Minute
}

// nrqlClauses is a query without its strings and comments.
func nrqlClauses(text string) string { return nrqlQuoted.ReplaceAllString(text, " ") }

// timing lets a period settle only if Haldane sets it. A count is 0 for events that are still on their way.
func (n newRelic) timing(text string) timing {
	if own, ok := nrqlRanges.find(text, n.hasMin); ok {
		return timing{span: 2*time.Minute + max(own.lag, hostedSettling)}
	}
	clauses := nrqlClauses(text)
	if match := nrqlSince.FindStringSubmatch(clauses); match != nil {
		return timing{span: times(match[1], nrqlUnits[strings.ToLower(match[2])])}
	}
	if nrqlUntil.MatchString(clauses) {
		return timing{}
	}
	return timing{settling: hostedSettling}
}

// withWindow gives the query the metric's window, or as much of it as the revision has had traffic, unless
// it has its own. It returns false if there is none yet.
func withWindow(query Query, period period) (string, bool) {
	text := strings.TrimSpace(query.Text)
	clauses := nrqlClauses(text)
	if nrqlSince.MatchString(clauses) {
		return text, true
	}
	if from := period.to.Add(-max(query.Window, time.Second)); from.After(period.from) {
		period.from = from
	}
	period, begun := period.wholeMinutes()
	// On a line of its own, so that a comment cannot swallow it.
	text += fmt.Sprintf("\nSINCE %d", period.from.UnixMilli())
	if !nrqlUntil.MatchString(clauses) {
		text += fmt.Sprintf(" UNTIL %d", period.to.UnixMilli())
	}
	return text, begun
}
