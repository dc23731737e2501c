package provider

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/url"
	"regexp"
	"strings"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// dynatrace asks GET /api/v2/metrics/query, as Dynatrace's "Metrics API - GET metric data points" describes it.
// The server folds the whole period into one point for each series.
type dynatrace struct{ server }

func newDynatrace(config Config) (Provider, error) {
	s, err := newServer(config, "")
	return dynatrace{s}, cmp.Or(err, config.requireSecret("dynatrace_token"))
}

var (
	dynatraceSyntax = syntax{word: wordWith(". -"), enclosures: []enclosure{enclosed(`"`, `"`, '~', wordWith("./: -"))}}
	dynatraceFills  = regexp.MustCompile(`:default\s*\(`)
	dynatraceRollup = regexp.MustCompile(`:rollup\s*\([^,]*,\s*(\w+)`)
)

func (dynatrace) timing(text string) timing {
	settling := settlingIfFilled(dynatraceFills, text, hostedSettling)
	return timing{settling: settling, rolling: longestDuration(dynatraceRollup, text)}
}

type dynatraceReply struct {
	NextPageKey string `json:"nextPageKey"`
	Result      []struct {
		// Each ratio is what the query matched over what the server will read.
		PointRatio     *number `json:"dataPointCountRatio"`
		DimensionRatio *number `json:"dimensionCountRatio"`

		Data []struct {
			Dimensions map[string]string `json:"dimensionMap"`
			Values     []*number         `json:"values"`
		} `json:"data"`
	} `json:"result"`
}

func (d dynatrace) Query(ctx context.Context, clients *httpclient.Clients, query Query) (series []Series, err error) {
	e, err := d.open(clients, query.certificates())
	if err = cmp.Or(err, query.requireKeys("dynatrace_token")); err != nil {
		return nil, err
	}
	e.setCredential("Authorization", "Api-Token ", query.secretValue("dynatrace_token"))
	e.header.Set("Accept", "application/json")
	period, begun := query.settledPeriod(d.timing(query.Text)).wholeMinutes()
	if !begun {
		return noData(), nil
	}
	params := url.Values{
		"metricSelector": {strings.TrimSpace(query.Text)}, "resolution": {"Inf"},
		"from": {formatInt(period.from.UnixMilli())}, "to": {formatInt(period.to.UnixMilli())},
	}
	for {
		page, err := call[dynatraceReply](ctx, e, get("api/v2/metrics/query", params))
		if err = cmp.Or(err, e.checkReply("", page.Result != nil)); err != nil {
			return nil, err
		}
		if series, err = page.appendSeries(series); err != nil || page.NextPageKey == "" {
			return series, err
		}
		params = url.Values{"nextPageKey": {page.NextPageKey}}
	}
}

func (r dynatraceReply) appendSeries(series []Series) ([]Series, error) {
	for _, result := range r.Result {
		if result.PointRatio.float() > 1 || result.DimensionRatio.float() > 1 {
			return nil, errors.New("the selector matches more data than Dynatrace will read: narrow its filter")
		}
		for _, data := range result.Data {
			last := Series{Labels: data.Dimensions, Value: math.NaN()}
			for _, value := range data.Values {
				if !math.IsNaN(value.float()) {
					last.Value = value.float()
				}
			}
			series = append(series, last)
		}
	}
	return series, nil
}
