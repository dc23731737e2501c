package query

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
