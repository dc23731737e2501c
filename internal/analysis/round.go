package analysis

import (
	"context"
	"errors"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/fanout"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Round is Measure for a run, in which a slow query hides no failure of another.
type Round struct {
	Clients *httpclient.Clients
	Secret  SecretReader
	// Interval is how often the checks that have answered are measured again, while others have not.
	Interval time.Duration
	// Fails is true of a result that fails the round. The rest then have a quarter of the Interval to answer.
	Fails func(place int, status v1beta1.CheckStatus) bool
}

var errUnfinished = errors.New("it had not answered when another check failed")

// Measure returns a result for each check, and the places of those that were not waited for.
func (r Round) Measure(ctx context.Context, checks []Check) (statuses []v1beta1.CheckStatus, unfinished []int) {
	answers := fanout.Call[v1beta1.CheckStatus]{
		Ask: func(ctx context.Context, i int) v1beta1.CheckStatus {
			return checks[i].measure(ctx, r.Clients, r.Secret)
		},
		Decisive: r.Fails,
		Width:    maxConcurrent, Patience: r.Interval / 2, Period: r.Interval, Grace: r.Interval / 4,
	}.Run(ctx, len(checks))
	for i, answer := range answers {
		if answer == nil {
			answer = new(checks[i].status(v1beta1.CheckError, checks[i].errorMessage(errUnfinished)))
			unfinished = append(unfinished, i)
		}
		statuses = append(statuses, *answer)
	}
	return statuses, unfinished
}
