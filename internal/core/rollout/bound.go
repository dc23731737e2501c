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

// boundProblems returns a copy of the gravest problems, with their messages cut to length.
func boundProblems(problems []v1beta1.Problem) []v1beta1.Problem {
	problems = slices.Clone(problems)
	if len(problems) > problemLimit {
		slices.SortStableFunc(problems, func(a, b v1beta1.Problem) int {
			return cmp.Compare(slices.Index(effectsByGravity, a.Effect), slices.Index(effectsByGravity, b.Effect))
		})
		problems = problems[:problemLimit]
	}
	for i := range problems {
		clip(&problems[i].Message, textLimit)
	}
	return problems
}

// bound cuts every other text in the decision to length.
func (d *decision) bound() {
	s := &d.Status
	clip(&s.Message, textLimit)
	s.Checks = slices.Clone(s.Checks) // they may be a task's result
	for i := range s.Checks {
		clip(&s.Checks[i].Name, nameLimit)
		clip(&s.Checks[i].Message, textLimit)
	}
	for i := range s.Comparisons {
		clip(&s.Comparisons[i].Name, nameLimit)
		clip(&s.Comparisons[i].Error, textLimit)
		clip(&s.Comparisons[i].Message, textLimit)
		clip(&s.Comparisons[i].Unmatched, textLimit)
	}
	for i := range s.History {
		clip(&s.History[i].Reason, textLimit)
	}
	for i := range s.Outbox {
		owed := &s.Outbox[i]
		clip(&owed.Message, textLimit)
		owed.Facts = owed.Facts[:min(len(owed.Facts), factLimit)]
		for j := range owed.Facts {
			clip(&owed.Facts[j].Name, nameLimit)
			clip(&owed.Facts[j].Value, textLimit)
		}
	}
	for i := range d.Events {
		clip(&d.Events[i].Message, textLimit)
	}
	for _, shed := range []func(*v1beta1.CanaryStatus){shedDetails, shedTexts, shedImages} {
		if data, _ := json.Marshal(s); len(data) <= statusLimit { // it is plain data
			return
		}
		shed(s)
	}
}

// Each text may be within its limit and their sum not. No decision rests on what is shed then.

func shedDetails(s *v1beta1.CanaryStatus) {
	for i := range s.Checks {
		s.Checks[i].Trail = nil
	}
	for i, owed := range s.Outbox {
		s.Outbox[i].Facts = owed.Facts[:min(len(owed.Facts), 1)]
	}
}

func shedTexts(s *v1beta1.CanaryStatus) {
	for i := range s.Checks {
		clip(&s.Checks[i].Message, nameLimit)
	}
	for i := range s.Comparisons {
		clip(&s.Comparisons[i].Error, nameLimit)
	}
	for i := range s.Outbox {
		clip(&s.Outbox[i].Message, nameLimit)
	}
}

func shedImages(s *v1beta1.CanaryStatus) {
	for i := range s.Outbox {
		s.Outbox[i].Images = nil
	}
	for i := range s.History {
		s.History[i].Images = nil
	}
}

// clip takes bytes out of the middle, since a message ends with its value or its way out.
func clip(text *string, limit int) {
	const gap = "..."
	if keep := (limit - len(gap)) / 2; len(*text) > limit {
		*text = strings.ToValidUTF8((*text)[:keep]+gap+(*text)[len(*text)-keep:], "")
	}
}
