package analysis

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// twoScrapes is enough for a rate at any usual scrape interval.
const twoScrapes = 150 * time.Second

// measurer makes the queries of one check in one round.
type measurer struct {
	Check
	clients *httpclient.Clients
	now     time.Time
}

func (c Check) measurer(clients *httpclient.Clients) measurer {
	m := measurer{Check: c, clients: clients, now: c.query.Now}
	if m.now.IsZero() {
		m.now = time.Now()
	}
	if settling := provider.SettlingTime(c.provider); settling > 0 {
		m.now = m.now.Add(-settling)
		m.query.Now = m.now
	}
	return m
}

func (m measurer) measure(ctx context.Context) (v1beta1.CheckStatus, error) {
	switch window := min(m.query.Window, m.age()); {
	case m.exposure.Since.IsZero():
		return m.queryAndJudge(ctx, m.query.Text, m.query.Window)
	case m.age() <= 0:
		return m.tooEarly(), nil
	case m.requests != nil && m.requests.needed > 0:
		return m.measureRequests(ctx, window)
	default:
		return m.measureOver(ctx, window)
	}
}

// since returns the whole seconds that have passed.
func (m measurer) since(t time.Time) time.Duration { return m.now.Sub(t).Truncate(time.Second) }

// age is the longest window that is the revision's own.
func (m measurer) age() time.Duration { return m.since(m.exposure.Since) }

func (m measurer) queryAndJudge(ctx context.Context, text string, window time.Duration) (v1beta1.CheckStatus, error) {
	var native string
	if m.native != nil {
		native = m.native(window)
	}
	series, err := m.fetchEither(ctx, text, native)
	return m.judge(series), err
}

// fetchEither asks for native histograms if the classic query gives no series, unless native is empty.
func (m measurer) fetchEither(ctx context.Context, classic, native string) ([]provider.Series, error) {
	series, err := m.fetch(ctx, classic)
	if err == nil && len(series) == 0 && native != "" {
		if series, err = m.fetch(ctx, native); provider.IsQueryRejected(err) { // a server that has none cannot parse it
			return nil, nil
		}
	}
	return series, err
}

func (m measurer) fetch(ctx context.Context, text string) ([]provider.Series, error) {
	query := m.query
	query.Text = text
	return m.provider.Query(ctx, m.clients, query)
}

// measureOver judges a window that ends now. A result that may come from the window being short, or from the revision
// before, is pending.
func (m measurer) measureOver(ctx context.Context, window time.Duration) (v1beta1.CheckStatus, error) {
	text, err := m.textOver(window)
	if err != nil {
		return v1beta1.CheckStatus{}, err
	}
	status, err := m.queryAndJudge(ctx, text, window)
	switch rewritten := text != m.query.Text; {
	case status.Result == v1beta1.CheckNoData && m.onNoData != v1beta1.NoDataPass &&
		(m.age() < m.delay() || rewritten && window <= m.query.Window && m.age() < twoScrapes):
		return m.tooEarly(), err
	case rewritten || !m.coversRevisionBefore():
	case status.Result == v1beta1.CheckFail && m.exposure.AfterFailure:
		return m.pendingAsMixed(status, "out of"), err
	case status.Result == v1beta1.CheckPass && m.fixedWindow():
		return m.pendingAsMixed(status, "within"), err
	}
	return status, err
}

// pendingAsMixed makes a result pending, and keeps its value, because its window includes the revision before.
func (m measurer) pendingAsMixed(status v1beta1.CheckStatus, bounds string) v1beta1.CheckStatus {
	status.Result = v1beta1.CheckPending
	status.Message = fmt.Sprintf("metric %s is %s bounds, but its interval of %s covers the revision before",
		m.Name, bounds, m.metric.Interval)
	return status
}

// fixedWindow reports whether neither Haldane nor the provider can keep earlier time out of the query's value.
func (c Check) fixedWindow() bool {
	if !c.isPrometheus() {
		return c.delay() == 0
	}
	return c.keepsRanges() || len(rangesOf(c.query.Text, c.ofPrimary).present) == 0
}

// keepsRanges reports whether a user's PromQL would mean something else over less time.
func (c Check) keepsRanges() bool {
	return c.isPrometheus() && c.requests == nil && needsItsRanges(c.query.Text, !math.IsInf(c.bounds.min, 0))
}

// delay is how long a provider that dates its points takes to publish the first. It leaves out earlier ones itself.
func (c Check) delay() time.Duration { return provider.DataDelay(c.provider, c.query.Text) }

// textOver returns the query with no range that reaches back past the revision's own time.
func (m measurer) textOver(window time.Duration) (text string, err error) {
	if text = m.query.Text; provider.IsBucketed(m.provider) || m.keepsRanges() {
		return text, nil
	}
	if window != m.query.Window {
		text, err = m.renderOver(window)
	}
	if !m.isPrometheus() || m.requests != nil || err != nil {
		return text, err
	}
	return shortenRanges(text, m.ofPrimary, m.since(m.exposure.PrecededUntil), m.age()), nil
}

// coversRevisionBefore is for a query whose window is out of Haldane's reach, such as that of a recording rule.
// Only the metric's interval can say how long that is.
func (m measurer) coversRevisionBefore() bool {
	return m.metric.Interval != "" && max(m.since(m.exposure.PrecededUntil), m.age()) < m.query.Window
}

func (m measurer) tooEarly() v1beta1.CheckStatus {
	return m.status(v1beta1.CheckPending, fmt.Sprintf("metric %s has no data yet on this revision's traffic", m.Name))
}
