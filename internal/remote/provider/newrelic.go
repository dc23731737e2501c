package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// newRelic sends NRQL to NerdGraph, as package nrdb does in newrelic/newrelic-client-go. With only a
// query key it uses the Insights query API, which New Relic's docs no longer recommend.
type newRelic struct{ nerdGraph, insights server }

var nrqlSyntax = syntax{word: operand, enclosures: []enclosure{
	quoted(`"`, bareText), quoted(`'`, bareText), quoted("`", bareText), lineComment("(//|--)"), blockComment,
}}

func newNewRelic(config Config) (Provider, error) {
	nerdGraph, err := newServer(config, "https://api.newrelic.com")
	insights, _ := newServer(config, "https://insights-api.newrelic.com") // Its error would be the same.
	return newRelic{nerdGraph, insights}, cmp.Or(err, config.requireSecret("newrelic_account_id and newrelic_api_key"))
}

func (n newRelic) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	account, err := strconv.ParseInt(query.secretValue("newrelic_account_id"), 10, 64)
	if err != nil {
		return nil, cmp.Or(query.requireKeys("newrelic_account_id"),
			errors.New("the Secret's newrelic_account_id is not a number: give the account's id"))
	}
	to, header, key, ask := n.nerdGraph, "Api-Key", query.secretValue("newrelic_api_key"), queryNerdGraph
	if key == "" {
		to, header, key, ask = n.insights, "X-Query-Key", query.secretValue("newrelic_query_key"), queryInsights
	}
	if key == "" {
		return nil, errors.New("the Secret has no newrelic_api_key or newrelic_query_key: add one of them")
	}
	e, err := to.open(clients, query.certificates())
	if err != nil {
		return nil, err
	}
	e.setCredential(header, "", key)
	period := query.settledPeriod(n.timing(query.Text))
	nrql, begun := withNRQLWindow(query, period)
	if own, ok := nrqlRanges.find(query.Text, n.nerdGraph.HasMin); ok {
		nrql, begun = own.shorten(query, nrqlResolution(period), hostedSettling)
	}
	if !begun {
		return noData(), nil
	}
	result, err := ask(ctx, e, account, nrql)
	if err != nil {
		return nil, err
	}
	return result.series(period)
}

// nrqlFields are the results of a query's functions, by name.
type nrqlFields map[string]json.RawMessage

// nrqlRow is one result. Its times are set only by TIMESERIES.
type nrqlRow struct {
	facet      string
	begin, end float64
	fields     nrqlFields
}

type nrqlResult struct {
	rows []nrqlRow
	// begin is the start of the query's window in milliseconds, or zero if the reply does not say.
	begin int64
}

func (r nrqlResult) series(period period) (series []Series, err error) {
	early := r.begin != 0 && time.UnixMilli(r.begin).Before(period.since)
	points := pointsBySeries{}
	for _, row := range r.rows {
		value, err := row.fields.value()
		switch {
		case err != nil:
			return nil, err
		case row.end == 0:
			if early {
				value = math.NaN()
			}
			series = append(series, Series{Labels: map[string]string{"facet": row.facet}, Value: value})
		default:
			points[row.facet] = append(points[row.facet],
				point{start: unixSeconds(row.begin), end: unixSeconds(row.end), value: value})
		}
	}
	return append(series, points.series("facet", period)...), nil
}

var errSeveralValues = errors.New("the result has several values in a row: select one")

// value finds the one number, which percentile and apdex put in an object.
func (f nrqlFields) value() (float64, error) {
	text := f["result"]
	switch {
	case text != nil:
	case f["score"] != nil && f["s"] != nil: // apdex, beside its counts.
		text = f["score"]
	case len(f) > 1:
		return 0, errSeveralValues
	case len(f) == 0:
		return math.NaN(), nil
	default:
		text = slices.Collect(maps.Values(f))[0]
	}
	if inner := (nrqlFields{}); json.Unmarshal(text, &inner) == nil {
		// Objects nest no deeper than this, and each further level would be parsed once more.
		for _, value := range inner {
			if strings.HasPrefix(string(value), "{") {
				return 0, errNotANumber
			}
		}
		return inner.value()
	}
	var value number
	err := value.UnmarshalJSON(text)
	return float64(value), err
}

var (
	nrqlQuoted = regexp.MustCompile("'(\\\\.|[^'\\\\])*'|`[^`]*`|(--|//).*|(?s:/\\*.*?\\*/)")
	nrqlSince  = regexp.MustCompile(`(?i)(?:^|\s)since\s+(?:(\d+)\s*(second|minute|hour|day|week))?`)
	nrqlUntil  = regexp.MustCompile(`(?i)(^|\s)until\s`)

	nrqlUnits = map[string]time.Duration{
		"second": time.Second, "minute": time.Minute, "hour": time.Hour,
		"day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

var nrqlRanges = rangeSyntax{
	quoted:      nrqlQuoted,
	anyStart:    regexp.MustCompile(`(?i)(^|\s)since\s`),
	anyEnd:      nrqlUntil,
	start:       regexp.MustCompile(`(?i)\ssince\s+((\d+\s*[a-z]+)\s+ago)\b`),
	end:         regexp.MustCompile(`(?i)\suntil\s+(now|(\d+\s*[a-z]+)\s+ago)\b`),
	parseLength: nrqlLength,
	// The buckets of a TIMESERIES are dated, and another range could change their length.
	unshortenable: regexp.MustCompile(`(?i)\s(compare\s+with|timeseries)\b`),
	format:        func(at time.Time) string { return formatInt(at.UnixMilli()) },
}

// nrqlLength reads a length such as "2 hours". It is zero for a unit that it does not know.
func nrqlLength(text string) time.Duration {
	unit := strings.TrimLeft(text, "0123456789")
	count := strings.TrimSuffix(text, unit)
	return multiply(count, nrqlUnits[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")])
}

// nrqlResolution is what New Relic may round a start down to. It reads a long range of metrics from coarser rollups.
func nrqlResolution(period period) time.Duration {
	if period.to.Sub(period.since) > time.Hour {
		return 5 * time.Minute
	}
	return time.Minute
}

// timing allows settling time only if Haldane sets the range. A count is 0 for events that are still on their way.
func (n newRelic) timing(text string) timing {
	if own, ok := nrqlRanges.find(text, n.nerdGraph.HasMin); ok {
		return timing{firstValue: 2*time.Minute + max(own.lag, hostedSettling)}
	}
	clauses := nrqlQuoted.ReplaceAllString(text, " ")
	if match := nrqlSince.FindStringSubmatch(clauses); match != nil {
		return timing{firstValue: multiply(match[1], nrqlUnits[strings.ToLower(match[2])])}
	}
	if nrqlUntil.MatchString(clauses) {
		return timing{}
	}
	return timing{settling: hostedSettling}
}

// withNRQLWindow gives the query the metric's window, or as much of it as the revision has had traffic, unless
// it has its own. It returns false if there is none yet.
func withNRQLWindow(query Query, period period) (string, bool) {
	text := strings.TrimSpace(query.Text)
	clauses := nrqlQuoted.ReplaceAllString(text, " ")
	if nrqlSince.MatchString(clauses) {
		return text, true
	}
	period.from = later(period.to.Add(-max(query.Window, time.Second)), period.from)
	period, begun := period.wholeMinutes()
	// On a line of its own, so that a comment cannot swallow it.
	text += fmt.Sprintf("\nSINCE %d", period.from.UnixMilli())
	if !nrqlUntil.MatchString(clauses) {
		text += fmt.Sprintf(" UNTIL %d", period.to.UnixMilli())
	}
	return text, begun
}
