package provider

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"regexp"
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
	if err = cmp.Or(err, query.requireKeys("datadog_api_key", "datadog_application_key")); err != nil {
		return nil, err
	}
	e.setCredential("DD-API-KEY", "", query.secretValue("datadog_api_key"))
	e.setCredential("DD-APPLICATION-KEY", "", query.secretValue("datadog_application_key"))
	period := query.settledPeriod(d.timing(query.Text))
	if period.to.Before(period.since.Add(min(query.Window, datadogFirstSpan))) {
		return noData(), nil
	}
	answer, err := call[datadogReply](ctx, e, get("api/v1/query", url.Values{
		"query": {strings.TrimSpace(query.Text)},
		"from":  {formatInt(datadogFrom(query, period).Unix())}, "to": {formatInt(period.to.Unix())},
	}))
	if err = cmp.Or(err, e.checkReply(answer.Error, answer.Status == "ok")); err != nil {
		return nil, err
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
	// The interval is documented in milliseconds, and replies give it in seconds. No usual rollup is whole thousands of
	// seconds.
	unit := time.Second
	if s.Interval%1000 == 0 {
		unit = time.Millisecond
	}
	return buckets(points, cmp.Or(time.Duration(s.Interval)*unit, spacing(points)))
}

// datadogFirstSpan is as much of a long interval as the first round waits for.
const datadogFirstSpan = 5 * time.Minute

// datadogCloudDelays is how late the metrics come that Datadog fetches from a cloud, by how their names begin.
// The figures follow its guide "Cloud Metric Delay".
var datadogCloudDelays = map[string]time.Duration{
	"aws":          25 * time.Minute,
	"cloudflare":   20 * time.Minute,
	"alibabacloud": 10 * time.Minute,
	"azure":        10 * time.Minute,
	"gcp":          10 * time.Minute,
}

var (
	datadogTags = regexp.MustCompile(`\{[^}]*\}`)
	// datadogPrefix finds the first part of each metric's name.
	datadogPrefix = regexp.MustCompile(`(\w+)\.[\w.]+`)
	datadogRollup = regexp.MustCompile(`\.rollup\(\s*(?:\w+\s*,\s*)?(\d+)\s*\)`)
	// datadogMoving is the last arguments of moving_rollup.
	datadogMoving = regexp.MustCompile(`,\s*(\d+)\s*,\s*['"]?(?:avg|sum|min|max|count)['"]?\s*\)`)
	// datadogWholeRange is the functions whose every point depends on all of the range.
	datadogWholeRange = regexp.MustCompile(`\b(cumsum|integral|(top|bottom)\w*)\s*\(`)
)

func (datadog) timing(text string) timing {
	text = datadogTags.ReplaceAllString(text, " ")
	t := timing{settling: hostedSettling, firstValue: datadogFirstSpan}
	for _, match := range datadogPrefix.FindAllStringSubmatch(text, -1) {
		t.settling = max(t.settling, datadogCloudDelays[match[1]])
	}
	for _, match := range datadogRollup.FindAllStringSubmatch(text, -1) {
		t.firstValue = max(t.firstValue, 2*multiply(match[1], time.Second))
	}
	for _, match := range datadogMoving.FindAllStringSubmatch(text, -1) {
		t.rolling = max(t.rolling, multiply(match[1], time.Second))
	}
	return t
}

// datadogFrom returns the start of the range to ask for, which is ten windows back even for a new revision. The length
// of the range sets the length of a bucket, and so what a threshold on a count means.
func datadogFrom(query Query, period period) time.Time {
	if datadogWholeRange.MatchString(query.Text) {
		return period.from
	}
	return Query{Window: query.Window, Now: period.to}.period().from
}

// mean averages the points of the window that ends with the newest, or gives that one if it is longer.
// Unlike a sum, a mean has the unit of one bucket.
func (p period) mean(points []point, window time.Duration) float64 {
	last := p.latest(points)
	if math.IsNaN(last.value) || last.end.Sub(last.start) >= window {
		return last.value
	}
	var sum, count float64
	for _, candidate := range points {
		if p.accepts(candidate) && !candidate.start.Before(last.end.Add(-window)) {
			sum, count = sum+candidate.value, count+1
		}
	}
	return sum / count
}
