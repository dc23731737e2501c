package query

import (
	"regexp"
	"slices"
	"strings"
)

// reader handles the value of one metadata key.
type reader func(*rewriter)

// neverShared are the triggers that measure their own workload, or only the time.
var neverShared = []string{"cpu", "memory", "cron"}

// anyKey stands for the keys that a trigger's row does not name.
const anyKey = "*"

// triggers lists, by KEDA trigger type, the metadata that can name a workload.
// Queues, topics, consumer groups and databases are absent, and so are copied.
var triggers = map[string]map[string]reader{
	"prometheus":           {"query": prometheus, "queryParameters": reportOnly},
	"predictkube":          {"query": prometheus},
	"loki":                 {"query": logQL.rewrite},
	"datadog":              {"query": datadog.rewrite, "datadogMetricName": reportOnly},
	"new-relic":            {"nrql": nrql.rewrite},
	"kubernetes-workload":  {"podSelector": podSelector},
	"metrics-api":          {"url": serviceURL, "valueLocation": reportOnly},
	"graphite":             {"query": graphite.rewrite},
	"influxdb":             {"query": influx},
	"dynatrace":            {"metricSelector": dynatraceSelector.rewrite, "query": dql.rewrite},
	"gcp-stackdriver":      {"filter": cloudMonitoring.rewrite},
	"aws-cloudwatch":       {"dimensionValue": dimensions, "expression": metricsInsights.rewrite},
	"azure-log-analytics":  {"query": kusto.rewrite},
	"azure-data-explorer":  {"query": kusto.rewrite},
	"azure-monitor":        {"metricFilter": azureFilter.rewrite},
	"azure-app-insights":   {"metricFilter": azureFilter.rewrite},
	"splunk-observability": {"query": signalFlow.rewrite},
	"splunk":               {"savedSearchName": reportOnly},
	"sumologic":            {"query": reportOnly},
	"solarwinds":           {"filter": reportOnly},
	"elasticsearch":        {"query": reportOnly, "parameters": reportOnly},
	"opensearch":           {"query": reportOnly, "parameters": reportOnly},
	"elastic-forecast":     {"partitionFieldValue": reportOnly, "byFieldValue": reportOnly},
	"huawei-cloudeye":      {"dimensionValue": reportOnly},
	"external":             externalScaler,
	"external-push":        externalScaler,
}

// externalScaler passes over the names of the HTTP add-on's routes, which are objects to copy and not text to rewrite.
var externalScaler = map[string]reader{"interceptorRoute": nil, "httpScaledObject": nil, anyKey: reportOnly}

func readerFor(triggerType, key string) reader {
	// Sumo Logic numbers its queries: query.A, query.B.
	key, _, _ = strings.Cut(key, ".")
	if read, ok := triggers[triggerType][key]; ok {
		return read
	}
	return triggers[triggerType][anyKey]
}

func reportOnly(r *rewriter) { r.freeText("the text", r.source) }

// influx leaves version 3 alone, whose languages are kinds of SQL.
func influx(r *rewriter) {
	if r.metadata["influxVersion"] == "3" {
		reportOnly(r)
		return
	}
	flux.rewrite(r)
}

// podSelector needs no table: it sees real pod labels, and only one of those
// differs on the primary.
func podSelector(r *rewriter) {
	ts, _ := labelSelector.tokenize(r.source)
	selectors, _ := labelSelector.scan(ts)
	r.names.Workload, r.names.Service = r.names.SelectorValue, ""
	for _, s := range selectors {
		if r.namesAnotherApp(s.matchers, scraped) {
			continue
		}
		s.matchers = slices.DeleteFunc(s.matchers, func(m matcher) bool { return m.label != r.names.SelectorKey })
		r.selector(s)
	}
}

// dimensions pairs CloudWatch's two lists, which semicolons separate.
func dimensions(r *rewriter) {
	names, values := strings.Split(r.metadata["dimensionName"], ";"), strings.Split(r.source, ";")
	if len(names) != len(values) {
		reportOnly(r)
		return
	}
	var s selector
	offset := 0
	for i, padded := range values {
		v := strings.TrimSpace(padded)
		t := verbatim(v, offset+strings.Index(padded, v))
		s.matchers = append(s.matchers, matcher{label: strings.TrimSpace(names[i]), value: exact(t)})
		offset += len(padded) + 1
	}
	r.selector(s)
}

var urlParts = regexp.MustCompile(`(?s)^(\w+://(?:[^/?#]*@)?)([^/?#]*)(.*)$`)

// serviceURL rewrites a host that gives its namespace. KEDA looks any other up in its own.
func serviceURL(r *rewriter) {
	m := urlParts.FindStringSubmatch(r.source)
	if m == nil {
		reportOnly(r)
		return
	}
	host := exact(verbatim(m[2], len(m[1]))).branches[0]
	if ref, ok := findReference(r.forms().byMeaning[service], host); ok && ref.qualified {
		r.edits = append(r.edits, ref.edit)
	} else if name := r.forms().mentionIn(host); name != "" {
		r.report("the host mentions %q and was left alone, because it does not give the Service's namespace", name)
	}
	r.freeText("the path or query string", m[3])
}

// queryKeys lists, for the trigger types that differ from usualKeys, the metadata that says what to measure.
// KEDA reads the first that is set. Where none is, the last is added.
var queryKeys = map[string][]string{
	"metrics-api":        {"url"},
	"azure-monitor":      {"metricFilter"},
	"azure-app-insights": {"metricFilter"},
	"aws-cloudwatch":     {"expression", "dimensionValue"},
	"huawei-cloudeye":    {"dimensionValue"},
	"solarwinds":         {"filter"},
	"solr":               {"query"},
	"splunk":             {"savedSearchName"},
}

// usualKeys serve every other type, external scalers included, but only if the trigger sets one.
var usualKeys = []string{"query", "nrql", "podSelector", "metricSelector", "expression", "filter"}

// Key returns the key of a trigger's metadata that holds its query, or "" if no one key does.
func Key(triggerType string, metadata map[string]string) string {
	switch {
	case triggerType == "datadog" && metadata["useClusterAgentProxy"] == "true":
		return "datadogMetricName"
	case metadata["searchTemplateName"] != "": // Elasticsearch and OpenSearch
		return "parameters"
	}
	keys, known := queryKeys[triggerType]
	if !known {
		keys = usualKeys
	}
	for _, key := range keys {
		if metadata[key] != "" {
			return key
		}
	}
	if known {
		return keys[len(keys)-1]
	}
	return ""
}
