package analysis

import (
	"context"
	"fmt"
	"math"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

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
func Measure(ctx context.Context, clients *httpclient.Clients, checks []Check, secret SecretReader) []v1beta1.CheckStatus {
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

func (c Check) measure(ctx context.Context, clients *httpclient.Clients, secret SecretReader) (status v1beta1.CheckStatus) {
	defer func() {
		if cause := recover(); cause != nil {
			status = c.status(v1beta1.CheckError, c.errorMessage(fmt.Errorf("internal error: %v", cause)))
		}
	}()
	if c.Invalid != nil {
		return c.status(v1beta1.CheckError, c.errorMessage(c.Invalid))
	}
	query, err := c.authorized(ctx, secret)
	if err != nil {
		return c.status(v1beta1.CheckError, c.secretMessage(err))
	}
	leave, err := c.awaitTurn(ctx)
	if err != nil {
		return c.status(v1beta1.CheckError, c.errorMessage(err))
	}
	defer leave()
	c.query = query
	if status, err = c.measurer(clients).measure(ctx); err != nil {
		return c.status(v1beta1.CheckError, c.errorMessage(err))
	}
	return status
}

// authorized returns the check's query with its credentials.
func (c Check) authorized(ctx context.Context, secret SecretReader) (query provider.Query, err error) {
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
		Unit:    c.unit(),
		DryRun:  c.metric.DryRun,
		Message: message,
	}
}
