package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// newRelic sends NRQL to NerdGraph, as package nrdb does in newrelic/newrelic-client-go. With only a
// query key it uses the Insights query API, which New Relic's docs no longer recommend.
type newRelic struct {
	nerdGraph, insights server
	hasMin              bool
}

func newNewRelic(config Config) (Provider, error) {
	nerdGraph, err := newServer(config, "https://api.newrelic.com")
	insights, _ := newServer(config, "https://insights-api.newrelic.com") // Its error would be the same.
	err = cmp.Or(err, config.requireSecret("newrelic_account_id and newrelic_api_key"))
	return newRelic{nerdGraph, insights, config.HasMin}, err
}

func (n newRelic) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	account, err := strconv.ParseInt(query.key("newrelic_account_id"), 10, 64)
	if err != nil {
		return nil, cmp.Or(query.require("newrelic_account_id"), errors.New("the Secret's newrelic_account_id is not a number: give the account's id"))
	}
	to, header, key, ask := n.nerdGraph, "Api-Key", query.key("newrelic_api_key"), askNerdGraph
	if key == "" {
		to, header, key, ask = n.insights, "X-Query-Key", query.key("newrelic_query_key"), askInsights
	}
	if key == "" {
		return nil, errors.New("the Secret has no newrelic_api_key or newrelic_query_key: add one of them")
	}
	e, err := to.open(clients, query.certificates())
	if err != nil {
		return nil, err
	}
	e.credential(header, "", key)
	period := query.settled(n.timing(query.Text))
	nrql, begun := withWindow(query, period)
	if own, ok := nrqlRanges.find(query.Text, n.hasMin); ok {
		nrql, begun = own.shorten(query, nrqlGrain(period), hostedSettling)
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
	timed := pointSets{}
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
			timed[row.facet] = append(timed[row.facet], point{start: unixSeconds(row.begin), end: unixSeconds(row.end), value: value})
		}
	}
	return append(series, timed.series("facet", period)...), nil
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
