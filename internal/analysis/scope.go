package analysis

import (
	"context"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/analysis/pace"
	"github.com/haldane-cd/haldane/internal/remote/provider"
)

// As returns the checks with leave to ask as the controller, where their providers allow that.
func As(identity *provider.Identity, checks []Check) []Check {
	checks = slices.Clone(checks)
	for i := range checks {
		checks[i].query.Identity = identity
	}
	return checks
}

// Paced returns checks that wait for their turn at their providers, as ones that are made once in each period.
func Paced(gates *pace.Gates, period time.Duration, checks []Check) []Check {
	checks = slices.Clone(checks)
	for i, check := range checks {
		checks[i].turn = func(ctx context.Context) (func(), error) {
			return gates.Enter(ctx, check.Dialect()+" "+check.address, period)
		}
	}
	return checks
}

func (c Check) awaitTurn(ctx context.Context) (leave func(), err error) {
	if c.turn == nil {
		return func() {}, nil
	}
	return c.turn(ctx)
}
