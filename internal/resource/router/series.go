package router

import (
	"fmt"
	"strings"
)

// Series says where an app's requests are counted and timed, and writes the PromQL that reads them.
// Each window is a PromQL duration.
//
// Installations label the same requests in several ways, so a side has a list of meters. The first that has
// series, or requests if it yields, is read and the rest are not, which is why no request counts twice.
type Series struct {
	// primary is nil where the primary has no series of its own. Otherwise it matches canary, meter by meter.
	canary, primary []meter
	// atRest, if set, has series between runs, where the primary's meters may not.
	atRest []meter
	// bypassed is set if the router sends the canary no requests of its own during the analysis.
	bypassed bool
	// advice is the usual way out when there are no series.
	advice string
	native bool
}

// Native returns the Series whose SuccessRate, Duration, CanaryRequests and PrimaryRequests read native
// histograms. Only Prometheus 3 and its like can parse them, so ask one only after the classic form has
// given no sample. A query is empty where the classic form reads plain counters, which are never native.
func (s Series) Native() Series {
	s.native = true
	return s
}

// SuccessRate is the PromQL for request-success-rate, in percent.
func (s Series) SuccessRate(window string) string {
	return s.read(s.canary, window, reading.successRate)
}

// Duration is the PromQL for request-duration, in milliseconds.
func (s Series) Duration(window string) string {
	return s.read(s.canary, window, reading.duration)
}

// CanaryRequests is the PromQL for the number of the canary's requests. It gives no sample if no series match.
func (s Series) CanaryRequests(window string) string {
	return s.read(s.canary, window, reading.requests)
}

// PrimaryRequests is as CanaryRequests. It reports false where the primary has no series of its own.
func (s Series) PrimaryRequests(window string) (string, bool) {
	return s.read(s.primary, window, reading.requests), s.primary != nil
}

// Present is PromQL that gives a sample if, in the last hour, the app had the series that the checks rest on.
// It finds native histograms too.
func (s Series) Present() string {
	return firstOf(s.resting(), func(m meter) string {
		selectors := m.counter(false).selectors(m.scopes)
		if native := m.counter(true); native.name != "" {
			selectors = append(selectors, native.selectors(m.scopes)...)
		}
		return "count(" + union("last_over_time(%s[1h])", selectors) + ")"
	})
}

// Missing is a clause that says what Present looked for, and the usual way out.
func (s Series) Missing() string {
	usual := s.resting()[0]
	return fmt.Sprintf("Prometheus has no series %s: %s", usual.counter(false).selectors(usual.scopes)[0], s.advice)
}

func (s Series) resting() []meter {
	switch {
	case s.atRest != nil:
		return s.atRest
	case s.primary != nil:
		return s.primary
	default:
		return s.canary
	}
}

// maxQueryLen is the longest query that VictoriaMetrics takes by default. Only very long names come near it.
const maxQueryLen = 16 << 10

func (s Series) read(meters []meter, window string, query func(reading) string) string {
	write := func(terse bool) string {
		return firstOf(meters, func(m meter) string {
			return query(reading{meter: m, window: window, native: s.native, terse: terse})
		})
	}
	if text := write(false); len(text) <= maxQueryLen {
		return text
	}
	return write(true)
}

// firstOf joins queries that each give one sample with no labels, or none, so that the first sample is the result.
func firstOf(meters []meter, query func(meter) string) string {
	var queries []string
	for _, m := range meters {
		if text := query(m); text != "" {
			queries = append(queries, text)
		}
	}
	return strings.Join(distinct(queries), " or ")
}
