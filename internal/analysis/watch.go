package analysis

import (
	"cmp"
	"errors"
	"math"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ForWatch returns the checks of Compile as they measure the primary, after a promotion. One that cannot has
// Unwatched set, and is only shown.
func ForWatch(c *v1beta1.Canary, env Env) []Check {
	checks := Compile(c, env)
	for i, metric := range c.Spec.Analysis.Metrics {
		canary := checks[i]
		metric.Compare = nil // there is no other side
		checks[i] = compiler{canary: c, metric: metric, index: i, env: env, ofPrimary: true}.compile()
		checks[i].bounds = canary.bounds
		if canary.Invalid == nil {
			checks[i].Unwatched = cmp.Or(errors.Unwrap(checks[i].Invalid), whyUnwatched(canary, checks[i], env))
		}
	}
	return checks
}

var errNoPrimarySeries = errors.New("the router does not count the primary's requests apart: " +
	"use a MetricTemplate that has {{ workload }} or {{ pods }}")

func whyUnwatched(canary, primary Check, env Env) error {
	switch {
	case math.IsInf(canary.bounds.min, 0) && math.IsInf(canary.bounds.max, 0):
		return errors.New("it has no bounds, and there is no other side to compare with: give it a thresholdRange")
	case primary.requests == nil && primary.subject.router == router.KnativeProvider:
		return errors.New("no value in a query names the primary of a Knative Service: use a built-in check")
	// In place, the updated pods are all the pods by then.
	case primary.query.Text == canary.query.Text && env.Sides == nil:
		return errors.New("its query does not follow the primary: select by {{ workload }} or {{ pods }} in it")
	default:
		return nil
	}
}

func (c Check) unwatchedStatus() v1beta1.CheckStatus {
	status := c.status(v1beta1.CheckPending, "metric "+c.Name+" is not watched: "+c.Unwatched.Error())
	status.DryRun = true
	return status
}
