package provider

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"
)

const nerdGraphQuery = `query($account: Int!, $nrql: Nrql!) { actor { account(id: $account) { ` +
	`nrql(query: $nrql) { results metadata { facets timeWindow { begin } } } } } }`

type nerdGraphRequest struct {
	Query     string `json:"query"`
	Variables struct {
		Account int64  `json:"account"`
		NRQL    string `json:"nrql"`
	} `json:"variables"`
}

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

func askNerdGraph(ctx context.Context, e *exchange, account int64, nrql string) (nrqlResult, error) {
	body := nerdGraphRequest{Query: nerdGraphQuery}
	body.Variables.Account, body.Variables.NRQL = account, nrql
	answer, err := call[nerdGraphReply](ctx, e, postJSON("graphql", nil, body))
	result := answer.Data.Actor.Account.NRQL
	switch {
	case err != nil:
		return nrqlResult{}, err
	case len(answer.Errors) > 0:
		return nrqlResult{}, e.failed(answer.Errors[0].Message)
	case result == nil:
		return nrqlResult{}, e.notAResult()
	}
	notValues := sets.New("facet", "beginTimeSeconds", "endTimeSeconds", "inspectedCount").Insert(result.Metadata.Facets...)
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
