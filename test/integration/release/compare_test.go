package release

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/cli/backtest"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestCompareRollsBackBeforeAnyRoundAndPromotesOnProof(t *testing.T) {
	a := newApp(t)
	a.analysis().Interval, a.analysis().StepWeights = "1h", []int32{50}
	a.analysis().Metrics = []v1beta1.CanaryMetric{{
		Name: v1beta1.RequestSuccessRateMetric, Interval: "5s", OnNoData: v1beta1.NoDataHold,
		Compare: &v1beta1.MetricCompare{Warmup: "0s", PromoteBelow: new(10.0)},
	}}
	a.install()
	a.serve()
	a.push("bad")
	if reason := a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason; !strings.Contains(reason,
		"requests failed, against 0% of the primary's") {
		t.Errorf("the reason is %q", reason)
	}
	if weights := a.statuses.weights(); len(weights) < 4 || weights[1] != 50 || weights[2] == 0 || weights[2] > 10 {
		t.Errorf("the weights were %v, with no step back from 50", weights)
	}
	// The replay's windows begin later than the run's, so it may lack the one that decided.
	replayed := a.pluginExits(cli.ExitOK, "backtest", a.name, a.sandboxArgs(), "--to", "0s")
	if !strings.Contains(replayed, "requests failed, against 0% of the primary's") ||
		!strings.Contains(replayed, "By thresholds alone: undecided") {
		t.Errorf("a backtest of that run says:\n%s", replayed)
	}

	a.analysis().Interval = "2s"
	a.applyObject(a.canary)
	a.push("2")
	assert.Equal(t, "the reason", a.awaitRun(2, v1beta1.OutcomePromoted).Reason, "it passed its analysis")
	if c := a.status().Comparisons[0]; c.Verdict != v1beta1.VerdictWithinTolerance || c.Canary.Bad != 0 ||
		len(c.Trail) == 0 {
		t.Errorf("the evidence is %+v", c)
	}
}

// recordPods gives Prometheus 24 minutes in which each pod served 1,000 requests a scrape, and failed so many.
func (a *app) recordPods(start time.Time, failures map[string]int) {
	a.t.Helper()
	var matrix model.Matrix
	for pod, failed := range failures {
		for status, each := range map[model.LabelValue]int{"200": 1000 - failed, "500": failed} {
			stream := &model.SampleStream{Metric: model.Metric{
				model.MetricNameLabel: "jobs_total", "namespace": model.LabelValue(a.namespace),
				"pod": model.LabelValue(pod), "status": status,
			}}
			for i := range 96 {
				at := start.Add(time.Duration(i) * 15 * time.Second)
				stream.Values = append(stream.Values, model.SamplePair{
					Timestamp: model.TimeFromUnixNano(at.UnixNano()), Value: model.SampleValue(i * each),
				})
			}
			matrix = append(matrix, stream)
		}
	}
	assert.Must(a.t, a.Record(a.t.Context(), matrix))
}

const jobsTemplate = `
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: jobs}
spec:
  provider: {type: prometheus, address: %s}
  query: |
    100 * sum(rate(jobs_total{namespace="{{ namespace }}", pod!~".*primary.*", status="500"}[1m]))
        / sum(rate(jobs_total{namespace="{{ namespace }}", pod!~".*primary.*"}[1m]))
  compare:
    bad: jobs_total{namespace="{{ namespace }}", pod=~"{{ pods }}", status="500"}
    total: jobs_total{namespace="{{ namespace }}", pod=~"{{ pods }}"}
`

// appWithHistory returns an app, with no compare in its spec, whose pods have a past, and the arguments that replay it.
func appWithHistory(t *testing.T, failures map[string]int) (*app, []string) {
	t.Helper()
	a := newApp(t)
	start := time.Now().Add(-25 * time.Minute).Truncate(time.Second)
	a.canary.Spec.Suspend, a.canary.Spec.Provider = true, "traefik" // a backtest needs no pods
	*a.analysis() = v1beta1.CanaryAnalysis{Interval: "1m", Threshold: 5, StepWeight: 10, MaxWeight: 50,
		Metrics: []v1beta1.CanaryMetric{
			{Name: "jobs", Threshold: 2, TemplateRef: &v1beta1.CrossNamespaceObjectReference{Name: "jobs"}},
		}}
	a.apply(fmt.Sprintf(jobsTemplate, a.PrometheusURL))
	a.applyObject(a.canary)
	a.recordPods(start, failures)
	return a, []string{"backtest", a.name, "--from", start.Add(time.Minute).
		Format(time.RFC3339), "--to", start.Add(23 * time.Minute).Format(time.RFC3339)}
}

type backtestReport struct {
	Release, ThresholdsAlone backtest.Trial
	Splits                   []backtest.Trial
}

func TestBacktestFindsWhatThresholdsMissed(t *testing.T) {
	a, args := appWithHistory(t,
		map[string]int{"web-5f7b86d9c4-aaaaa": 10, "web-primary-7c9d5b6f4-bbbbb": 2, "web-primary-7c9d5b6f4-ccccc": 2})
	report := pluginJSON[backtestReport](a, args...)
	describe := func(trial backtest.Trial) string { return fmt.Sprint(trial.Outcome, " ", trial.End.Sub(trial.Start)) }
	assert.Equal(t, "with compare", describe(report.Release), "RolledBack 2m15s")
	assert.Equal(t, "by thresholds", describe(report.ThresholdsAlone), "Promoted 5m0s")

	text := a.pluginExits(cli.ExitOK, append(args, "--split")...)
	for _, want := range []string{
		"with compare: {} added to jobs", "Of 4 runs of the primary against itself", "4 (100.0%)",
	} {
		if !strings.Contains(text, want) || strings.Contains(text, "False alarm") {
			t.Errorf("the split lacks %q, or has a false alarm:\n%s", want, text)
		}
	}
	for want, more := range map[string][]string{
		"fewer than two of its pods":        {"--split-by", "namespace"},
		"no metric has data on the canary":  {"--from", "3h", "--to", "179m"},
		"the range is empty":                {"--from", "0s"},
		`--from is "noon": write a time su`: {"--from", "noon"},
	} {
		if text := a.pluginExits(cli.ExitError, append(args, more...)...); !strings.Contains(text, want) {
			t.Errorf("with %v, got %q, want %q", more, text, want)
		}
	}
}

func TestBacktestShowsTheFalseAlarmsOfUnequalPods(t *testing.T) {
	a, args := appWithHistory(t, map[string]int{"web-primary-7c9d5b6f4-bbbbb": 2, "web-primary-7c9d5b6f4-ccccc": 40})
	outcomes := map[backtest.Outcome]int{}
	for _, trial := range pluginJSON[backtestReport](a, append(args, "--split")...).Splits {
		outcomes[trial.Outcome]++
	}
	if outcomes[backtest.RolledBack] == 0 || outcomes[backtest.Promoted] == 0 {
		t.Errorf("each pod should sometimes play the canary, but the outcomes are %v", outcomes)
	}
}
