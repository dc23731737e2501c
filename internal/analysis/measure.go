package analysis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/remote/fanout"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// maxConcurrent keeps a Canary with hundreds of metrics from flooding its provider.
const maxConcurrent = 16

// SecretReader returns the data of a Secret. It is called concurrently.
type SecretReader func(context.Context, types.NamespacedName) (map[string][]byte, error)

// Measure runs the checks side by side, and returns the raw result of each, in
// order. A check that is invalid, or that panics, gives an Error result.
func Measure(
	ctx context.Context, clients *httpclient.Clients, checks []Check, secret SecretReader,
) []v1beta1.CheckStatus {
	statuses := make([]v1beta1.CheckStatus, len(checks))
	var group errgroup.Group
	group.SetLimit(maxConcurrent)
	for i, check := range checks {
		group.Go(func() error {
			statuses[i] = check.measure(ctx, clients, secret)
			return nil
		})
	}
	_ = group.Wait() // Failures are in the statuses.
	return statuses
}

func (c Check) measure(
	ctx context.Context, clients *httpclient.Clients, secret SecretReader,
) (status v1beta1.CheckStatus) {
	defer func() {
		if cause := recover(); cause != nil {
			status = c.errorStatus(fmt.Errorf("internal error: %v", cause))
		}
	}()
	switch {
	case c.Unwatched != nil:
		return c.unwatchedStatus()
	case c.Invalid != nil:
		return c.errorStatus(c.Invalid)
	}
	var err error
	if c.query, err = c.queryWithSecret(ctx, secret); err != nil {
		return c.status(v1beta1.CheckError, c.secretMessage(err))
	}
	done, err := c.awaitTurn(ctx)
	if err != nil {
		return c.errorStatus(err)
	}
	defer done()
	if status, err = c.measurer(clients).measure(ctx); err != nil {
		return c.errorStatus(err)
	}
	return status
}

// queryWithSecret returns the check's query with its credentials.
func (c Check) queryWithSecret(ctx context.Context, secret SecretReader) (query provider.Query, err error) {
	if query = c.query; c.Secret == nil {
		return query, nil
	}
	if query.Secret, err = secret(ctx, *c.Secret); query.Secret == nil {
		query.Secret = map[string][]byte{} // An empty Secret must not pass for no secretRef.
	}
	return query, err
}

func (c Check) judge(series []provider.Series) v1beta1.CheckStatus {
	value := c.worst(series)
	if math.IsNaN(value) {
		return c.status(v1beta1.CheckNoData, c.noDataMessage(len(series)))
	}
	status := c.status(v1beta1.CheckPass, "")
	if !c.bounds.contain(value) {
		status = c.status(v1beta1.CheckFail, c.failMessage(value))
	}
	status.Value = finite(c.bounds.shown(value))
	return status
}

// worst returns NaN when no series has a number. A NaN among numbers is left
// out, since it is what a ratio gives for a pod or a route that was idle.
func (c Check) worst(series []provider.Series) float64 {
	worst := math.NaN()
	for _, s := range series {
		value := round(s.Value, judgedDigits)
		if c.source == fromDuration {
			value = math.Trunc(value)
		}
		switch {
		case math.IsNaN(worst):
			worst = value
		case !math.IsNaN(value):
			worst = c.bounds.worse(worst, value)
		}
	}
	return worst
}

func (c Check) status(result v1beta1.CheckResult, message string) v1beta1.CheckStatus {
	return v1beta1.CheckStatus{
		Name:    c.Name,
		Result:  result,
		Min:     finite(c.bounds.min),
		Max:     finite(c.bounds.max),
		Unit:    units[c.source],
		DryRun:  c.metric.DryRun,
		Message: message,
	}
}

// Round is Measure for a run, in which a slow query hides no failure of another.
type Round struct {
	Clients *httpclient.Clients
	Secret  SecretReader
	// Interval is how often the checks that have answered are measured again, while others have not.
	Interval time.Duration
	// Fails is true of a result that fails the round. The rest then have a quarter of the Interval to answer.
	Fails func(index int, status v1beta1.CheckStatus) bool
}

var errUnfinished = errors.New("it had not answered when another check failed")

// Measure returns a result for each check, and the indexes of those that were not waited for.
func (r Round) Measure(ctx context.Context, checks []Check) (statuses []v1beta1.CheckStatus, unfinished []int) {
	answers := fanout.Call[v1beta1.CheckStatus]{
		Ask: func(ctx context.Context, i int) v1beta1.CheckStatus {
			return checks[i].measure(ctx, r.Clients, r.Secret)
		},
		Decisive:    r.Fails,
		Concurrency: maxConcurrent, SlowAfter: r.Interval / 2, Period: r.Interval, Grace: r.Interval / 4,
	}.Run(ctx, len(checks))
	for i, answer := range answers {
		if answer == nil {
			answer = new(checks[i].errorStatus(errUnfinished))
			unfinished = append(unfinished, i)
		}
		statuses = append(statuses, *answer)
	}
	return statuses, unfinished
}

// NeedsSeries reports whether any of the checks is a valid built-in one.
func NeedsSeries(checks []Check) bool { return slices.ContainsFunc(checks, Check.needsSeries) }

func (c Check) needsSeries() bool { return c.requests != nil && c.Invalid == nil }

// MissingSeries says why the built-in checks would find nothing in a release, or nothing if they would find their
// series. They all rest on the same ones.
func MissingSeries(ctx context.Context, clients *httpclient.Clients, checks []Check) string {
	i := slices.IndexFunc(checks, Check.needsSeries)
	if i < 0 {
		return ""
	}
	check := checks[i]
	done, err := check.awaitTurn(ctx)
	if err != nil {
		return "" // a busy provider says nothing of the series
	}
	defer done()
	switch series, err := check.measurer(clients).fetch(ctx, check.requests.series.Present()); {
	case err != nil:
		return fmt.Sprintf("metric %s cannot be measured: %v: check spec.metricsServer, or the -metrics-server flag",
			check.Name, err)
	case len(series) == 0:
		return fmt.Sprintf("metric %s would have no data in a release, unless the app is only idle. %s",
			check.Name, check.requests.series.Missing())
	default:
		return ""
	}
}
