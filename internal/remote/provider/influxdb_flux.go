package provider

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net/url"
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
	if org := query.key("org"); org != "" {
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
		value := period.newest(shape.points(s.rows, period.to))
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
			return t.notAResult()
		case record[0] == "#datatype":
			t.types, t.columns, t.index = record, nil, map[string]int{}
		case len(record) != len(t.types):
			return t.notAResult()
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
		return t.failed(record[1])
	}
	if !slices.Contains(t.columns, "_value") {
		return errors.New("the result has no column _value: rename the one to judge to that")
	}
	value, err := parseNumber(t.cell(record, "_value"))
	if err != nil {
		return err
	}
	row := fluxRow{value: value}
	row.at, row.start, row.stop = t.time(record, "_time"), t.time(record, "_start"), t.time(record, "_stop")
	group := t.group(record)
	i, known := t.index[group]
	if !known || row.at.IsZero() { // Rows with no time cannot supersede one another, so each is a series.
		i = len(t.series)
		t.index[group], t.series = i, append(t.series, fluxSeries{group: group})
	}
	t.series[i].rows = append(t.series[i].rows, row)
	return nil
}
