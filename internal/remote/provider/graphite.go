package provider

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// graphite asks /render, as render/views.py in graphite-web 1.1 serves it.
type graphite struct{ server }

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
	period, targets := query.settledPeriod(g.timing(query.Text)), graphiteTargetsOf(query.Text)
	answer, err := call[[]graphiteSeries](ctx, e, graphiteRequest(params, period))
	if err != nil {
		return nil, err
	}
	series := make([]Series, len(answer))
	for i, s := range answer {
		points := make([]point, len(s.Points))
		for j, p := range s.Points {
			points[j] = instant(unixSeconds(p[1].float()), p[0].float())
		}
		value := period.latestValue(targets.coveredPeriods(points))
		series[i] = Series{Labels: map[string]string{"target": s.Target}, Value: value}
	}
	return series, nil
}

func graphiteRequest(params url.Values, period period) request {
	if !params.Has("from") {
		params.Set("from", formatInt(period.from.Unix()))
	}
	params.Set("format", "json")
	params.Del("jsonp")
	// The nulls show how long a bucket is. A cached reply could hold one that was not over at the time.
	params.Del("noNullPoints")
	params.Set("noCache", "true")
	if len(params.Encode()) > maxGetQuery {
		return postForm("render", nil, params)
	}
	return get("render", params)
}

var (
	graphiteFills   = regexp.MustCompile(`\b(transformNull|keepLastValue)\b`)
	graphiteMoving  = regexp.MustCompile(`\b(moving[A-Z]\w*|exponentialMovingAverage)\s*\(`)
	graphiteBuckets = regexp.MustCompile(`\b(summarize|smartSummarize|hitcount)\s*\(`)
	// graphiteLength is an argument that is a number of points, or a quoted length of time.
	graphiteLength = regexp.MustCompile(`^\s*(?:\w+\s*=\s*)?['"]?-?(\d+)(?:(s|min|h|d|w)[a-z]*)?['"]?\s*$`)
	// graphiteIntegral adds up all that came before a point.
	graphiteIntegral = regexp.MustCompile(`\bintegral\s*\(`)

	graphiteUnits = map[string]time.Duration{
		"s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

// graphiteTargets is the targets of a query, as one text.
type graphiteTargets string

func graphiteTargetsOf(text string) graphiteTargets {
	params, _ := graphiteParams(text) // A query with no target has no timing.
	return graphiteTargets(strings.Join(append(params["target"], params["target[]"]...), " "))
}

// timing assumes that a point lasts a minute, since only a reply can tell.
func (graphite) timing(text string) timing {
	targets := graphiteTargetsOf(text)
	return timing{
		settling:   settlingIfFilled(graphiteFills, string(targets), storeSettling),
		firstValue: 2*targets.longest(graphiteBuckets, 0) + targets.longest(graphiteMoving, time.Minute),
	}
}

// longest is the greatest length that is given to one of the functions, where a point lasts for step.
func (t graphiteTargets) longest(functions *regexp.Regexp, step time.Duration) (most time.Duration) {
	for _, call := range functions.FindAllStringIndex(string(t), -1) {
		for _, argument := range splitArguments(string(t[call[1]:])) {
			if match := graphiteLength.FindStringSubmatch(argument); match != nil {
				most = max(most, multiply(match[1], cmp.Or(graphiteUnits[match[2]], step)))
				break
			}
		}
	}
	return most
}

// splitArguments splits what follows a function's opening parenthesis, up to its closing one.
func splitArguments(text string) (found []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(' || r == '{':
			depth++
		case depth > 0 && (r == ')' || r == '}'):
			depth--
		case depth == 0 && r == ',':
			found, start = append(found, text[start:i]), i+1
		case r == ')':
			return append(found, text[start:i])
		}
	}
	return found
}

// coveredPeriods turns instants into the periods whose data they hold.
func (t graphiteTargets) coveredPeriods(points []point) []point {
	step := cmp.Or(spacing(points), t.longest(graphiteBuckets, 0))
	points = buckets(points, step)
	rolling, integral := t.longest(graphiteMoving, step), graphiteIntegral.MatchString(string(t))
	for i := range points {
		points[i].start = points[i].start.Add(-rolling)
		if integral {
			points[i].start = points[0].start
		}
	}
	return points
}
