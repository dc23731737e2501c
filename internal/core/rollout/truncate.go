package rollout

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The status repeats names from the spec many times over. It is stored before any effect, so if
// the API server refused it as too large there could be no rollback.
const (
	textLimit    = 1024
	nameLimit    = 128
	problemLimit = 20
	// factLimit is as many fields as an alert shows.
	factLimit = 20
	// statusLimit is in bytes of JSON. It leaves room for the largest spec that is served.
	statusLimit = 384 << 10
)

// TruncateProblems returns a copy of the most severe problems, with their messages cut to length.
func TruncateProblems(problems []v1beta1.Problem) []v1beta1.Problem {
	problems = slices.Clone(problems)
	if len(problems) > problemLimit {
		slices.SortStableFunc(problems, func(a, b v1beta1.Problem) int {
			return cmp.Compare(slices.Index(effectsBySeverity, a.Effect), slices.Index(effectsBySeverity, b.Effect))
		})
		problems = problems[:problemLimit]
	}
	for i := range problems {
		Truncate(&problems[i].Message, textLimit)
	}
	return problems
}

// truncateStatus cuts every other text in a decision to length.
func truncateStatus(s *v1beta1.CanaryStatus, events []Event) {
	Truncate(&s.Message, textLimit)
	s.Checks = slices.Clone(s.Checks) // they may be a task's result
	for i := range s.Checks {
		Truncate(&s.Checks[i].Name, nameLimit)
		Truncate(&s.Checks[i].Message, textLimit)
	}
	for i := range s.Comparisons {
		Truncate(&s.Comparisons[i].Name, nameLimit)
		Truncate(&s.Comparisons[i].Error, textLimit)
		Truncate(&s.Comparisons[i].Message, textLimit)
		Truncate(&s.Comparisons[i].Unmatched, textLimit)
	}
	for i := range s.History {
		Truncate(&s.History[i].Reason, textLimit)
	}
	for i := range s.Outbox {
		entry := &s.Outbox[i]
		Truncate(&entry.Message, textLimit)
		entry.Facts = entry.Facts[:min(len(entry.Facts), factLimit)]
		for j := range entry.Facts {
			Truncate(&entry.Facts[j].Name, nameLimit)
			Truncate(&entry.Facts[j].Value, textLimit)
		}
	}
	for i := range events {
		Truncate(&events[i].Message, textLimit)
	}
	for _, drop := range []func(*v1beta1.CanaryStatus){dropDetails, dropTexts, dropImages} {
		if data, _ := json.Marshal(s); len(data) <= statusLimit { // it is plain data
			return
		}
		drop(s)
	}
}

// Each text may be within its limit and their sum not. No decision rests on what is dropped then.

func dropDetails(s *v1beta1.CanaryStatus) {
	for i := range s.Checks {
		s.Checks[i].Trail = nil
	}
	for i, entry := range s.Outbox {
		s.Outbox[i].Facts = entry.Facts[:min(len(entry.Facts), 1)]
	}
}

func dropTexts(s *v1beta1.CanaryStatus) {
	for i := range s.Checks {
		Truncate(&s.Checks[i].Message, nameLimit)
	}
	for i := range s.Comparisons {
		Truncate(&s.Comparisons[i].Error, nameLimit)
	}
	for i := range s.Outbox {
		Truncate(&s.Outbox[i].Message, nameLimit)
	}
}

func dropImages(s *v1beta1.CanaryStatus) {
	for i := range s.Outbox {
		s.Outbox[i].Images = nil
	}
	for i := range s.History {
		s.History[i].Images = nil
	}
}

// Truncate takes bytes out of the middle, since a message ends with its value or its way out.
func Truncate(text *string, limit int) {
	const gap = "..."
	if keep := (limit - len(gap)) / 2; len(*text) > limit {
		*text = strings.ToValidUTF8((*text)[:keep]+gap+(*text)[len(*text)-keep:], "")
	}
}

// TruncateCommand cuts a command's texts to length, since the status repeats them.
func TruncateCommand(c v1beta1.Command) *v1beta1.Command {
	c.By = cmp.Or(c.By, "unknown")
	names := []*string{&c.By, &c.Revision, &c.To, (*string)(&c.Verb), (*string)(&c.Hold), (*string)(&c.Step.Name)}
	for _, name := range names {
		Truncate(name, nameLimit)
	}
	Truncate(&c.Reason, 2*nameLimit)
	return &c
}
