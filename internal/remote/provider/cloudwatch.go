package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// maxCloudWatchQueries is the service's own limit.
const maxCloudWatchQueries = 500

// cloudWatch calls GetMetricData in the AWS JSON protocol. Its fields are those of package cloudwatch in
// aws/aws-sdk-go-v2.
type cloudWatch struct{ Config }

func newCloudWatch(config Config) (Provider, error) {
	if !awsRegion.MatchString(config.Region) {
		return nil, errNoRegion
	}
	return cloudWatch{config}, nil
}

type metricDataQuery struct {
	ID         string `json:"Id"`
	AccountID  string `json:"AccountId,omitempty"`
	Expression string `json:",omitempty"`
	Label      string `json:",omitempty"`
	Period     int32  `json:",omitempty"`
	ReturnData *bool  `json:",omitempty"`
	MetricStat *struct {
		Metric struct {
			Namespace  string                         `json:",omitempty"`
			MetricName string                         `json:",omitempty"`
			Dimensions []struct{ Name, Value string } `json:",omitempty"`
		}
		Period int32
		Stat   string
		Unit   string `json:",omitempty"`
	} `json:",omitempty"`
}

func (q metricDataQuery) step() time.Duration {
	if q.MetricStat != nil {
		return time.Duration(q.MetricStat.Period) * time.Second
	}
	return time.Duration(q.Period) * time.Second
}

type metricDataQueries []metricDataQuery

func (cloudWatch) validate(text string) error {
	_, err := parseMetricDataQueries(text)
	return err
}

var (
	// metricMathToken is a call of METRICS with its filter, a quoted string, or a word.
	metricMathToken = regexp.MustCompile(`(METRICS)\s*\(\s*["']?([^"')]*)["']?\s*\)|"[^"]*"|'[^']*'|\w+`)
	metricsInsights = regexp.MustCompile(`(?i)^\s*select\s`)
)

// inputs returns the ids of the entries that an expression uses. The words of a search, or of
// a Metrics Insights query, are the names of metrics and not ids.
func (queries metricDataQueries) inputs() sets.Set[string] {
	inputs, filters := sets.New[string](), sets.New[string]()
	for _, q := range queries {
		if metricsInsights.MatchString(q.Expression) {
			continue
		}
		for _, token := range metricMathToken.FindAllStringSubmatch(q.Expression, -1) {
			if token[1] != "" {
				filters.Insert(token[2])
			} else if token[0] != q.ID {
				inputs.Insert(token[0])
			}
		}
	}
	for filter := range filters {
		for _, q := range queries {
			if q.MetricStat != nil && strings.Contains(q.ID, filter) {
				inputs.Insert(q.ID)
			}
		}
	}
	return inputs
}

// parseMetricDataQueries reads a query. It turns ReturnData off for the inputs of an expression, unless they set it, so
// that they are not judged.
func parseMetricDataQueries(text string) (queries metricDataQueries, err error) {
	if err := json.Unmarshal([]byte(text), &queries); err != nil {
		return nil, errors.New("the query is not a JSON array of MetricDataQuery: " + quoteError(err))
	}
	if len(queries) == 0 || len(queries) > maxCloudWatchQueries {
		return nil, errors.New("the query must list from 1 to 500 MetricDataQuery objects")
	}
	inputs := queries.inputs()
	for i, q := range queries {
		if q.ReturnData == nil && inputs.Has(q.ID) {
			queries[i].ReturnData = new(false)
		}
	}
	return queries, nil
}

// step is the period of a query. An expression that states none has that of its inputs.
func (queries metricDataQueries) step(id string) (longest time.Duration) {
	for _, q := range queries {
		if q.ID == id && q.step() > 0 {
			return q.step()
		}
		longest = max(longest, q.step())
	}
	return longest
}

func (cloudWatch) timing(text string) timing {
	queries, _ := parseMetricDataQueries(text) // One that is malformed has the default timing.
	return queries.timing()
}

// timing allows more settling time for buckets of five minutes or more, since AWS publishes such metrics later.
func (queries metricDataQueries) timing() timing {
	step := min(queries.step(""), maxDuration)
	if step >= 5*time.Minute {
		return timing{settling: 10 * time.Minute, firstValue: 2 * step}
	}
	return timing{settling: 3 * time.Minute, firstValue: 2 * step}
}

type metricDataRequest struct {
	MetricDataQueries  metricDataQueries
	StartTime, EndTime int64
	NextToken          string `json:",omitempty"`
}

type metricDataReply struct {
	MetricDataResults []metricDataResult
	// Messages say that the result is not whole.
	Messages  []struct{ Code, Value string }
	NextToken string
}

type metricDataResult struct {
	ID                string `json:"Id"`
	Label, StatusCode string
	Timestamps        []float64
	Values            []*number
	Messages          []struct{ Code string }
}

// droppedOnlyNaN is true if arithmetic dropped points, as a ratio does for an idle minute, and nothing else is amiss.
func (r metricDataResult) droppedOnlyNaN() bool {
	return len(r.Messages) > 0 &&
		!slices.ContainsFunc(r.Messages, func(m struct{ Code string }) bool { return m.Code != "ArithmeticError" })
}

func (c cloudWatch) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	queries, err := parseMetricDataQueries(query.Text)
	if err != nil {
		return nil, err
	}
	e, err := openCloud(clients, c.Config, "https://"+awsHost("monitoring", c.Region), query, query.hasAWSKeys())
	if err == nil {
		err = e.authorizeAWS(ctx, query, "monitoring", c.Region)
	}
	if err != nil {
		return nil, err
	}
	e.header.Set("X-Amz-Target", "GraniteServiceVersion20100801.GetMetricData")

	// However short the window is, a few whole buckets are asked for.
	query.Window = max(query.Window, queries.step("")/lookback*3)
	period, begun := query.settledPeriod(queries.timing()).wholeMinutes()
	if !begun {
		return noData(), nil
	}
	body := metricDataRequest{MetricDataQueries: queries, StartTime: period.from.Unix(), EndTime: period.to.Unix()}
	results, err := getMetricData(ctx, e, body)
	if err != nil {
		return nil, err
	}
	series := make([]Series, len(results))
	for i, result := range results {
		points := make([]point, len(result.Values))
		for j, value := range result.Values {
			points[j] = instant(unixSeconds(result.Timestamps[j]), value.float())
		}
		value := period.latestValue(buckets(points, cmp.Or(queries.step(result.ID), spacing(points), time.Minute)))
		series[i] = Series{Labels: map[string]string{"id": result.ID, "label": result.Label}, Value: value}
	}
	return series, nil
}

// getMetricData joins the pages. A series that goes on in a later page comes under the same id and label.
func getMetricData(ctx context.Context, e *exchange, body metricDataRequest) (results []metricDataResult, err error) {
	unfinished := map[[2]string]int{}
	for {
		r := postJSON("/", nil, body)
		r.contentType = "application/x-amz-json-1.0"
		page, err := call[metricDataReply](ctx, e, r)
		if err = cmp.Or(err, page.check(e)); err != nil {
			return nil, err
		}
		earlier := len(results)
		for _, result := range page.MetricDataResults {
			key := [2]string{result.ID, result.Label}
			if i, ok := unfinished[key]; ok && i < earlier {
				results[i].Timestamps = append(results[i].Timestamps, result.Timestamps...)
				results[i].Values = append(results[i].Values, result.Values...)
				continue
			}
			if result.StatusCode == "PartialData" {
				unfinished[key] = len(results)
			}
			results = append(results, result)
		}
		if body.NextToken = page.NextToken; page.NextToken == "" {
			return results, nil
		}
	}
}

func (r metricDataReply) check(e *exchange) error {
	if len(r.Messages) > 0 {
		return e.errInReply(r.Messages[0].Code + ": " + r.Messages[0].Value)
	}
	uneven := func(r metricDataResult) bool { return len(r.Timestamps) != len(r.Values) }
	if r.MetricDataResults == nil || slices.ContainsFunc(r.MetricDataResults, uneven) {
		return e.errNotAResult()
	}
	for _, result := range r.MetricDataResults {
		excused := result.StatusCode == "PartialData" && (r.NextToken != "" || result.droppedOnlyNaN())
		if result.StatusCode != "Complete" && !excused {
			return e.errInReply("the result of " + result.ID + " is not complete: " + result.StatusCode)
		}
	}
	return nil
}
