package provider

import (
	"regexp"
	"strings"
	"time"
)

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
	// startingAt returns the query with another start. It is nil if the query has no such range.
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
