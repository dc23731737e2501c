package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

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
	leave, err := check.awaitTurn(ctx)
	if err != nil {
		return "" // a crowd at the provider says nothing of the series
	}
	defer leave()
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
