package provider

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// datadog asks GET /api/v1/query, as QueryMetrics does in DataDog/datadog-api-client-go.
type datadog struct{ server }

func newDatadog(config Config) (Provider, error) {
	s, err := newServer(config, "https://api.datadoghq.com")
	return datadog{s}, cmp.Or(err, config.requireSecret("datadog_api_key and datadog_application_key"))
}

type datadogReply struct {
	Status string          `json:"status"`
	Error  string          `json:"error"`
	Series []datadogSeries `json:"series"`
}

type datadogSeries struct {
	Scope    string `json:"scope"`
	Interval int64  `json:"interval"`
	// Points are the start of a bucket in milliseconds, and its value.
	Points [][2]*number `json:"pointlist"`
}

func (d datadog) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	e, err := d.open(clients, query.certificates())
	if err = cmp.Or(err, query.require("datadog_api_key", "datadog_application_key")); err != nil {
		return nil, err
	}
	e.credential("DD-API-KEY", "", query.key("datadog_api_key"))
	e.credential("DD-APPLICATION-KEY", "", query.key("datadog_application_key"))
	period := query.settled(d.timing(query.Text))
	if period.to.Before(period.since.Add(min(query.Window, datadogFirstSpan))) {
		return noData(), nil
	}
	answer, err := call[datadogReply](ctx, e, get("api/v1/query", url.Values{
		"query": {strings.TrimSpace(query.Text)},
		"from":  {decimal(datadogFrom(query, period).Unix())}, "to": {decimal(period.to.Unix())},
	}))
	switch {
	case err != nil:
		return nil, err
	case answer.Error != "":
		return nil, e.failed(answer.Error)
	case answer.Status != "ok":
		return nil, e.notAResult()
	}
	series := make([]Series, len(answer.Series))
	for i, s := range answer.Series {
		series[i] = Series{Labels: map[string]string{"scope": s.Scope}, Value: period.mean(s.points(), query.Window)}
	}
	return series, nil
}

func (s datadogSeries) points() []point {
	points := make([]point, len(s.Points))
	for i, p := range s.Points {
		points[i] = instant(time.UnixMilli(int64(p[0].float())), p[1].float())
	}
	// The interval is documented in milliseconds, and replies give it in seconds. No usual rollup is whole thousands of seconds.
	unit := time.Second
	if s.Interval%1000 == 0 {
		unit = time.Millisecond
	}
	return buckets(points, cmp.Or(time.Duration(s.Interval)*unit, spacing(points)))
}
