package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"
)

const nerdGraphQuery = `query($account: Int!, $nrql: Nrql!) { actor { account(id: $account) { ` +
	`nrql(query: $nrql) { results metadata { facets timeWindow { begin } } } } } }`

type nerdGraphReply struct {
	Errors []struct{ Message string }
	Data   struct {
		Actor struct {
			Account struct {
				NRQL *struct {
					Results  []nrqlFields
					Metadata struct {
						Facets     []string
						TimeWindow struct{ Begin int64 }
					}
				}
			}
		}
	}
}

func queryNerdGraph(ctx context.Context, e *exchange, account int64, nrql string) (nrqlResult, error) {
	body := map[string]any{"query": nerdGraphQuery, "variables": map[string]any{"account": account, "nrql": nrql}}
	answer, err := call[nerdGraphReply](ctx, e, postJSON("graphql", nil, body))
	result := answer.Data.Actor.Account.NRQL
	switch {
	case err != nil:
		return nrqlResult{}, err
	case len(answer.Errors) > 0:
		return nrqlResult{}, e.errInReply(answer.Errors[0].Message)
	case result == nil:
		return nrqlResult{}, e.errNotAResult()
	}
	notValues := sets.New("facet", "beginTimeSeconds", "endTimeSeconds", "inspectedCount")
	notValues.Insert(result.Metadata.Facets...)
	var rows []nrqlRow
	for _, fields := range result.Results {
		row := nrqlRow{facet: string(fields["facet"]), fields: fields}
		row.begin, _ = strconv.ParseFloat(string(fields["beginTimeSeconds"]), 64) // Zero if absent.
		row.end, _ = strconv.ParseFloat(string(fields["endTimeSeconds"]), 64)
		maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return notValues.Has(name) })
		rows = append(rows, row)
	}
	return nrqlResult{rows: rows, begin: result.Metadata.TimeWindow.Begin}, nil
}

// insightsResult has one of results, timeSeries and facets. The last two nest further results.
type insightsResult struct {
	Error      string           `json:"error"`
	Name       json.RawMessage  `json:"name"`
	Begin      float64          `json:"beginTimeSeconds"`
	End        float64          `json:"endTimeSeconds"`
	Results    []nrqlFields     `json:"results"`
	TimeSeries []insightsResult `json:"timeSeries"`
	Facets     []insightsResult `json:"facets"`
}

type insightsReply struct {
	insightsResult
	Metadata struct {
		Begin int64 `json:"beginTimeMillis"`
	} `json:"metadata"`
}

func queryInsights(ctx context.Context, e *exchange, account int64, nrql string) (nrqlResult, error) {
	e.header.Set("Accept", "application/json")
	r := get("v1/accounts/"+formatInt(account)+"/query", url.Values{"nrql": {nrql}})
	answer, err := call[insightsReply](ctx, e, r)
	isResult := answer.Results != nil || answer.TimeSeries != nil || answer.Facets != nil
	if err = cmp.Or(err, e.checkReply(answer.Error, isResult)); err != nil {
		return nrqlResult{}, err
	}
	rows, err := answer.appendRows(nil, nrqlRow{})
	return nrqlResult{rows: rows, begin: answer.Metadata.Begin}, err
}

// maxFacet is more than an attribute can hold.
const maxFacet = 8 << 10

// appendRows gives each row the facet and the times of what surrounds it.
func (r insightsResult) appendRows(rows []nrqlRow, row nrqlRow) (_ []nrqlRow, err error) {
	if len(r.Results) > 1 {
		return nil, errSeveralValues
	}
	if len(r.Results) == 1 {
		row.fields = r.Results[0]
		return append(rows, row), nil
	}
	for i, inner := range slices.Concat(r.Facets, r.TimeSeries) {
		if i < len(r.Facets) {
			row.facet = string(inner.Name[:min(len(inner.Name), maxFacet)])
		} else {
			row.begin, row.end = inner.Begin, inner.End
		}
		if rows, err = inner.appendRows(rows, row); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
