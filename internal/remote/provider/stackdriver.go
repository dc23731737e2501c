package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// googleProject is an id, which may have a domain in front, or a number.
const googleProject = `[a-z0-9][-a-z0-9.:]*`

var isGoogleProject = regexp.MustCompile(`^` + googleProject + `$`).MatchString

// stackdriver sends MQL to Cloud Monitoring's QueryTimeSeries, in the JSON form of the messages of package
// monitoringpb in googleapis/google-cloud-go. Google has deprecated MQL in favour of PromQL, for which
// there is the type prometheus with auth google.
type stackdriver struct{ Config }

var mqlSyntax = syntax{word: operand, enclosures: []enclosure{
	quoted(`"`, bareText), quoted(`'`, bareText), lineComment("#"),
}}

func newStackdriver(config Config) (Provider, error) {
	return stackdriver{config}, config.requireSecret("project")
}

var (
	mqlFills  = regexp.MustCompile(`\b(or_else|outer_join)\b`)
	mqlWindow = regexp.MustCompile(`\b(?:rate|delta\w*|\w+_aligner|sliding|group_by|window|every)[\s(]+(\d\w+)`)
)

func (stackdriver) timing(text string) timing {
	settling := settlingIfFilled(mqlFills, text, googleSettling)
	return timing{settling: settling, firstValue: 2 * longestDuration(mqlWindow, text)}
}

type mqlRequest struct {
	Query     string `json:"query"`
	PageToken string `json:"pageToken,omitempty"`
}

type mqlReply struct {
	TimeSeriesData []struct {
		LabelValues json.RawMessage
		PointData   []mqlPoint
	}
	NextPageToken string
	PartialErrors []struct{ Message string }
}

type mqlPoint struct {
	Values []struct {
		DoubleValue, Int64Value, BoolValue *number
		StringValue, DistributionValue     json.RawMessage
	}
	TimeInterval struct{ StartTime, EndTime time.Time }
}

func (s stackdriver) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	project := query.secretValue("project")
	if !isGoogleProject(project) {
		return nil, cmp.Or(query.requireKeys("project"),
			errors.New("the Secret's project is not a project's id or number: give only that"))
	}
	e, err := openCloud(clients, s.Config, googleMonitoring, query, query.hasGoogleKey())
	if err == nil {
		err = e.authorizeGoogle(ctx, query)
	}
	if err != nil {
		return nil, err
	}

	period, found := query.settledPeriod(s.timing(query.Text)), pointsBySeries{}
	window := longestDuration(mqlWindow, query.Text)
	for body := (mqlRequest{Query: query.Text}); ; {
		page, err := call[mqlReply](ctx, e, postJSON("v3/projects/"+project+"/timeSeries:query", nil, body))
		if err != nil {
			return nil, err
		}
		if len(page.PartialErrors) > 0 {
			return nil, e.errInReply(page.PartialErrors[0].Message)
		}
		if err := page.addTo(found, window); err != nil {
			return nil, err
		}
		if body.PageToken = page.NextPageToken; body.PageToken == "" {
			return found.series("labels", period), nil
		}
	}
}

// addTo adds the first value column of each series to found. Each point covers at least the window before its end.
func (r mqlReply) addTo(found pointsBySeries, window time.Duration) error {
	for _, data := range r.TimeSeriesData {
		labels := string(data.LabelValues)
		points := found[labels]
		for _, p := range data.PointData {
			value := math.NaN()
			if len(p.Values) > 0 {
				first := p.Values[0]
				if first.StringValue != nil || first.DistributionValue != nil {
					return fmt.Errorf("%w, as percentile does for a distribution", errNotANumber)
				}
				value = cmp.Or(first.DoubleValue, first.Int64Value, first.BoolValue).float()
			}
			start, end := p.TimeInterval.StartTime, p.TimeInterval.EndTime
			if start.IsZero() || end.Sub(start) < window { // A gauge does not show what it was aligned over.
				start = end.Add(-window)
			}
			points = append(points, point{start: start, end: end, value: value})
		}
		found[labels] = points
	}
	return nil
}
