package doctor

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"strings"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

const scaledObjectKind = "ScaledObject"

// checkScaler asks each query that the primary's copy has, or would be given.
func (e *canaryChecker) checkScaler(ctx context.Context) {
	c := e.view.Canary
	resource, name := scaler.Kinds[scaledObjectKind].Type().Resource, c.Spec.AutoscalerRef.Name+workload.Suffix
	switch status, why := condition(e.runner.Object(resource, name), string(kedav1.ConditionReady)); status {
	case "True":
		e.note("scaler", Pass, "KEDA says that ScaledObject %s is ready", name)
	case "False": // while the primary's queries are checked, also for one that gives no data
		e.note("scaler", Fail, "KEDA says that ScaledObject %s is not ready: %s", name, why)
	}
	if _, err := e.runner.Reconcile(c.Name); err != nil {
		e.note("scaler", Skip, "%v", err)
		return
	}
	clients := e.clients(e.kedaNamespace)
	for _, trigger := range dryrun.TriggersOf(e.runner.Object(resource, name)) {
		switch subject := "trigger " + trigger.Name; {
		case trigger.Type == "cpu" || trigger.Type == "memory" || trigger.Type == "cron" || scaler.IsProbe(trigger.Name):
		case trigger.Type != provider.Prometheus:
			e.note(subject, Skip, "only prometheus triggers are asked")
		case trigger.AuthenticationRef != nil || trigger.Metadata["authModes"] != "":
			e.note(subject, Skip, "it has credentials, which are KEDA's to send")
		default:
			verdict, message := e.checkTrigger(ctx, clients, trigger.Metadata)
			e.note(subject, verdict, "%s", message)
		}
	}
}

func (e *canaryChecker) checkTrigger(ctx context.Context, clients *httpclient.Clients, metadata map[string]string) (Verdict, string) {
	var series []provider.Series
	source, err := provider.New(providerOf(metadata))
	if err == nil {
		series, err = source.Query(ctx, clients, provider.Query{Text: metadata["query"]})
	}
	switch query := oneLine(metadata["query"]); {
	case err != nil:
		return queryFailure(err.Error())
	case len(series) > 1:
		return Fail, fmt.Sprintf("the primary's query gives %d series, and KEDA takes only one: sum them, in: %s", len(series), query)
	case len(series) == 1 && !math.IsNaN(series[0].Value):
		return Pass, fmt.Sprintf("%.4g for the primary", series[0].Value)
	case e.view.Observation.Stable.Available == 0:
		return Skip, "Prometheus answers, but the primary has no pods to measure yet"
	default:
		return Fail, "no data for the primary, so KEDA would not scale it up: correct the trigger, or set primaryScalerQueries, in place of: " + query
	}
}

// providerOf reads the keys of KEDA's prometheus trigger that say where and how to ask.
func providerOf(metadata map[string]string) provider.Config {
	config := provider.Config{
		Type: provider.Prometheus, Address: metadata["serverAddress"],
		Headers: parsePairs(metadata["customHeaders"]), InsecureSkipVerify: metadata["unsafeSsl"] == "true",
	}
	parameters := url.Values(parsePairs(metadata["queryParameters"]))
	if namespace := metadata["namespace"]; namespace != "" {
		parameters.Set("namespace", namespace)
	}
	if len(parameters) > 0 {
		config.Address += "?" + parameters.Encode()
	}
	return config
}

// parsePairs reads a=b,c=d.
func parsePairs(list string) map[string][]string {
	values := map[string][]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			values[strings.TrimSpace(key)] = []string{strings.TrimSpace(value)}
		}
	}
	return values
}
