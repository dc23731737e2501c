package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const prometheusTimeout = 5 * time.Second

// prometheus makes instant queries through the Prometheus HTTP API, /api/v1/query.
type prometheus struct {
	server
	// managed is true if the address is a cloud's own service, to which the controller's credentials may go.
	managed bool
}

var promQLSyntax = syntax{word: operand, enclosures: []enclosure{
	quoted(`"`, escapedText(`"`)), quoted(`'`, escapedText(`'`)), enclosed("`", "`", 0, rawText), lineComment("#"),
}}

func newPrometheus(config Config) (Provider, error) {
	if config.Address == "" {
		return nil, errors.New("the provider has no address: give the URL of Prometheus")
	}
	s, err := newServer(config, "")
	if err != nil || config.Auth == "" {
		return prometheus{server: s}, err
	}
	return newCloudPrometheus(s)
}

func (p prometheus) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	data, err := p.evaluate(ctx, clients, query)
	if err != nil {
		return nil, err
	}
	return data.series()
}

func (p prometheus) evaluate(ctx context.Context, clients *httpclient.Clients, query Query) (*promData, error) {
	extra := p.noPartialParams()
	if query.NoLatencyOffset && extra != nil && !p.address.Query().Has("latency_offset") {
		extra.Set("latency_offset", "1ms") // VictoriaMetrics would answer for 30 seconds ago
	}
	data, err := p.tryQuery(ctx, clients, query, extra)
	if hasStatus(err, http.StatusBadRequest) && len(extra) > 0 {
		// The address may be a proxy in front of Google, which refuses the extra parameters.
		return p.tryQuery(ctx, clients, query, nil)
	}
	return data, err
}

// IsQueryRejected reports whether the server rejected the query itself, for example because it cannot parse it.
func IsQueryRejected(err error) bool {
	return hasStatus(err, http.StatusBadRequest, http.StatusUnprocessableEntity)
}

func (p prometheus) tryQuery(
	ctx context.Context, clients *httpclient.Clients, query Query, extra url.Values,
) (*promData, error) {
	e, err := p.connect(ctx, clients, query)
	if err != nil {
		return nil, err
	}
	status, body, err := e.do(ctx, promRequest(query, extra))
	if err != nil {
		return nil, err
	}
	var envelope promEnvelope
	malformed := json.Unmarshal(body, &envelope) != nil
	switch reason, partial := envelope.partial(); {
	case envelope.Error != "" || status != http.StatusOK:
		return nil, e.errStatus(status, cmp.Or(envelope.Error, string(body)))
	case malformed || envelope.Status != "success":
		return nil, e.errNotAResult()
	case partial:
		return nil, fmt.Errorf("the result from %s is partial: %s (check the stores behind it)",
			p.address.Host, e.secrets.Quote(reason))
	}
	return &envelope.Data, nil
}

func promRequest(query Query, extra url.Values) request {
	params := url.Values{}
	maps.Copy(params, extra)
	if !query.Now.IsZero() {
		params.Set("time", strconv.FormatFloat(float64(query.Now.UnixMilli())/1000, 'f', 3, 64))
	}
	if form := (url.Values{"query": {query.Text}}); len(form.Encode()) > maxGetQuery {
		return postForm("api/v1/query", params, form)
	}
	params.Set("query", query.Text)
	return get("api/v1/query", params)
}

type promEnvelope struct {
	Status string   `json:"status"`
	Error  string   `json:"error"`
	Data   promData `json:"data"`

	Warnings []string `json:"warnings"`
	// IsPartial is set by a VictoriaMetrics cluster.
	IsPartial bool `json:"isPartial"`
}

type promData struct {
	ResultType string          `json:"resultType"`
	Result     json.RawMessage `json:"result"`
}

type promSample struct {
	Metric map[string]string `json:"metric"`
	// Value is a timestamp, then a number written as a string.
	Value [2]json.RawMessage `json:"value"`
}

func (d promData) series() ([]Series, error) {
	var samples []promSample
	var err error
	switch d.ResultType {
	case "vector":
		err = json.Unmarshal(d.Result, &samples)
	case "scalar":
		samples = make([]promSample, 1)
		err = json.Unmarshal(d.Result, &samples[0].Value)
	case "matrix":
		return nil, errors.New("the result is a range of values: " +
			"reduce it with a function such as rate or avg_over_time")
	default:
		return nil, errors.New("the result is neither an instant vector nor a scalar: change the query to give numbers")
	}
	if err != nil {
		return nil, errors.New("the result is malformed")
	}

	series := make([]Series, len(samples))
	for i, sample := range samples {
		value, err := strconv.ParseFloat(strings.Trim(string(sample.Value[1]), `"`), 64)
		if err != nil {
			return nil, errors.New(
				"a sample is not a number: reduce a native histogram with a function such as histogram_quantile")
		}
		series[i] = Series{Labels: sample.Metric, Value: value}
	}
	return series, nil
}

// noPartialParams returns the parameters that have Thanos and VictoriaMetrics fail rather than leave out a store,
// less any that the address sets. Google refuses a parameter that it does not know, and Amazon documents neither.
func (p prometheus) noPartialParams() url.Values {
	if p.managed || p.Auth == authGoogle {
		return nil
	}
	params := url.Values{"partial_response": {"false"}, "deny_partial_response": {"1"}}
	for name := range p.address.Query() {
		params.Del(name)
	}
	return params
}

var (
	// promQLAnnotation is a remark on the query, which may quote any name. Thanos can put a prefix before it.
	promQLAnnotation = regexp.MustCompile(`^(remote query warning \(.*?\): )*PromQL (info|warning)`)
	// dataLeftOut is what Thanos writes when a store or a remote engine fails, what Prometheus
	// writes when a remote read does, and the plain words for it.
	dataLeftOut = regexp.MustCompile(`fetch series for|receive series from|failed to receive any data|` +
		`remote query error|error while processing Series|remote_read: |(?i:\b(partial|truncated)\b)`)
)

// partial reports whether the server says that it left data out, and in what words.
func (e promEnvelope) partial() (string, bool) {
	if e.IsPartial {
		return "isPartial is true", true
	}
	for _, warning := range e.Warnings {
		if dataLeftOut.MatchString(warning) && !promQLAnnotation.MatchString(warning) {
			return warning, true
		}
	}
	return "", false
}

// HistoryProvider is a Provider that keeps raw samples.
type HistoryProvider interface {
	Provider
	// Samples returns the raw samples, over the Query.Window up to Query.Now, of the series that the selector in
	// Query.Text matches.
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
		return nil, errors.New("the result is not a range of samples: " +
			"check that the address is that of a Prometheus API")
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
