package convert

import (
	"fmt"
	"strconv"
	"time"

	"github.com/haldane-cd/haldane/internal/cli/convert/condition"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// check is one of Argo's metrics, converted.
type check struct {
	at field
	// metric has only a name if job, the name of a CronJob, is set.
	metric     v1beta1.CanaryMetric
	job        string
	jobTimeout v1beta1.Duration
	// followsPods is true of a query that can be asked about either side.
	followsPods bool

	interval, delay time.Duration
	// count is 0 for no end.
	count, failureLimit int
}

// errorRetry is how soon Argo measures again after an error.
const errorRetry = 10 * time.Second

func (a *app) convertMetric(f field, args arguments, dryRun bool) (check, *obstacle) {
	r := &resolver{args: args}
	c := check{at: f, metric: v1beta1.CanaryMetric{Name: f.get("name").text(), DryRun: dryRun}}
	c.readSchedule(r)
	if r.blocked != nil {
		return c, r.blocked
	}
	if job := f.get("provider", "job"); job.exists() {
		a.convertJob(&c, job, r)
		return c, r.blocked
	}
	bounds := c.readConditions(r)
	spec := a.convertProvider(&source{resolver: r, app: a, check: &c, subject: bounds.Subject})
	if r.blocked != nil {
		return c, r.blocked
	}
	template := a.add(v1beta1.SchemeGroupVersion.WithKind("MetricTemplate"), c.metric.Name, fields.Encode(&spec))
	c.metric.TemplateRef = &v1beta1.CrossNamespaceObjectReference{Name: template.GetName()}
	a.queries = append(a.queries, c)
	return c, nil
}

func (c *check) readSchedule(r *resolver) {
	duration := func(key string) time.Duration {
		if f := r.resolved(c.at.get(key)); r.blocked == nil && f.value != "" {
			return f.duration()
		}
		return 0
	}
	number := func(key string, fallback int) int {
		f := r.resolved(c.at.get(key))
		if !f.exists() || r.blocked != nil {
			return fallback
		}
		n, err := strconv.Atoi(fmt.Sprint(f.value))
		if err != nil || n < -1 || n > maxCount {
			f.invalid("must be a whole number, up to %d", maxCount)
		}
		return n
	}
	c.interval, c.delay = duration("interval"), duration("initialDelay")
	if c.count = max(number("count", 0), 0); c.interval == 0 {
		c.count = 1
	}
	if c.interval > maxInterval {
		c.at.get("interval").invalid("must be at most %s", durationOf(maxInterval))
	}
	c.failureLimit = number("failureLimit", 0)
	if number("consecutiveSuccessLimit", 0) > 0 {
		r.block(c.at.get("consecutiveSuccessLimit"), "Haldane does not wait for a run of successes",
			"use count and failureLimit")
	}
	number("inconclusiveLimit", 0) // conditions that can be inconclusive are reported
	c.metric.ErrorTimeout = durationOf(max(time.Duration(number("consecutiveErrorLimit", 4))*errorRetry, time.Second))
}

// These keep count times interval within a Duration.
const (
	maxCount    = 100_000
	maxInterval = 24 * time.Hour
)

// judges is false of a metric whose result has no effect.
func (c check) judges() bool { return !c.metric.DryRun }

func (c *check) readConditions(r *resolver) condition.Bounds {
	success, failure := c.at.get("successCondition"), c.at.get("failureCondition")
	bounds, err := condition.Parse(r.text(success), r.text(failure))
	at := success
	if !at.exists() {
		at = failure
	}
	if err != nil {
		r.block(at, err.Error(), "have the query give one number, and compare that with a bound")
		return bounds
	}
	if bounds.Inconclusive {
		failure.differs("make the two conditions meet",
			"a value that meets neither condition fails the round, where Argo would pause")
	}
	c.metric.ThresholdRange = &v1beta1.ThresholdRange{Min: bounds.Min, Max: bounds.Max}
	c.setNoData(at, bounds)
	if c.judges() && (c.failureLimit < 0 || c.count > 0 && c.failureLimit >= c.count) {
		c.metric.DryRun = true
		c.at.get("failureLimit").note("", "can never be exceeded, so the metric becomes a dryRun")
	}
	return bounds
}

// setNoData lets no data pass if a condition says so in as many words. To Haldane, NaN is no data too.
func (c *check) setNoData(at field, bounds condition.Bounds) {
	verdict := "fail"
	if bounds.PassesEmpty || bounds.PassesNaN && bounds.NamesNaN {
		c.metric.OnNoData, verdict = v1beta1.NoDataPass, "pass"
	}
	if bounds.PassesEmpty != bounds.PassesNaN && c.judges() && c.at.get("provider", "prometheus").exists() {
		at.differs("check the metric's onNoData",
			"lets only one of NaN and an empty result pass, and under Haldane both %s", verdict)
	}
}
