package query

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// languageCases are marked as for sides. The property tests mutate them too.
var languageCases = []struct {
	trigger, key, marked string
	unclear              []string
}{
	{"prometheus", "query", `sum(x{app="web¤"})`, nil},
	{"prometheus", "query", `sum(rate(x{app="web¤"})) default 0`, nil},
	{"prometheus", "serverAddress", `http://web.shop:9090`, nil},
	{"predictkube", "query", `sum(x{pod=~"web¤-.*"})`, nil},

	{"loki", "query", `sum(rate({namespace="shop", app="web¤"} |= "GET" | json [1m]))`, nil},
	{"loki", "query", "rate({pod=~`web¤-\\w+-\\w+`}[1m]) / rate({namespace=\"other\", app=\"web\"}[1m])", nil},
	{"loki", "query", `rate({app="web¤"} |= "web" | label_format app="web" [1m])`, []string{"outside a label filter"}},
	{"loki", "query", `rate({service_name="web"}[1m])`, []string{"application name"}},

	{"datadog", "query", `sum:web.hits{kube_deployment:web¤,kube_namespace:shop,queue:web} by {pod_name}.as_rate()`,
		nil},
	{"datadog", "query", `avg:a{pod_name:web¤-*,!pod_name:web-api-*}/avg:b{kube_service:web-«canary→primary»}`, nil},
	{"datadog", "query", `avg:a{kube_deployment IN (api, web¤) AND NOT kube_namespace:other}`, nil},
	{"datadog", "query",
		`avg:a{kube_deployment:web-api}+avg:a{kube_namespace:other,app:web}+avg:a{!kube_namespace:shop,app:web}`, nil},
	{"datadog", "query", `sum:trace.http.request.hits{env:prod,service:web}`, []string{`label "service"`}},
	{"datadog", "datadogMetricName", `web`, []string{`In "datadogMetricName"`}},

	{"new-relic", "nrql",
		`SELECT count(*) FROM K8sPodSample WHERE deploymentName = 'web¤' AND containerName='web' -- it's web`, nil},
	{"new-relic", "nrql", "FROM Metric SELECT sum(x) WHERE podName LIKE 'web¤-%' AND `label.app` in ('api','web¤')",
		nil},
	{"new-relic", "nrql", `FROM M SELECT x WHERE k8s.deployment.name NOT IN ('web¤') /* app = 'web' */`, nil},
	{"new-relic", "nrql", `FROM M SELECT x WHERE namespaceName = 'other' AND deploymentName = 'web'`, nil},
	{"new-relic", "nrql", `FROM M SELECT x WHERE namespace = 'a' AND app = 'web' OR namespace = 'shop'`,
		[]string{"several namespaces"}},
	{"new-relic", "nrql", `SELECT count(*) FROM Transaction WHERE appName = 'web'`,
		[]string{`In "nrql", label "appName"`}},

	{"kubernetes-workload", "podSelector", `app=web¤, tier=web`, nil},
	{"kubernetes-workload", "podSelector", `app in (api,web¤),deployment==web,namespace=other`, nil},
	{"kubernetes-workload", "podSelector", `app notin (web¤), !debug`, nil},
	{"kubernetes-workload", "podSelector", `app=web-api,example.com/app=web`, nil},

	{"metrics-api", "url", `http://web:pw@web-«canary→primary».shop.svc.cluster.local:8080/load`, nil},
	{"metrics-api", "url", `http://web¤.shop/load`, nil},
	{"metrics-api", "url", `https://web.other.svc/load`, nil},
	{"metrics-api", "url", `http://web-canary:8080/load`, []string{"the host"}},
	{"metrics-api", "url", `https://stats.example.com/load?app=web`, []string{"the path or query string"}},

	{"graphite", "query",
		`sumSeries(seriesByTag('name=hits','app=web¤','pod=~web¤-.*'),seriesByTag('namespace=other','app=web'))`, nil},
	{"graphite", "query", `sumSeries(apps.web.*.hits)`, []string{"outside a label filter"}},
	{"influxdb", "query", `from(bucket: "k8s") |> filter(fn: (r) => r.app == "web¤" and r["deployment"] == "web¤")`,
		nil},
	{"influxdb", "query", `from(bucket: "k8s") |> filter(fn: (r) => r.pod =~ /web-.*/)`,
		[]string{"outside a label filter"}},
	{"dynatrace", "metricSelector",
		`builtin:x:filter(and(eq("k8s.workload.name",web¤),prefix(k8s.pod.name,"web¤-"))):sum`, nil},
	{"dynatrace", "query", `timeseries r = sum(x), filter: k8s.workload.name == "web¤" or in(app, "api", "web¤")`, nil},
	{"gcp-stackdriver", "filter",
		`resource.labels.pod_name = starts_with("web¤-") AND metadata.user_labels."app"="web¤"`, nil},
	{"gcp-stackdriver", "filter", `resource.labels.namespace_name="other" metric.labels.app="web"`, nil},
	{"aws-cloudwatch", "expression", `SELECT AVG(x) FROM SCHEMA("ContainerInsights", PodName) WHERE PodName = 'web¤'`,
		nil},
	{"aws-cloudwatch", "expression", `SEARCH('{ContainerInsights,PodName} PodName="web"', 'Sum')`,
		[]string{"outside a label filter"}},
	{"azure-log-analytics", "query",
		`KubePodInventory | where Namespace == "shop" and ControllerName startswith "web¤-"`, nil},
	{"azure-data-explorer", "query", `let app = "web"; T | where Deployment == app`,
		[]string{"outside a label filter"}},
	{"azure-monitor", "metricFilter", `controllerName eq 'web¤'`, nil},
	{"azure-app-insights", "metricFilter", `cloud/roleName eq 'web'`, []string{"application name"}},
	{"splunk-observability", "query", `data('x', filter=filter('k8s.deployment.name', 'web¤', 'api')).publish()`, nil},

	{"sumologic", "query.A", `metric=x deployment=web`, []string{`In "query.A"`}},
	{"external", "scalerAddress", `web.shop:6000`, []string{`In "scalerAddress"`}},
	{"external-push", "interceptorRoute", `storefront`, nil},
	{"external-push", "httpScaledObject", `web`, nil},
	{"rabbitmq", "queueName", `web`, nil},
	{"kafka", "consumerGroup", `web`, nil},
	{"postgresql", "query", `SELECT count(*) FROM jobs WHERE app = 'web'`, nil},
}

func TestLanguages(t *testing.T) {
	for _, c := range languageCases {
		t.Run(c.trigger+" "+c.marked, func(t *testing.T) {
			in, out := sides(c.marked)
			metadata := map[string]string{c.key: in, "threshold": "10"}
			before := maps.Clone(metadata)
			got := Trigger(c.trigger, metadata, web)

			want := Result{
				Metadata: map[string]string{c.key: out, "threshold": "10"}, Unclear: got.Unclear, Shared: in == out,
			}
			if in != out {
				want.Changed = []string{c.key}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("result (-want +got):\n%s", diff)
			}
			if !maps.Equal(metadata, before) {
				t.Errorf("the input became %v", metadata)
			}
			wantUnclear(t, got.Unclear, c.unclear...)
		})
	}
}

func TestTriggersOfTheirOwnWorkloadAreNotShared(t *testing.T) {
	metadata := map[string]string{"containerName": "web"}
	for _, trigger := range []string{"cpu", "memory", "cron"} {
		if diff := cmp.Diff(Result{Metadata: metadata}, Trigger(trigger, metadata, web)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", trigger, diff)
		}
	}
}

func TestCloudWatchDimensions(t *testing.T) {
	for _, c := range []struct {
		names, marked string
		unclear       []string
	}{
		{"ClusterName;Namespace; PodName", "prod;shop; web¤", nil},
		{"Namespace;Service", "other;web", nil},
		{"QueueName", "web", nil},
		{"TargetGroup", "web", []string{`label "TargetGroup"`}},
		{"PodName", "shop;web", []string{"the text"}},
	} {
		in, want := sides(c.marked)
		got := Trigger("aws-cloudwatch", map[string]string{"dimensionName": c.names, "dimensionValue": in}, web)
		if got.Metadata["dimensionValue"] != want {
			t.Errorf("%s: got %v, want %s", c.names, got.Metadata, want)
		}
		wantUnclear(t, got.Unclear, c.unclear...)
	}
}

func TestInfluxSQLIsOnlyReported(t *testing.T) {
	got := Trigger("influxdb", map[string]string{"influxVersion": "3", "query": `SELECT x FROM m WHERE app != 'web'`},
		web)
	if len(got.Changed) > 0 {
		t.Errorf("rewritten to %v", got.Metadata)
	}
	wantUnclear(t, got.Unclear, "the text")
}

func TestSelectorKeyInOtherLanguages(t *testing.T) {
	n := Names{
		Namespace: "shop", Workload: "web", Service: "web", SelectorKey: "app.kubernetes.io/name",
		SelectorValue: "site",
	}
	for _, c := range [][3]string{
		{"kubernetes-workload", "podSelector", `app.kubernetes.io/name=site¤,app=site`},
		{"datadog", "query", `avg:x{kube_app_name:site¤}`},
	} {
		in, want := sides(c[2])
		if got := Trigger(c[0], map[string]string{c[1]: in}, n).Metadata[c[1]]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnclearQuotesNoValue(t *testing.T) {
	const url = `http://admin:hunter2@web:80/web?token=hunter2`
	unclear := slices.Concat(
		Trigger("metrics-api", map[string]string{"url": url}, web).Unclear,
		Trigger("external", map[string]string{"address": url}, web).Unclear,
		Trigger("prometheus", map[string]string{"query": `hunter2(x{target="` + url + `"})`}, web).Unclear,
	)
	wantUnclear(t, unclear, "host", "path", "address", "target", "not standard PromQL")
	if all := strings.Join(unclear, " "); strings.Contains(all, "hunter2") || strings.Contains(all, "://") {
		t.Errorf("a value is quoted in: %s", all)
	}
}
