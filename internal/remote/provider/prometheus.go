package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// maxGetQuery stays well under the 8 KiB that common proxies allow a request line.
const maxGetQuery = 4 << 10

// prometheus makes instant queries through the Prometheus HTTP API, /api/v1/query.
type prometheus struct {
	address *url.URL
	headers map[string][]string
	route   httpclient.Route
	// cloud signs each request. It is nil without auth.
	cloud *cloudAuth
}

func newPrometheus(config Config) (Provider, error) {
	if config.Address == "" {
		return nil, errors.New("the provider has no address: give the URL of Prometheus")
	}
	address, err := httpclient.ParseURL(config.Address)
	if err != nil {
		return nil, fmt.Errorf("the provider's address is %w", err)
	}
	route := httpclient.Route{Address: config.Address, SkipVerify: config.InsecureSkipVerify}
	cloud, err := newCloudAuth(config, address)
	return prometheus{address: address, headers: config.Headers, route: route, cloud: cloud}, err
}

func (p prometheus) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	data, err := p.evaluate(ctx, clients, query)
	if err != nil {
		return nil, err
	}
	return data.series()
}

func (p prometheus) evaluate(ctx context.Context, clients *httpclient.Clients, query Query) (*promData, error) {
	extra := p.wholeOnly()
	if query.Timely && extra != nil && !p.address.Query().Has("latency_offset") {
		extra.Set("latency_offset", "1ms") // VictoriaMetrics would answer for 30 seconds ago
	}
	answer, secrets, err := p.ask(ctx, clients, query, extra)
	if err == nil && answer.status == http.StatusBadRequest && len(extra) > 0 {
		// The address may be a proxy in front of Google, which refuses them.
		answer, secrets, err = p.ask(ctx, clients, query, nil)
	}
	if err != nil {
		return nil, err
	}

	var envelope promEnvelope
	malformed := json.Unmarshal(answer.body, &envelope) != nil
	switch {
	case envelope.Error != "":
		return nil, statusError{status: answer.status, host: p.address.Host, reason: secrets.Quote(envelope.Error)}
	case answer.status != http.StatusOK:
		return nil, statusError{status: answer.status, host: p.address.Host, reason: secrets.Quote(string(answer.body))}
	case malformed || envelope.Status != "success":
		return nil, fmt.Errorf("the reply from %s is not a query result: check the address", p.address.Host)
	}
	if reason, partial := envelope.partial(); partial {
		return nil, fmt.Errorf("the result from %s is partial: %s (check the stores behind it)",
			p.address.Host, secrets.Quote(reason))
	}
	return &envelope.Data, nil
}

// Refused reports whether an error is the server's refusal of the query itself, as one that it cannot parse.
func Refused(err error) bool {
	failed, ok := errors.AsType[statusError](err)
	return ok && (failed.status == http.StatusBadRequest || failed.status == http.StatusUnprocessableEntity)
}

// ask also returns what must stay out of messages.
func (p prometheus) ask(
	ctx context.Context, clients *httpclient.Clients, query Query, extra url.Values,
) (reply, httpclient.Secrets, error) {
	req, err := p.request(ctx, query, extra)
	if err != nil {
		return reply{}, nil, err
	}
	client, secrets, err := p.secure(clients, req, query)
	if err != nil {
		return reply{}, nil, err
	}
	answer, err := fetch(client, req, secrets)
	return answer, secrets, err
}

func (p prometheus) request(ctx context.Context, query Query, extra url.Values) (*http.Request, error) {
	endpoint := p.address.JoinPath("api/v1/query")
	params := endpoint.Query()
	maps.Copy(params, extra)
	method, body := http.MethodGet, ""
	if form := "query=" + url.QueryEscape(query.Text); len(form) > maxGetQuery {
		method, body = http.MethodPost, form
	} else {
		params.Set("query", query.Text)
	}
	if !query.Now.IsZero() {
		params.Set("time", strconv.FormatFloat(float64(query.Now.UnixMilli())/1000, 'f', 3, 64))
	}
	endpoint.RawQuery = params.Encode()

	req, err := http.NewRequestWithContext(ctx, method, endpoint.String(), strings.NewReader(body))
	if err != nil {
		return nil, httpclient.Cause(err)
	}
	for name, values := range p.headers {
		for _, value := range values {
			req.Header.Add(name, value)
		}
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return req, nil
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
		return nil, errors.New("the result is a range of values: reduce it with a function such as rate or avg_over_time")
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
			return nil, errors.New("a sample is not a number: reduce a native histogram with a function such as histogram_quantile")
		}
		series[i] = Series{Labels: sample.Metric, Value: value}
	}
	return series, nil
}
