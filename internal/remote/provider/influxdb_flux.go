package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

type fluxRequest struct {
	Query   string `json:"query"`
	Type    string `json:"type"`
	Dialect struct {
		Annotations []string `json:"annotations"`
	} `json:"dialect"`
}

func queryFlux(ctx context.Context, e *exchange, query Query, period period) ([]Series, error) {
	body := fluxRequest{Query: query.Text, Type: "flux"}
	body.Dialect.Annotations = []string{"datatype"}
	params := url.Values{}
	if org := query.secretValue("org"); org != "" {
		params.Set("org", org)
	}
	text, err := e.send(ctx, postJSON("api/v2/query", params, body))
	if err != nil {
		return nil, err
	}
	tables := fluxTables{exchange: e}
	if err := tables.parse(text); err != nil {
		return nil, err
	}
	shape, series := fluxShapeOf(query.Text), make([]Series, len(tables.series))
	for i, s := range tables.series {
		value := period.latestValue(shape.fluxPoints(s.rows, period.to))
		series[i] = Series{Labels: map[string]string{"group": s.group}, Value: value}
	}
	return series, nil
}

// fluxTables reads annotated CSV: blocks of annotations, a header and rows.
type fluxTables struct {
	*exchange
	series []fluxSeries

	// The rest is about the current block.
	types, columns []string
	// index finds a series by its group.
	index map[string]int
}

type fluxSeries struct {
	// group is the table's number and the row's strings.
	group string
	rows  []fluxRow
}

func (t *fluxTables) parse(text []byte) error {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.FieldsPerRecord = -1
	for {
		record, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return t.errNotAResult()
		case record[0] == "#datatype":
			t.types, t.columns, t.index = record, nil, map[string]int{}
		case len(record) != len(t.types):
			return t.errNotAResult()
		case record[0] != "": // Another annotation.
		case t.columns == nil:
			t.columns = record
		default:
			if err := t.add(record); err != nil {
				return err
			}
		}
	}
}

// cell is empty if there is no such column.
func (t *fluxTables) cell(record []string, column string) string {
	if i := slices.Index(t.columns, column); i >= 0 {
		return record[i]
	}
	return ""
}

// time is zero if there is no such column.
func (t *fluxTables) time(record []string, column string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, t.cell(record, column))
	return at
}

func (t *fluxTables) group(record []string) string {
	var cells []string
	for i, name := range t.columns {
		if name == "table" || t.types[i] == "string" && name != "_value" {
			cells = append(cells, record[i])
		}
	}
	return strings.Join(cells, "\n")
}

func (t *fluxTables) add(record []string) error {
	if slices.Index(t.columns, "error") == 1 { // An error after the status was sent is a table of its own.
		return t.errInReply(record[1])
	}
	if !slices.Contains(t.columns, "_value") {
		return errors.New("the result has no column _value: rename the one to judge to that")
	}
	value, err := parseNumber(t.cell(record, "_value"))
	if err != nil {
		return err
	}
	row := fluxRow{t.time(record, "_time"), t.time(record, "_start"), t.time(record, "_stop"), value}
	group := t.group(record)
	i, known := t.index[group]
	if !known || row.at.IsZero() { // Rows with no time cannot supersede one another, so each is a series.
		i = len(t.series)
		t.index[group], t.series = i, append(t.series, fluxSeries{group: group})
	}
	t.series[i].rows = append(t.series[i].rows, row)
	return nil
}

var (
	fluxRange       = regexp.MustCompile(`\brange\s*\([^|]*?\bstart\s*:\s*-\s*(\w+)`)
	fluxWindowed    = regexp.MustCompile(`\b(aggregateWindow|window|timedMovingAverage)\s*\(`)
	fluxWindow      = regexp.MustCompile(`\b(?:every|period)\s*:\s*(\w+)`)
	fluxStampsStart = regexp.MustCompile(`\b(timeSrc|column)\s*:\s*"_start"`)
)

var fluxRanges = rangeSyntax{
	quoted:      regexp.MustCompile(`"(\\.|[^"\\])*"|[=!]~\s*/(\\.|[^/\\])*/|//.*`),
	anyStart:    regexp.MustCompile(`\brange\s*\(`),
	anyEnd:      regexp.MustCompile(`\bstop\s*:`),
	start:       regexp.MustCompile(`\brange\s*\([^|]*?\bstart\s*:\s*(-\s*(\w+))\s*[,)]`),
	end:         regexp.MustCompile(`\bstop\s*:\s*(now\(\)|-\s*(\w+))\s*[,)]`),
	parseLength: parseDuration,
	unshortenable: regexp.MustCompile(
		`\b(timeShift|alignTime)\s*\(|\boption\s+now\b|\._time\s*[<>]|[<>]=?\s*\w+\._time`),
	format: func(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) },
}

func fluxShapeOf(text string) influxShape {
	shape := influxShape{
		step: longestDuration(fluxWindow, text), bucketed: fluxWindowed.MatchString(text),
		stampsStart: fluxStampsStart.MatchString(text),
	}
	if ranges := durationsIn(fluxRange, text); len(ranges) > 0 {
		shape.back = slices.Min(ranges) // A longer one is a baseline to compare with.
	}
	return shape
}

// fluxRow has the columns _time, _start and _stop. Each is zero if the row lacks it.
type fluxRow struct {
	at, start, stop time.Time
	value           float64
}

// fluxPoints dates the rows of one series by the time whose data they hold. No window starts before the range.
func (s influxShape) fluxPoints(rows []fluxRow, now time.Time) (points []point) {
	stamps := make([]point, len(rows))
	for i, row := range rows {
		stamps[i].start = row.at
	}
	window := s.step
	if window == 0 { // The last gap may be that of a window cut short.
		window = cmp.Or(spacing(stamps[:len(stamps)-1]), spacing(stamps))
	}
	for _, row := range rows {
		p := instant(row.at, row.value)
		switch atStop := row.at.Equal(row.stop); {
		case row.at.IsZero() || atStop && (!s.bucketed || window == 0): // An aggregate of its whole table.
			p.start, p.end = cmp.Or(row.start, now.Add(-s.back)), now
		case !s.bucketed:
		case s.stampsStart:
			p.end = row.at.Add(window)
		case atStop && row.at.UnixNano()%int64(window) != 0: // The range cut this window short.
			if len(rows) > 1 {
				continue
			}
			// After last(), it is all that the query will ever give.
			p.start, p.end = later(row.start, row.at.Add(-time.Duration(row.at.UnixNano()%int64(window)))), now
		default:
			p.start = later(row.start, row.at.Add(-window))
		}
		points = append(points, p)
	}
	return points
}
