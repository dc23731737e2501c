package provider

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// graphite asks /render, as render/views.py in graphite-web 1.1 serves it.
type graphite struct{ server }

func newGraphite(config Config) (Provider, error) {
	s, err := newServer(config, "")
	return graphite{s}, err
}

type graphiteSeries struct {
	Target string `json:"target"`
	// Points are a value, and the start of its bucket in seconds.
	Points [][2]*number `json:"datapoints"`
}

func (graphite) validate(text string) error {
	_, err := graphiteParams(text)
	return err
}

// graphiteParams reads a query string that may be spread over lines. url.ParseQuery would
// refuse the semicolons of tagged series, and a percent sign that escapes nothing.
func graphiteParams(text string) (url.Values, error) {
	params := url.Values{}
	for pair := range strings.SplitSeq(strings.Join(strings.Fields(text), " "), "&") {
		name, value, _ := strings.Cut(pair, "=")
		if plain, err := url.QueryUnescape(value); err == nil {
			value = plain
		}
		if name = strings.Trim(name, " ?"); name != "" {
			params.Add(name, strings.TrimSpace(value))
		}
	}
	if !params.Has("target") && !params.Has("target[]") {
		return nil, errors.New("the query has no target: write it as target=EXPRESSION")
	}
	return params, nil
}

func (g graphite) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	params, err := graphiteParams(query.Text)
	if err != nil {
		return nil, err
	}
	e, err := g.openAuthorized(clients, query)
	if err != nil {
		return nil, err
	}
	period, targets := query.settled(g.timing(query.Text)), targetsOf(query.Text)
	answer, err := call[[]graphiteSeries](ctx, e, render(params, period))
	if err != nil {
		return nil, err
	}
	series := make([]Series, len(answer))
	for i, s := range answer {
		points := make([]point, len(s.Points))
		for j, p := range s.Points {
			points[j] = instant(unixSeconds(p[1].float()), p[0].float())
		}
		series[i] = Series{Labels: map[string]string{"target": s.Target}, Value: period.newest(targets.cover(points))}
	}
	return series, nil
}

func render(params url.Values, period period) request {
	if !params.Has("from") {
		params.Set("from", decimal(period.from.Unix()))
	}
	params.Set("format", "json")
	params.Del("jsonp")
	// The nulls show how long a bucket is. A cached reply could hold one that was not over at the time.
	params.Del("noNullPoints")
	params.Set("noCache", "true")
	if form := params.Encode(); len(form) > maxGetQuery {
		return request{method: http.MethodPost, path: "render", contentType: "application/x-www-form-urlencoded", body: []byte(form)}
	}
	return get("render", params)
}
