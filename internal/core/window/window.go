// Package window says whether a run may start at a given time.
//
// Windows are read on the wall clock of their zone: one is open while that clock shows a time from
// its start until its start plus its duration. So a weekend ends on Monday at midnight, however long
// it was. An hour that the clock skips does not happen, and one that it repeats happens twice.
package window

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	field = "spec.releaseWindows"
	// effort bounds the look-ups of one search, since a window may begin anew every minute.
	effort = 20_000
	// horizon is how far ahead a search goes. It spans a leap day.
	horizon = 5 * 365 * 24 * time.Hour
)

// origin is where Parse looks from, so that its verdict does not depend on the day.
var origin = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// Calendar is the release windows of a Canary. The zero value never opens.
type Calendar struct {
	zone        *time.Location
	allow, deny []span
}

// span works on readings of the wall clock, which are held as times in UTC.
type span struct {
	starts cron.Schedule
	length time.Duration
}

// Parse returns the zero Calendar with an error, which names the field and the way out.
func Parse(spec v1beta1.ReleaseWindows) (Calendar, error) {
	zone, zoneErr := loadZone(cmp.Or(spec.TimeZone, "UTC"))
	allow, allowErr := parseSpans("allow", spec.Allow)
	deny, denyErr := parseSpans("deny", spec.Deny)
	if err := cmp.Or(zoneErr, allowErr, denyErr); err != nil {
		return Calendar{}, err
	}
	c := Calendar{zone: zone, allow: allow, deny: deny}
	if at, found := c.Opens(origin); !found && at.Sub(origin) >= horizon {
		return Calendar{},
			fmt.Errorf("%s.deny leaves no time at which a run may start: shorten it, or set spec.suspend", field)
	}
	return c, nil
}

// zones saves reading a file in every pass. It holds only names that exist.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	cached, _ := zones.Load(name)
	if zone, ok := cached.(*time.Location); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%s.timeZone %q is not in the tz database: use a name such as Europe/Berlin",
			field, name)
	}
	zones.Store(name, zone)
	return zone, nil
}

func parseSpans(list string, windows []v1beta1.ReleaseWindow) ([]span, error) {
	spans := make([]span, len(windows))
	for i, w := range windows {
		starts, err := parseStart(w.Start)
		if err != nil {
			return nil, fmt.Errorf("%s.%s[%d].start %q cannot be used (%w): write minute, hour, day of month, "+
				"month and day of week, such as 0 9 * * mon-thu",
				field, list, i, w.Start, err)
		}
		if spans[i] = (span{starts, w.Duration.Or(0)}); spans[i].length < time.Minute {
			return nil, fmt.Errorf("%s.%s[%d].duration is %q: make it at least 1m", field, list, i, w.Duration)
		}
	}
	return spans, nil
}

func parseStart(text string) (cron.Schedule, error) {
	if len(strings.Fields(text)) != 5 || strings.ContainsAny(text, "=@") { // the parser also takes a zone, and periods
		return nil, errors.New("it is not five fields")
	}
	starts, err := cron.ParseStandard(text)
	if err == nil && starts.Next(origin).IsZero() {
		return nil, errors.New("there is no such date")
	}
	return starts, err
}

// At reports whether a run may start at t, and a later time before which that does not change.
func (c Calendar) At(t time.Time) (open bool, until time.Time) {
	if c.zone == nil {
		return false, t.Add(horizon)
	}
	local := t.In(c.zone)
	_, offset := local.Zone()
	wall := t.UTC().Add(time.Duration(offset) * time.Second)
	open, edge := c.read(wall)
	until = t.Add(edge.Sub(wall))
	switch _, shift := local.ZoneBounds(); {
	case shift.IsZero():
	case shift.After(t):
		until = earlier(until, shift)
	default: // on the last day of a leap year, Go can give a bound that has passed
		until = earlier(until, t.Add(time.Hour))
	}
	return open, until
}

// read is At for a reading of the wall clock.
func (c Calendar) read(wall time.Time) (open bool, until time.Time) {
	deniedUntil, nextDenial := cover(c.deny, wall)
	if deniedUntil.After(wall) {
		return false, deniedUntil
	}
	if len(c.allow) == 0 {
		return true, nextDenial
	}
	allowedUntil, nextStart := cover(c.allow, wall)
	if allowedUntil.After(wall) {
		return true, earlier(allowedUntil, nextDenial)
	}
	return false, nextStart
}

// cover returns the furthest end of the spans that are open, or wall, and the next start of any other.
func cover(spans []span, wall time.Time) (end, next time.Time) {
	end, next = wall, wall.Add(horizon)
	for _, s := range spans {
		switch start := s.starts.Next(wall.Add(-s.length)); {
		case start.IsZero():
		case start.After(wall):
			next = earlier(next, start)
		case start.Add(s.length).After(end):
			end = start.Add(s.length)
		}
	}
	return end, next
}

// Opens returns the first time from t on at which a run may start. If it finds none, it returns how far it looked.
func (c Calendar) Opens(t time.Time) (at time.Time, found bool) {
	at = t
	for spent := 0; spent < effort && at.Sub(t) < horizon; spent += len(c.allow) + len(c.deny) + 1 {
		open, until := c.At(at)
		if open {
			return at, true
		}
		at = until
	}
	return at, false
}

// OpenTogether returns the first time from t on at which all of the calendars are open, if that is within a year.
func OpenTogether(calendars []Calendar, t time.Time) (at time.Time, found bool) {
	const searches, year = 2000, 366 * 24 * time.Hour
	at = t
	for i, open := 0, 0; open < len(calendars); i++ {
		next, opens := calendars[i%len(calendars)].Opens(at)
		if !opens || i >= searches || next.Sub(t) > year {
			return at, false
		}
		if open++; next.After(at) {
			at, open = next, 1
		}
	}
	return at, true
}

// Format words a time as the Calendar's clock shows it.
func (c Calendar) Format(t time.Time) string {
	return t.In(c.zone).Format("Mon 2 Jan 2006 15:04 MST")
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
