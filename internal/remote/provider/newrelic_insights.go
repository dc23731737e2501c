package provider

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
)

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

func askInsights(ctx context.Context, e *exchange, account int64, nrql string) (nrqlResult, error) {
	e.header.Set("Accept", "application/json")
	answer, err := call[insightsReply](ctx, e, get("v1/accounts/"+decimal(account)+"/query", url.Values{"nrql": {nrql}}))
	switch {
	case err != nil:
		return nrqlResult{}, err
	case answer.Error != "":
		return nrqlResult{}, e.failed(answer.Error)
	case answer.Results == nil && answer.TimeSeries == nil && answer.Facets == nil:
		return nrqlResult{}, e.notAResult()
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
