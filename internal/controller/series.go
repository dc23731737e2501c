package controller

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/rollout"
)

// seriesPeriod paces the looks for series. It is long, so that those of a whole fleet do not crowd out its checks.
const seriesPeriod = 5 * time.Minute

// findSeries returns why the built-in checks would have no data, or nothing once they would.
func (c taskCall) findSeries(ctx context.Context) string {
	// The interval is the user's own measure of how long metrics take.
	timeout := min(max(3*c.canary.Interval(), 20*time.Second), 2*time.Minute)
	pause := wait.Backoff{Duration: timeout / 4, Steps: math.MaxInt32}
	if c.Series == rollout.AwaitSeries {
		pause.Factor, pause.Cap = 1.5, seriesPeriod
	}
	for began := time.Now(); ; {
		missing := analysis.MissingSeries(ctx, c.clients, c.checksEvery(seriesPeriod))
		if missing == "" || c.Series == rollout.FindSeries && time.Since(began) >= timeout {
			return missing
		}
		select {
		case <-time.After(pause.Step()):
		case <-ctx.Done():
			return missing
		}
	}
}
