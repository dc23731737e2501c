package router

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// grpcServerErrors are the gRPC statuses that blame the server: DeadlineExceeded, Unimplemented, Internal,
// Unavailable and DataLoss. Unknown does too, but proxies also write it when they saw no status.
const grpcServerErrors = "4|12|13|14|15"

// meter is one set of series that counts and times all of a side's requests, each once.
type meter struct {
	// scopes select the side's series, of the counter and of the histogram. No series is in two of them.
	scopes []labels
	// unreached, if set, selects more series of the counter: requests that failed before they came to
	// whatever exports those in scopes.
	unreached labels
	// failures select the failed requests among all those. No series is in two of them.
	failures []labels
	// paired narrows the scopes to what the other side's meter covers, for compare.
	paired labels

	// requests is a plain counter. Without one, the histogram counts: by its last bucket, or else by the
	// series of its _count that coded selects.
	requests     string
	coded        labels
	byLastBucket bool
	// histogram has no suffix, and is narrowed by timed. unit is what 1 means in it, and is 0 if it is no
	// measure of a request's duration.
	histogram string
	timed     labels
	unit      time.Duration
	// mean is set where request-duration is a mean, in place of the 99th percentile.
	mean bool

	// scrapes select series that have a sample for each scrape of the exporter. For each exporter, the first
	// that it has is read. With none, the requests that a series is born with are not counted.
	scrapes []string
	// probed is set if the series include probes, which their paths tell from other requests.
	probed bool
	// yields is set if the next meter is read while this one has series but no requests.
	yields bool
	// inApp is set if the exporter is the app, whose series begin with a revision and are reset by a crash.
	inApp bool
}

// counter is the metric that counts requests. Its name is empty if there is none of that kind.
func (m meter) counter(native bool) metric {
	switch {
	case m.requests != "" && native:
		return metric{}
	case m.requests != "":
		return metric{name: m.requests}
	case native:
		return metric{m.histogram, m.coded}
	case m.byLastBucket:
		return metric{m.histogram + "_bucket", labels{{"le", "=", "+Inf"}}}
	default:
		return metric{m.histogram + "_count", m.coded}
	}
}

// durations selects the series of the histogram that have a suffix.
func (m meter) durations(suffix string) []string {
	return metric{m.histogram + suffix, m.timed}.selectors(m.scopes)
}

// counted is the scopes of all the series that count requests.
func (m meter) counted() []labels {
	if m.unreached == nil {
		return m.scopes
	}
	return append(slices.Clone(m.scopes), m.unreached)
}

// metric is a name, and what narrows it in every scope.
type metric struct {
	name string
	only labels
}

func (m metric) selectors(scopes []labels) []string {
	selectors := make([]string, len(scopes))
	for i, scope := range scopes {
		selectors[i] = m.name + slices.Concat(scope, m.only).String()
	}
	return selectors
}

// labels selects the series that pass all of its matchers.
type labels []matcher

// matcher is a PromQL label matcher. With =~ and !~ the value is a regular
// expression, so any name in it must have been through regexp.QuoteMeta.
type matcher struct{ label, op, value string }

func (l labels) String() string {
	texts := make([]string, len(l))
	for i, m := range l {
		texts[i] = m.label + m.op + strconv.Quote(m.value)
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// within narrows each scope by each of the parts.
func within(scopes []labels, parts ...labels) (narrowed []labels) {
	for _, scope := range scopes {
		for _, part := range parts {
			narrowed = append(narrowed, slices.Concat(scope, part))
		}
	}
	return narrowed
}

// failing is the failures of a meter that has the outcome in one label.
func failing(label, pattern string) []labels { return []labels{{{label, "=~", pattern}}} }
