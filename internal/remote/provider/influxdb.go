package provider

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// influxDB sends Flux to POST /api/v2/query, as influxdata/influxdb-client-go does. InfluxDB 3 has
// no Flux, so a query that begins with SELECT goes as InfluxQL to GET /query, which every version serves.
type influxDB struct{ server }

var (
	influxQL      = regexp.MustCompile(`(?i)^(\s|--.*\n)*select\s`)
	influxBuckets = regexp.MustCompile(`(?i)\btime\s*\(`)
	// influxStep finds the length of the outermost query's buckets, after which only fill has parentheses.
	influxStep  = regexp.MustCompile(`(?i)\btime\s*\(\s*(\w+)[^()]*\)[^()]*(fill\s*\([^()]*\)[^()]*)?$`)
	influxRange = regexp.MustCompile(`(?i)\btime\s*>=?\s*now\(\)\s*-\s*(\w+)`)
	// influxFills finds what puts a number in a bucket that is empty, as count does.
	influxFills = regexp.MustCompile(`(?i)\bfill\s*\(\s*(-?\d|previous|value|usePrevious|column)|\bcount\s*[(),]`)
)

var influxSyntax = syntax{word: operand, enclosures: []enclosure{
	quoted(`"`, fluxText), quoted(`'`, fluxText), enclosed(`[=!]~\s*/`, "/", '\\', regexText),
	lineComment("(//|--)"), blockComment,
}}

var influxQLRanges = rangeSyntax{
	quoted:        regexp.MustCompile(`'(\\.|[^'\\])*'|[=!]~\s*/(\\.|[^/\\])*/|--.*|(?s:/\*.*?\*/)`),
	anyStart:      regexp.MustCompile(`(?i)\btime"?\s*[>=]`),
	anyEnd:        regexp.MustCompile(`(?i)\btime"?\s*<`),
	start:         regexp.MustCompile(`(?i)\btime"?\s*(>=?\s*now\(\)\s*-\s*(\w+))(\s*($|[);])|\s+[a-z])`),
	end:           regexp.MustCompile(`(?i)\btime"?\s*(<=?\s*now\(\)(?:\s*-\s*(\w+))?)(\s*($|[);])|\s+[a-z])`),
	parseLength:   parseDuration,
	unshortenable: regexp.MustCompile(`(?i)[<=]\s*"?time\b`), // a start that is written the other way round
	format:        func(at time.Time) string { return ">= '" + at.UTC().Format(time.RFC3339Nano) + "'" },
}

// influxShape is what a query in either language says about time.
type influxShape struct {
	// step is the length of a bucket, and back how long ago the range starts. Each is zero if it is not stated.
	step, back time.Duration
	bucketed   bool
	// stampsStart is true if Flux dates a bucket by its start, and not by its end.
	stampsStart bool
	relative    relativeRange
}

func (i influxDB) shape(text string) influxShape {
	shape := influxShape{
		bucketed: influxBuckets.MatchString(text), step: longestDuration(influxStep, text),
		back: longestDuration(influxRange, text),
	}
	syntax := influxQLRanges
	if !influxQL.MatchString(text) {
		shape, syntax = fluxShapeOf(text), fluxRanges
	}
	if !shape.bucketed || shape.step > 0 { // otherwise a new start could cut the first bucket short
		shape.relative, _ = syntax.find(text, i.HasMin)
	}
	return shape
}

func (i influxDB) timing(text string) timing {
	switch shape := i.shape(text); {
	case shape.bucketed:
		settling := settlingIfFilled(influxFills, text, storeSettling)
		return timing{settling: settling, firstValue: 2*shape.step + shape.relative.lag}
	case shape.relative.startingAt != nil:
		return timing{firstValue: shape.relative.lag + storeSettling}
	default:
		return timing{firstValue: shape.back}
	}
}

func (i influxDB) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	e, err := i.openAuthorized(clients, query)
	if err != nil {
		return nil, err
	}
	if token := query.secretValue("token"); token != "" {
		e.setCredential("Authorization", "Token ", token)
	}
	period := query.settledPeriod(i.timing(query.Text))
	if shape := i.shape(query.Text); shape.relative.startingAt != nil {
		var begun bool
		if query.Text, begun = shape.relative.shorten(query, max(shape.step, time.Second), storeSettling); !begun {
			return noData(), nil
		}
	}
	if influxQL.MatchString(query.Text) {
		return queryInfluxQL(ctx, e, query, period)
	}
	return queryFlux(ctx, e, query, period)
}

type influxReply struct {
	Error   string `json:"error"`
	Results []struct {
		Error   string         `json:"error"`
		Series  []influxSeries `json:"series"`
		Partial bool           `json:"partial"`
	} `json:"results"`
}

type influxSeries struct {
	Tags    map[string]string `json:"tags"`
	Columns []string          `json:"columns"`
	// Values are a time in milliseconds, and the one field.
	Values  [][2]*number `json:"values"`
	Partial bool         `json:"partial"`
}

func queryInfluxQL(ctx context.Context, e *exchange, query Query, period period) (series []Series, err error) {
	answer, err := call[influxReply](ctx, e, get("query", url.Values{"q": {query.Text}, "epoch": {"ms"}}))
	if err = cmp.Or(err, e.checkReply(answer.Error, answer.Results != nil)); err != nil {
		return nil, err
	}
	for _, result := range answer.Results {
		if result.Error != "" {
			return nil, e.errInReply(result.Error)
		}
		for _, s := range result.Series {
			switch {
			case result.Partial || s.Partial:
				return nil, errors.New("the server cut the result short: aggregate the query to fewer rows")
			case len(s.Columns) != 2:
				return nil, errors.New("the result has several fields: select one")
			}
			series = append(series, Series{Labels: s.Tags, Value: period.latestValue(s.points(query.Text))})
		}
	}
	return series, nil
}

// points returns the rows as points. An aggregate is dated by the start of its range, which for all time is 1970.
func (s influxSeries) points(query string) []point {
	points := make([]point, len(s.Values))
	for i, row := range s.Values {
		points[i] = instant(unixSeconds(row[0].float()/1000), row[1].float())
	}
	if influxBuckets.MatchString(query) {
		// With fill(none), the rows may be too few or too far apart to show how long a bucket is.
		return buckets(points, cmp.Or(longestDuration(influxStep, query), spacing(points)))
	}
	return points
}
