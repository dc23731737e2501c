package load

import (
	"fmt"
	"strings"
	"time"
)

// Outcome is what came of one request.
type Outcome struct {
	// Time is when it was sent.
	Time     time.Time
	Duration time.Duration
	// Status is 0 if there was no reply.
	Status int
	// Version, Pod and Message are empty unless a pod answered.
	Version, Pod, Message string
	// Err is the transport's error, if any.
	Err error
}

// Dropped reports whether no pod's answer arrived: the transport failed, or the proxy answered by itself with
// an error, such as 404, 502 or 503. An app's own 500 is not a drop.
func (o Outcome) Dropped() bool { return o.Err != nil || (o.Pod == "" && o.Status >= 400) }

// String describes the outcome in one line.
func (o Outcome) String() string {
	at := o.Time.Format("15:04:05.000")
	switch {
	case o.Err != nil:
		return fmt.Sprintf("%s %v", at, o.Err)
	case o.Pod == "":
		return fmt.Sprintf("%s %d from the proxy", at, o.Status)
	}
	return fmt.Sprintf("%s %d from %s (version %s)", at, o.Status, o.Pod, o.Version)
}

// Outcomes is a list of outcomes, with queries that chain.
type Outcomes []Outcome

// Where keeps the outcomes that pass a test.
func (list Outcomes) Where(keep func(Outcome) bool) Outcomes {
	var kept Outcomes
	for _, o := range list {
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// Since keeps the requests sent at or after a time.
func (list Outcomes) Since(t time.Time) Outcomes {
	return list.Where(func(o Outcome) bool { return !o.Time.Before(t) })
}

// Before keeps the requests sent before a time.
func (list Outcomes) Before(t time.Time) Outcomes {
	return list.Where(func(o Outcome) bool { return o.Time.Before(t) })
}

// Dropped keeps the requests that were dropped.
func (list Outcomes) Dropped() Outcomes { return list.Where(Outcome.Dropped) }

// AppErrors keeps the requests that a pod answered with a 5xx.
func (list Outcomes) AppErrors() Outcomes {
	return list.Where(func(o Outcome) bool { return !o.Dropped() && o.Status >= 500 })
}

// ByVersion counts the pods' answers, whatever their status, by version.
func (list Outcomes) ByVersion() map[string]int {
	return list.countBy(func(o Outcome) string { return o.Version })
}

// ByPod counts the pods' answers by pod.
func (list Outcomes) ByPod() map[string]int {
	return list.countBy(func(o Outcome) string { return o.Pod })
}

// ByMessage counts the pods' answers by message.
func (list Outcomes) ByMessage() map[string]int {
	return list.countBy(func(o Outcome) string { return o.Message })
}

func (list Outcomes) countBy(key func(Outcome) string) map[string]int {
	counts := map[string]int{}
	for _, o := range list {
		if o.Pod != "" {
			counts[key(o)]++
		}
	}
	return counts
}

// Share is the part of all requests, from 0 to 1, that a version answered. It is 0 when there are none.
func (list Outcomes) Share(version string) float64 {
	return float64(list.ByVersion()[version]) / float64(max(1, len(list)))
}

// String gives the count and the first few, which suits a test's failure message.
func (list Outcomes) String() string {
	const shown = 10
	var text strings.Builder
	fmt.Fprintf(&text, "%d requests", len(list))
	for _, o := range list[:min(shown, len(list))] {
		fmt.Fprintf(&text, "\n  %s", o)
	}
	if len(list) > shown {
		fmt.Fprintf(&text, "\n  and %d more", len(list)-shown)
	}
	return text.String()
}
