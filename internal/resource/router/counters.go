package router

import "time"

// Counters lists the ways in which one side's raw samples may be selected, for compare. Read only the first
// that has series, and the one at the same index for the other side.
type Counters []Selectors

// Selectors is one such way. Each text is a plain PromQL selector that ends in a brace, as in name{label="value"}.
// No series is in two selectors of a list. What the router lacks is empty.
type Selectors struct {
	// Requests counts every request, and Errors those of them that request-success-rate takes for failures.
	// They may be native histograms, which count by their own count.
	Requests, Errors []string
	// Unreached counts more requests, all failed, which never came to the exporter of the others. Its series are
	// no sign that this is the way to read.
	Unreached []string
	// Histogram is the durations: a native histogram, or else _bucket series with no matcher on le.
	Histogram []string
	Native    bool
	// Unit is what 1 means in the histogram: time.Second or time.Millisecond.
	Unit time.Duration
}

// Counters reports false where the sides are not counted apart. They are, if both are measured at the same
// place and by the same labels, and no series matches both, as the total of a route would.
func (s Series) Counters() (canary, primary Counters, ok bool) {
	if s.primary == nil {
		return nil, nil, false
	}
	if s.bypassed { // the first meter with the primary's series would have none of the canary's requests
		s.canary, s.primary = appFirst(s.canary), appFirst(s.primary)
	}
	return countersOf(s.canary), countersOf(s.primary), true
}

func countersOf(meters []meter) (counters Counters) {
	for _, native := range []bool{false, true} {
		for _, m := range meters {
			counters = append(counters, m.selectors(native))
		}
	}
	return counters
}

func (m meter) selectors(native bool) Selectors {
	m.scopes = within(m.scopes, m.paired)
	if m.probed {
		m.scopes = within(m.scopes, notProbes())
	}
	s := Selectors{Native: native, Unit: m.unit}
	if counter := m.counter(native); counter.name != "" {
		s.Requests, s.Errors = counter.selectors(m.scopes), counter.selectors(within(m.scopes, m.failures...))
		if m.unreached != nil {
			s.Unreached = counter.selectors([]labels{m.unreached})
		}
	}
	switch {
	case m.unit == 0:
	case native:
		s.Histogram = m.durations("")
	default:
		s.Histogram = m.durations("_bucket")
	}
	return s
}
