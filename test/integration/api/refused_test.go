package api_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// refused gives, for each manifest, the field under spec that the error must name, and part of its message.
var refused = map[string]struct {
	manifest
	field, says string
}{
	"no target":        {canary("targetRef: null"), "targetRef", "Required"},
	"unnamed target":   {canary("targetRef: {name: ''}"), "targetRef.name", "must name the workload"},
	"target kind":      {canary("targetRef: {kind: deployment}"), "targetRef.kind", "must be Deployment,"},
	"unknown provider": {canary("provider: gatewayapi"), "provider", `"gatewayapi:v1"`},
	"ingress kind": {canary("ingressRef: {apiVersion: v1, kind: Service, name: a}"), "ingressRef.kind",
		"must be Ingress"},
	"route kind": {canary("routeRef: {apiVersion: v1, kind: HTTPRoute, name: a}"), "routeRef.kind",
		"must be ApisixRoute"},
	"scaler kind": {canary("autoscalerRef: {apiVersion: v1, kind: HPA, name: a}"), "autoscalerRef.kind",
		"HorizontalPodAutoscaler"},
	"scaler min > max": {canary(scaler("{minReplicas: 5, maxReplicas: 2}")),
		"autoscalerRef.primaryScalerReplicas.minReplicas", "above maxReplicas"},
	"scaler min < 0": {canary(scaler("{minReplicas: -1}")), "autoscalerRef.primaryScalerReplicas.minReplicas",
		"or equal to 0"},
	"scaler max 0": {canary(scaler("{maxReplicas: 0}")), "autoscalerRef.primaryScalerReplicas.maxReplicas",
		"or equal to 1"},
	"negative drain": {canary("drainSeconds: -1"), "drainSeconds", "or equal to 0"},
	"huge deadline": {canary("progressDeadlineSeconds: 3000000000"), "progressDeadlineSeconds",
		"less than or equal to"},

	"no windows": {canary("releaseWindows: {timeZone: UTC}"), "releaseWindows", "at least one window"},
	"unknown zone": {canary("releaseWindows: {timeZone: Europe/Berln, deny: [{start: '0 0 * * sat', " +
		"duration: 48h}]}"), "releaseWindows.timeZone", "tz database"},
	"offset for a zone": {canary("releaseWindows: {timeZone: '+02:00', deny: [{start: '0 0 * * sat', duration: 48h}]}"),
		"releaseWindows.timeZone", "tz database"},
	"six cron fields": {canary("releaseWindows: {allow: [{start: '0 0 9 * * mon', duration: 1h}]}"),
		"releaseWindows.allow[0].start", "five fields"},
	"empty window": {canary("releaseWindows: {allow: [{start: '0 9 * * *', duration: 0s}]}"),
		"releaseWindows.allow[0].duration", "at least 1m"},

	"Knative target alone":   {canary(knativeTarget), "provider", "must be knative"},
	"Knative provider alone": {canary("provider: knative"), "provider", "and only then"},
	"Knative with a scaler": {canary("provider: knative, " + knativeTarget + ", " + scaler("{}")), "autoscalerRef",
		"remove autoscalerRef"},

	"no analysis": {
		canary("analysis: null"),
		"analysis",
		"Required value: set analysis, or name a CanaryPolicy",
	},
	"no interval":        {analysis("interval: null"), "analysis.interval", "Required"},
	"no threshold":       {analysis("threshold: null"), "analysis.threshold", "Required"},
	"negative threshold": {analysis("threshold: -1"), "analysis.threshold", "or equal to 0"},
	"no strategy":        {strategy(""), "analysis", "set one of steps, iterations, stepWeight and stepWeights"},
	"iterations, stepWeight": {analysis("iterations: 3"), "analysis",
		"only one of steps, iterations, stepWeight and stepWeights"},
	"stepWeight, stepWeights": {analysis("stepWeights: [10]"), "analysis", "only one of"},
	"iterations, stepWeights": {strategy("iterations: 3, stepWeights: [10]"), "analysis", "only one of"},
	"iterations 0": {canary("provider: istio, analysis: {stepWeight: null, iterations: 0}"),
		"analysis.iterations", "at least 1"},
	"iterations -1": {strategy("iterations: -1"), "analysis.iterations", "or equal to 0"},
	"stepWeight 0":  {analysis("stepWeight: 0"), "analysis.stepWeight", "at least 1"},
	"skipAnalysis false": {canary("skipAnalysis: false, analysis: {stepWeight: 0}"), "analysis.stepWeight",
		"at least 1"},
	"stepWeight 150": {analysis("stepWeight: 150"), "analysis.stepWeight", "or equal to 100"},
	"stepWeight 2.5": {analysis("stepWeight: 2.5"), "analysis.stepWeight", "integer"},
	"stepWeight -5":  {analysis("stepWeight: -5"), "analysis.stepWeight", "or equal to 0"},
	"maxWeight 150":  {analysis("maxWeight: 150"), "analysis.maxWeight", "or equal to 100"},
	"promotion step 101": {analysis("stepWeightPromotion: 101"), "analysis.stepWeightPromotion",
		"or equal to 100"},
	"mirrorWeight 101": {analysis("mirrorWeight: 101"), "analysis.mirrorWeight", "or equal to 100"},
	"ready threshold 101": {analysis("canaryReadyThreshold: 101"), "analysis.canaryReadyThreshold",
		"or equal to 100"},
	"stepWeights fall":     {strategy("stepWeights: [10, 50, 20]"), "analysis.stepWeights", "above the one before"},
	"stepWeights repeat":   {strategy("stepWeights: [10, 10, 20]"), "analysis.stepWeights", "above the one before"},
	"stepWeights from 0":   {strategy("stepWeights: [0, 10]"), "analysis.stepWeights", "at least 1"},
	"stepWeights empty":    {strategy("stepWeights: []"), "analysis.stepWeights", "at least 1"},
	"stepWeights to 150":   {strategy("stepWeights: [10, 150]"), "analysis.stepWeights[1]", "or equal to 100"},
	"stepWeights from 0.5": {strategy("stepWeights: [0.5, 10]"), "analysis.stepWeights[0]", "integer"},

	"no steps":          {strategy("steps: []"), "analysis.steps", "at least 1"},
	"too many steps":    {strategy("steps: " + list(51, "{}")), "analysis.steps", "at most 50"},
	"steps, stepWeight": {analysis("steps: [{}]"), "analysis", "only one of steps,"},
	"steps, iterations": {strategy("steps: [{}], iterations: 1"), "analysis", "only one of steps,"},
	"steps, atWeights": {strategy("steps: [{}], manualGates: {atWeights: [5]}"), "analysis.manualGates.atWeights",
		"set approve on a step"},
	"steps, mirror":      {strategy("steps: [{}], mirror: true"), "analysis.mirror", "set mirror on a step"},
	"steps, finishEarly": {strategy("steps: [{}], finishEarly: true"), "analysis.finishEarly", "use stepWeights"},
	"step's weight 101":  {step("weight: 101"), "analysis.steps[0].weight", "or equal to 100"},
	"mirror and weight":  {step("mirror: true, weight: 5"), "analysis.steps[0].weight", "make them two steps"},
	"match at 0":         {step("weight: 0, " + qaMatch), "analysis.steps[0].weight", "remove weight"},
	"step's empty match": {step("match: []"), "analysis.steps[0].match", "at least 1"},
	"step's header test": {step("match: [{headers: {a: {}}}]"), "analysis.steps[0].match[0].headers[a]",
		"exactly one of"},
	"step's duration": {step("duration: 1d"), "analysis.steps[0].duration", "such as 30s"},
	"no pods":         {step("pods: 0"), "analysis.steps[0].pods", "or equal to 1"},
	"step's compare": {step("metrics: [{name: a}, {name: b, compare: {}}]"), "analysis.steps[0].metrics",
		"move that metric"},
	"step's hook type": {step("webhooks: [{name: a, url: 'http://b', type: post-rollout}]"),
		"analysis.steps[0].webhooks", "move any other"},
	"step's migration": {step("webhooks: [{name: a, type: pre-start, job: {spec: {}}}]"),
		"analysis.steps[0].webhooks", "move any other"},
	"step's hook with no URL": {step("webhooks: [{name: a}]"), "analysis.steps[0].webhooks[0].url", "set url or job"},
	"too many hooks in a step": {step("webhooks: " + list(11, "{name: a, url: 'http://b'}")),
		"analysis.steps[0].webhooks", "at most 10"},
	"watch in days":     {analysis("watch: 1d"), "analysis.watch", "such as 30s"},
	"window of eleven":  {analysis("rollbackWindow: {revisions: 11}"), "analysis.rollbackWindow.revisions", "to 10"},
	"window of no size": {analysis("rollbackWindow: {}"), "analysis.rollbackWindow.revisions", "Required"},

	"pre-start URL":      {webhook("type: pre-start"), "analysis.webhooks[0].job", "use confirm-rollout"},
	"Job from no source": {jobHook("", ""), "analysis.webhooks[0].job", "exactly one of spec, cronJobRef and"},
	"revision and CronJob": {jobHook("", "fromRevision: {args: [a]}, cronJobRef: {name: b}"),
		"analysis.webhooks[0].job", "exactly one"},
	"revision with no command": {jobHook("pre-start", "fromRevision: {container: app}"),
		"analysis.webhooks[0].job.fromRevision.command", "would start the app itself"},
	"revision's empty command": {jobHook("pre-start", "fromRevision: {command: []}"),
		"analysis.webhooks[0].job.fromRevision.command", "at least 1"},

	"unnamed policy": {canary("policyRef: {name: ''}"), "policyRef.name", "at least 1"},
	"policyRef, stepWeight 0": {
		canary("policyRef: {name: a}, analysis: {stepWeight: 0}"),
		"analysis.stepWeight",
		"at least 1",
	},
	"policyRef, two strategies":   {withPolicy("steps: [{}], iterations: 1"), "analysis", "only one of"},
	"policy with no analysis":     {policy("analysis: null"), "analysis", "Required"},
	"policy's stepWeight 0":       {policy("analysis: {stepWeight: 0}"), "analysis.stepWeight", "never advances"},
	"policy's iterations 0":       {policy("analysis: {iterations: 0}"), "analysis.iterations", "at least 1"},
	"policy's empty stepWeights":  {policy("analysis: {stepWeights: []}"), "analysis.stepWeights", "at least 1"},
	"policy's stepWeights from 0": {policy("analysis: {stepWeights: [0, 5]}"), "analysis.stepWeights", "at least 1"},
	"policy's step": {policy("analysis: {steps: [{mirror: true, weight: 5}]}"), "analysis.steps[0].weight",
		"make them two steps"},
	"lock on no field": {policy("locked: [skipAnalysis]"), "locked[0]", `"threshold"`},

	"interval in words":  {analysis("interval: 5 minutes"), "analysis.interval", "such as 30s, 5m or 1h30m"},
	"interval as number": {analysis("interval: 60"), "analysis.interval", "string"},
	"warmup":             {analysis("warmup: soon"), "analysis.warmup", "such as 30s"},
	"errorTimeout":       {metric("errorTimeout: 1d"), "analysis.metrics[0].errorTimeout", "such as 30s"},
	"metric interval":    {metric("interval: 1 m"), "analysis.metrics[0].interval", "such as 30s"},
	"hook timeout":       {webhook("timeout: '30'"), "analysis.webhooks[0].timeout", "such as 30s"},

	"min > max": {metric("thresholdRange: {min: 99.5, max: 99}"), "analysis.metrics[0].thresholdRange.min",
		"above max"},
	"narrow promotion": {metric("compare: {promotionTolerance: 1.5}"),
		"analysis.metrics[0].compare.promotionTolerance", "above tolerance"},
	"confidence":       {metric("compare: {confidence: 0.95}"), "analysis.metrics[0].compare.confidence", "80"},
	"onNoData":         {analysis("onNoData: ignore"), "analysis.onNoData", `"fail", "hold", "pass"`},
	"onError":          {metric("onError: pass"), "analysis.metrics[0].onError", `"hold", "fail"`},
	"too many metrics": {analysis("metrics: " + list(257, "{name: a}")), "analysis.metrics", "at most 256"},
	"hook type":        {webhook("type: prerollout"), "analysis.webhooks[0].type", `"pre-rollout"`},
	"hook retries":     {webhook("retries: -1"), "analysis.webhooks[0].retries", "or equal to 0"},
	"hook with no URL": {analysis("webhooks: [{name: a}]"), "analysis.webhooks[0].url", "Required"},
	"URL and Job": {analysis("webhooks: [{name: a, url: 'http://b', job: {spec: {}}}]"),
		"analysis.webhooks[0].job", "only name"},
	"Job as a gate": {analysis("webhooks: [{name: a, type: confirm-promotion, job: {spec: {}}}]"),
		"analysis.webhooks[0].type", "pre-rollout"},
	"Job from two sources": {analysis("webhooks: [{name: a, job: {spec: {}, cronJobRef: {name: b}}}]"),
		"analysis.webhooks[0].job", "exactly one"},
	"URL with no scheme": {analysis("webhooks: [{name: a, url: tester.test/gate}]"), "analysis.webhooks[0].url",
		"http://"},
	"severity": {analysis("alerts: [{name: a, severity: warning, providerRef: {name: b}}]"),
		"analysis.alerts[0].severity", `"warn"`},
	"equal cookie names": {analysis("sessionAffinity: {cookieName: a, primaryCookieName: a}"),
		"analysis.sessionAffinity.primaryCookieName", "differ from cookieName"},
	"no cookie name": {analysis("sessionAffinity: {cookieName: ''}"), "analysis.sessionAffinity.cookieName",
		"at least 1"},
	"two header tests": {analysis("match: [{headers: {a: {exact: b, suffix: c}}}]"), "analysis.match[0].headers[a]",
		"exactly one of"},
	"no header test": {analysis("match: [{headers: {a: {}}}]"), "analysis.match[0].headers[a]", "exactly one of"},

	"no port":           {service("port: null"), "service.port", "Required"},
	"port 0":            {service("port: 0"), "service.port", "1 to 65535"},
	"port 70000":        {service("port: 70000"), "service.port", "or equal to 65535"},
	"port by name":      {service("port: http"), "service.port", "integer"},
	"targetPort 70000":  {service("targetPort: 70000"), "service.targetPort", "1 to 65535"},
	"targetPort quoted": {service("targetPort: '8080'"), "service.targetPort", "without quotes"},
	"service name":      {service("name: My_App"), "service.name", "lower-case"},
	"two uri tests":     {service("match: [{uri: {exact: /a, prefix: /b}}]"), "service.match[0].uri", "only one of"},
	"empty origin": {service("corsPolicy: {allowOrigins: [{}]}"), "service.corsPolicy.allowOrigins",
		"needs one of"},
	"gateway port 0": {service("gatewayRefs: [{name: a, port: 0}]"), "service.gatewayRefs[0].port",
		"or equal to 1"},
	"too many gateways": {service("gatewayRefs: " + list(33, "{name: g#}")), "service.gatewayRefs", "at most 32"},
	"mirror has no port": {service("mirror: [{backendRef: {name: a}}]"), "service.mirror[0].backendRef.port",
		"needs a port"},
	"two balancers": {balancer("simple: RANDOM, consistentHash: {useSourceIp: true}"),
		"service.trafficPolicy.loadBalancer", "only one of"},
	"two hash keys": {balancer("consistentHash: {useSourceIp: true, httpHeaderName: a}"),
		"service.trafficPolicy.loadBalancer.consistentHash", "only one of"},

	"no query":        {metricTemplate("query: null"), "query", "Required"},
	"empty query":     {metricTemplate("query: ''"), "query", "at least 1"},
	"metric provider": {metricTemplate("provider: {type: prom}"), "provider.type", `"prometheus"`},
	"unnamed Secret":  {metricTemplate("provider: {secretRef: {}}"), "provider.secretRef.name", "Required"},
	"alert type":      {alertProvider("type: teams"), "type", `"msteams"`},
	"no address":      {alertProvider("address: null"), "address", "or secretRef"},
	"empty address":   {alertProvider("address: ''"), "address", "or secretRef"},

	"no stages":        {group("stages: null"), "stages", "Required"},
	"empty stages":     {group("stages: []"), "stages", "at least 1"},
	"empty stage":      {group("stages: [{canaries: []}]"), "stages[0].canaries", "at least 1"},
	"twice in a stage": {group("stages: [{canaries: [a, b, a]}]"), "stages[0].canaries[2]", "Duplicate"},
	"in two stages": {
		group("stages: [{canaries: [a, b]}, {canaries: [c]}, {canaries: [d, b]}]"),
		"stages",
		"keep it in one",
	},
	"the same stage twice": {group("stages: [{canaries: [a]}, {canaries: [a]}]"), "stages", "keep it in one"},
	"member elsewhere":     {group("stages: [{canaries: [shop/web]}]"), "stages[0].canaries[0]", "should match"},
	"too many stages":      {group("stages: [" + stages(51, 1) + "]"), "stages", "at most 50"},
	"too wide a stage":     {group("stages: [" + stages(1, 51) + "]"), "stages[0].canaries", "at most 50"},
	"too many members":     {group("stages: [" + stages(4, 50) + ", {canaries: [a]}]"), "stages", "at most 200"},
	"far too many members": {group("stages: [" + stages(50, 50) + "]"), "stages", "at most 200"},
	"onFailure":            {group("onFailure: undo"), "onFailure", `"Undo"`},
	"settleTime":           {group("settleTime: '5'"), "settleTime", ""},
	"version with a value": {group("versionLabel: version=2"), "versionLabel", "key of a label"},
	"version in two paths": {group("versionLabel: a/b/c"), "versionLabel", "key of a label"},
	"version too long":     {group("versionLabel: " + strings.Repeat("a", 64)), "versionLabel", "key of a label"},
}

func balancer(edit string) manifest {
	return service("trafficPolicy: {loadBalancer: {" + edit + "}}")
}

func TestRefused(t *testing.T) {
	space := newSpace(t, cluster)
	for name, c := range refused {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, space.try(t, c.object(t)), "spec."+c.field, c.says)
		})
	}
}

func wantRefusal(t *testing.T, err error, field, says string) {
	t.Helper()
	if !apierrors.IsInvalid(err) {
		t.Fatalf("got %v, want %s refused as invalid", err, field)
	}
	// A rule that cannot be evaluated is also a refusal, but not one that helps the user. CEL has no other way to look
	// up a zone.
	text := err.Error()
	obscure := strings.Contains(text, "evaluating rule") && !strings.Contains(text, "unknown time zone")
	if !strings.Contains(text, field+": ") || !strings.Contains(text, says) || obscure {
		t.Errorf("got %q, want it to name %s and say %q", text, field, says)
	}
}

// A duration that the schema lets in but Go cannot read would silently become a default.
func TestSchemaAndGoAgreeOnDurations(t *testing.T) {
	space := newSpace(t, cluster)
	for text, valid := range map[v1beta1.Duration]bool{
		"0s": true, "500ms": true, "30s": true, "1m30s": true, "1.5m": true, "1m0.5s": true, "1h": true, "2h45m": true,
		"3600000ms": true, "1min": true, "5mins": true, "5minutes": true, "30sec": true, "1second": true,
		"": false, "60": false, "1m30": false, "-1m": false, "5 minutes": false, "1M": false, "1d": false,
		"1mon": false,
	} {
		if err := space.try(t, analysis("interval: '"+string(text)+"'").object(t)); (err == nil) != valid {
			t.Errorf("interval %q: got %v, want valid to be %t", text, err, valid)
		}
		if read := text.Or(-1); (read >= 0) != valid {
			t.Errorf("Duration(%q) reads as %v, want valid to be %t", text, read, valid)
		}
	}
}
