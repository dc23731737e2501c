package provider

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

var (
	fluxRange       = regexp.MustCompile(`\brange\s*\([^|]*?\bstart\s*:\s*-\s*(\w+)`)
	fluxWindowed    = regexp.MustCompile(`\b(aggregateWindow|window|timedMovingAverage)\s*\(`)
	fluxWindow      = regexp.MustCompile(`\b(?:every|period)\s*:\s*(\w+)`)
	fluxStampsStart = regexp.MustCompile(`\b(timeSrc|column)\s*:\s*"_start"`)
)

var fluxRanges = rangeSyntax{
	quoted:   regexp.MustCompile(`"(\\.|[^"\\])*"|[=!]~\s*/(\\.|[^/\\])*/|//.*`),
	anyStart: regexp.MustCompile(`\brange\s*\(`),
	anyEnd:   regexp.MustCompile(`\bstop\s*:`),
	start:    regexp.MustCompile(`\brange\s*\([^|]*?\bstart\s*:\s*(-\s*(\w+))\s*[,)]`),
	end:      regexp.MustCompile(`\bstop\s*:\s*(now\(\)|-\s*(\w+))\s*[,)]`),
	length:   lengthOf,
	fixed:    regexp.MustCompile(`\b(timeShift|alignTime)\s*\(|\boption\s+now\b|\._time\s*[<>]|[<>]=?\s*\w+\._time`),
	spell:    func(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) },
}

// fluxShape is what the text of a query says about the time that its rows cover.
type fluxShape struct {
	// back is how long ago the range starts, and window how long a window is. Each is zero if it is not stated.
	back, window time.Duration
	windowed     bool
	// stampsStart is true if a window is dated by its start, and not by its end.
	stampsStart bool
}

func fluxShapeOf(text string) fluxShape {
	shape := fluxShape{
		window: longest(fluxWindow, text), windowed: fluxWindowed.MatchString(text),
		stampsStart: fluxStampsStart.MatchString(text),
	}
	if ranges := lengths(fluxRange, text); len(ranges) > 0 {
		shape.back = slices.Min(ranges) // A longer one is a baseline to compare with.
	}
	return shape
}

// fluxRow has the columns _time, _start and _stop. Each is zero if the row lacks it.
type fluxRow struct {
	at, start, stop time.Time
	value           float64
}

// within moves the start of a window up to that of the range, if that is later.
func (r fluxRow) within(start time.Time) time.Time {
	if start.Before(r.start) {
		return r.start
	}
	return start
}

// points dates the rows of one series by the time whose data they hold.
func (s fluxShape) points(rows []fluxRow, now time.Time) (points []point) {
	stamps := make([]point, len(rows))
	for i, row := range rows {
		stamps[i].start = row.at
	}
	window := s.window
	if window == 0 { // The last gap may be that of a window cut short.
		window = cmp.Or(spacing(stamps[:len(stamps)-1]), spacing(stamps))
	}
	for _, row := range rows {
		p := instant(row.at, row.value)
		switch atStop := row.at.Equal(row.stop); {
		case row.at.IsZero() || atStop && (!s.windowed || window == 0): // An aggregate of its whole table.
			p.start, p.end = cmp.Or(row.start, now.Add(-s.back)), now
		case !s.windowed:
		case s.stampsStart:
			p.end = row.at.Add(window)
		case atStop && row.at.UnixNano()%int64(window) != 0: // The range cut this window short.
			if len(rows) > 1 {
				continue
			}
			// After last(), it is all that the query will ever give.
			p.start, p.end = row.within(row.at.Add(-time.Duration(row.at.UnixNano()%int64(window)))), now
		default:
			p.start = row.within(row.at.Add(-window))
		}
		points = append(points, p)
	}
	return points
}
