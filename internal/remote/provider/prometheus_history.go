package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// History is a Provider that keeps raw samples.
type History interface {
	Provider
	// Samples returns the raw samples, over the Query.Window up to Query.Now, of the series that the selector in Query.Text matches.
	Samples(context.Context, *httpclient.Clients, Query) (model.Matrix, error)
	// Histogram returns the native histogram that a query sums up, or nil if it gives none.
	Histogram(context.Context, *httpclient.Clients, Query) (*model.SampleHistogram, error)
}

func (p prometheus) Samples(ctx context.Context, clients *httpclient.Clients, query Query) (model.Matrix, error) {
	query.Text = fmt.Sprintf("%s[%dms]", query.Text, query.Window.Milliseconds())
	data, err := p.evaluate(ctx, clients, query)
	if err != nil {
		return nil, err
	}
	var matrix model.Matrix
	if data.ResultType != "matrix" || json.Unmarshal(data.Result, &matrix) != nil {
		return nil, errors.New("the result is not a range of samples: check that the address is that of a Prometheus API")
	}
	// VictoriaMetrics returns the mark that a failed scrape leaves, as NaN. What follows it would seem to be a reset.
	for _, series := range matrix {
		series.Values = slices.DeleteFunc(series.Values, func(s model.SamplePair) bool {
			return math.IsNaN(float64(s.Value))
		})
	}
	return slices.DeleteFunc(matrix, func(s *model.SampleStream) bool {
		return len(s.Values)+len(s.Histograms) == 0
	}), nil
}

func (p prometheus) Histogram(
	ctx context.Context, clients *httpclient.Clients, query Query,
) (*model.SampleHistogram, error) {
	data, err := p.evaluate(ctx, clients, query)
	if err != nil {
		return nil, err
	}
	var vector model.Vector
	if data.ResultType != "vector" || json.Unmarshal(data.Result, &vector) != nil {
		return nil, errors.New("the result is not a vector: check that the address is that of a Prometheus API")
	}
	if len(vector) == 0 {
		return nil, nil
	}
	return vector[0].Histogram, nil
}
