package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/cli/backtest"
	"github.com/haldane-cd/haldane/internal/cli/serviceproxy"
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// defaultSplitRange is how far back --split goes by default.
const defaultSplitRange = 6 * time.Hour

type backtestFlags struct {
	from, to, splitBy string
	split, useSecrets bool
	forwards          []string
}

func newBacktest(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "backtest NAME", Short: "Replay a Canary's analysis over the past", Args: oneCanary,
		ValidArgsFunction: e.completeCanary,
		Long: "Replay a Canary's analysis over a past range in Prometheus, and say what would have happened " +
			"and when.\n" +
			"If no metric has compare, it is tried with its defaults on those that can take it. Nothing is written.",
		Example: `  kubectl haldane backtest web --prometheus http://localhost:9090
  kubectl haldane backtest web --from 2026-03-02T14:00:00Z --to 2026-03-02T14:30:00Z
  kubectl haldane backtest web --split --from 24h`,
	}
	e.bindControllerArgs(cmd, addToDeploymentUsage)
	f, flags := backtestFlags{}, cmd.Flags()
	flags.StringVar(&f.from, "from", "",
		"Start of the range, in RFC 3339 or as an age such as 2h (default: the last run's start, or 6h with --split)")
	flags.StringVar(&f.to, "to", "",
		"End of the range, likewise (default: the last run's end if --from is left out, or else now)")
	flags.StringArrayVar(&f.forwards, serviceproxy.ForwardFlag, nil, serviceproxy.ForwardFlagUsage)
	flags.BoolVar(&f.useSecrets, serviceproxy.SecretsFlag, false, serviceproxy.SecretsFlagUsage)
	flags.BoolVar(&f.split, "split", false,
		"Compare one half of the primary's pods with the other, over and over, to count false alarms")
	flags.StringVar(&f.splitBy, "split-by", "", "Split as --split does, by the values of this label")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.split = f.split || f.splitBy != ""
		report, err := f.run(cmd.Context(), e, args[0])
		if err != nil {
			return err
		}
		return e.print(report, func() { e.printBacktest(report) })
	}
	return cmd
}

func (f backtestFlags) run(ctx context.Context, e *env, name string) (report backtestReport, err error) {
	c, err := e.connectAndDiscover(ctx)
	if err != nil {
		return report, err
	}
	canary, err := c.canary(ctx, name)
	if err != nil {
		return report, err
	}
	if ref := canary.Spec.PolicyRef; ref != nil && canary.Status.Plan == nil {
		return report, fmt.Errorf("the controller has not merged CanaryPolicy %s yet: see `kubectl haldane status`",
			ref.Name)
	}
	canary = canary.Planned()
	if report.From, report.To, err = f.timeRange(canary, time.Now()); err != nil {
		return report, err
	}
	replayed, err := f.analysisOf(ctx, c, canary, &report)
	if err != nil {
		return report, err
	}
	if f.split {
		report.Splits, err = replayed.Split(ctx, report.From, report.To, f.splitBy)
		return report, err
	}
	whole, thresholds, err := replayed.Release(ctx, report.From, report.To)
	report.Release, report.ThresholdsAlone = &whole, &thresholds
	return report, err
}

func (f backtestFlags) timeRange(c *v1beta1.Canary, now time.Time) (from, to time.Time, err error) {
	if to, err = parseTime("--to", cmp.Or(f.to, "0s"), now); err != nil {
		return from, to, err
	}
	switch history := c.Status.History; {
	case f.from != "":
		from, err = parseTime("--from", f.from, now)
	case f.split:
		from = to.Add(-defaultSplitRange)
	case len(history) == 0:
		err = errors.New("the Canary has no run in its history: give a range with --from, or use --split")
	default:
		last := history[len(history)-1]
		if from = last.StartedAt.Time; f.to == "" {
			to = last.EndedAt.Add(time.Second) // it is stored in whole seconds
		}
	}
	if to.After(now) {
		to = now
	}
	if err == nil && !from.Before(to) {
		err = errors.New("the range is empty: --from must be in the past, and earlier than --to")
	}
	return from.UTC(), to.UTC(), err
}

func parseTime(flag, text string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil {
		return now.Add(-age).Truncate(time.Second), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, fmt.Errorf("%s is %q: write a time such as 2026-03-02T14:00:00Z, or an age such as 90m", flag, text)
	}
	return at, nil
}

// analysisOf compiles the Canary's checks as the controller would, with the user's own rights.
func (f backtestFlags) analysisOf(
	ctx context.Context, c *cluster, canary *v1beta1.Canary, report *backtestReport,
) (backtest.Analysis, error) {
	controller := c.controllers.For(canary.Namespace)
	clients, err := serviceproxy.Clients(c.config, controller.Namespace, f.forwards)
	if err != nil {
		return backtest.Analysis{}, err
	}
	if statefulset.IsTarget(canary.Spec.TargetRef) {
		return backtest.Analysis{}, errors.New(
			"a StatefulSet cannot be replayed, since the Canary does not record which pods had which revision")
	}
	provider := cmp.Or(canary.Spec.Provider, canary.Status.Provider, controller.Provider)
	if provider == router.KnativeProvider {
		return backtest.Analysis{}, errors.New("a Knative Service cannot be replayed, " +
			"since its series are named after revisions that the Canary does not record")
	}
	r, err := registry.Lookup(provider)
	if err != nil {
		return backtest.Analysis{}, err
	}
	measuring := registry.Measuring(r, controller.Provider, canary)
	canary.Spec.SkipAnalysis = false
	env := analysis.Env{
		MetricsServer: controller.MetricsServer, NoCrossNamespaceRefs: controller.NoCrossNamespaceRefs,
		Provider: provider, Router: measuring, Template: c.replayableTemplates(ctx), Sharing: controller.Sharing,
	}
	report.Added = tryCompare(canary, env)
	replayed := backtest.Compile(canary, env, rollout.Features(r.Features()))
	checks := replayed.AllChecks()
	if err := f.checkUsable(checks); err != nil {
		return backtest.Analysis{}, err
	}
	if len(checks) == 0 || f.split && len(compare.Tests(canary)) == 0 {
		return backtest.Analysis{}, errors.New("the Canary has no metric to replay: add a built-in one, " +
			"or one whose MetricTemplate has spec.compare")
	}
	replayed.Clients, replayed.Secret = clients, serviceproxy.Secrets(c.kube)
	return replayed, nil
}

// checkUsable rejects an invalid check, and one that needs a Secret without --use-secrets: whoever wrote the
// MetricTemplate chose both the Secret and where it goes.
func (f backtestFlags) checkUsable(checks []analysis.Check) error {
	for _, check := range checks {
		switch {
		case check.Invalid != nil:
			return check.Invalid
		case check.Secret != nil && !f.useSecrets:
			return fmt.Errorf("metric %s needs Secret %s: pass --%s to read that, and send it from here to the "+
				"provider", check.Name, check.Secret, serviceproxy.SecretsFlag)
		}
	}
	return nil
}

// tryCompare turns compare on wherever it is valid, if the Canary has it nowhere, and returns those metrics' names.
func tryCompare(c *v1beta1.Canary, env analysis.Env) (names []string) {
	if len(compare.Tests(c)) > 0 {
		return nil
	}
	for i := range c.Spec.Analysis.Metrics {
		metric := &c.Spec.Analysis.Metrics[i]
		if metric.Compare = (&v1beta1.MetricCompare{}); analysis.Compile(c, env)[i].Invalid != nil {
			metric.Compare = nil
		} else {
			names = append(names, metric.Name)
		}
	}
	return names
}

func (c *cluster) replayableTemplates(ctx context.Context) func(string, string) (*v1beta1.MetricTemplate, error) {
	read := map[string]*v1beta1.MetricTemplate{}
	return func(namespace, name string) (*v1beta1.MetricTemplate, error) {
		if template := read[namespace+"/"+name]; template != nil {
			return template, nil
		}
		template, err := c.canaries.FlaggerV1beta1().MetricTemplates(namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		case template.Spec.Provider.Type != provider.Prometheus:
			return nil, fmt.Errorf("its provider is %s, and only Prometheus can be replayed",
				template.Spec.Provider.Type)
		}
		read[namespace+"/"+name] = template
		return template, nil
	}
}

// backtestReport has either Splits, or Release and ThresholdsAlone.
type backtestReport struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Added names the metrics that were given compare for this replay.
	Added           []string         `json:"compareAddedTo,omitempty"`
	Release         *backtest.Trial  `json:"release,omitempty"`
	ThresholdsAlone *backtest.Trial  `json:"thresholdsAlone,omitempty"`
	Splits          []backtest.Trial `json:"splits,omitempty"`
}

func (e *env) printBacktest(r backtestReport) {
	e.printf("From %s to %s", r.From.Format(time.RFC3339), r.To.Format(time.RFC3339))
	if len(r.Added) > 0 {
		e.printf(", with compare: {} added to %s", oneLine(strings.Join(r.Added, ", ")))
	}
	e.printf("\n\n")
	if r.Release == nil {
		e.printSplits(r.Splits)
		return
	}
	if len(r.Release.Comparisons) > 0 {
		e.printTrial("With compare", *r.Release)
	}
	e.printTrial("By thresholds alone", *r.ThresholdsAlone)
}

func (e *env) printSplits(trials []backtest.Trial) {
	counts := map[backtest.Outcome]int{}
	for _, trial := range trials {
		if counts[trial.Outcome]++; trial.Outcome == backtest.RolledBack {
			e.printTrial("False alarm", trial)
		}
	}
	finished := len(trials) - counts[backtest.Unfinished]
	if finished == 0 {
		e.printTrial("No run fits in the range", trials[0])
		return
	}
	share := func(outcome backtest.Outcome) string {
		return fmt.Sprintf("%d (%.1f%%)", counts[outcome], 100*float64(counts[outcome])/float64(finished))
	}
	e.printf("Of %d runs of the primary against itself:\n%s", finished, e.table("  ", [][]cell{
		cells("Promoted", share(backtest.Promoted)),
		cells("Rolled back as worse", share(backtest.RolledBack)),
		cells("Had no proof in time", share(backtest.Unproven)),
	}))
}

func (e *env) printTrial(title string, trial backtest.Trial) {
	outcome := cmp.Or(map[backtest.Outcome]cell{
		backtest.Promoted: {"promoted", green}, backtest.Unfinished: {"undecided", yellow},
	}[trial.Outcome], cell{"rolled back", red})
	e.printf("%s: %s after %s, at %s: %s\n", title, e.colourize(outcome.colour, outcome.text),
		trial.End.Sub(trial.Start).Round(time.Second), trial.End.UTC().Format(time.RFC3339), oneLine(trial.Reason))
	for _, c := range trial.Comparisons {
		e.printf("  %s: %s\n", oneLine(c.Name), oneLine(c.Message))
	}
}
