package query

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// nullHandling says how to make a type of trigger fail on an empty result, where KEDA would read a number.
type nullHandling struct {
	// key is given value, or is removed if value is empty.
	key, value string
	// countsNothing is true if an empty result may read as 0 even so.
	countsNothing bool
}

// nulls leaves out the types that may always read no data as 0.
var nulls = map[string]nullHandling{
	"prometheus":         {key: "ignoreNullValues", value: "false"},
	"loki":               {key: "ignoreNullValues", value: "false"},
	"azure-app-insights": {key: "ignoreNullValues"},
	"datadog":            {key: "metricUnavailableValue"},
	"gcp-stackdriver":    {key: "valueIfNull"},
	"dynatrace":          {},
	"influxdb":           {},
	"metrics-api":        {},
	"aws-cloudwatch":     {key: "ignoreNullValues", value: "false", countsNothing: true}, // KEDA 2.15 lacks the key
	"new-relic":          {key: "noDataError", value: "true", countsNothing: true},
}

var (
	// orVector matches the default that PromQL and LogQL queries give themselves.
	orVector = regexp.MustCompile(`(?i)\s*\bor\s+(on\s*\(\s*\)\s*)?vector\s*\(\s*[\d.]+\s*\)`)
	// rangeSelector matches the start of [5m], and of a subquery's [5m:10s].
	rangeSelector = regexp.MustCompile(`\[\s*(\d[\dsmhdwy]*)\s*[:\]]`)
	// goalKey matches the keys that say what to do with a result, and have no part in getting it.
	goalKey = regexp.MustCompile(`(?i)threshold$|^(activation)?(target)?(query|metric)?value$`)
)

// SelectsSeries reports whether a type of trigger reads series that are scraped, which the primary
// may lack even when the query does not name the workload.
func SelectsSeries(triggerType string) bool {
	return slices.Contains([]string{"prometheus", "loki"}, triggerType)
}

// Strict returns metadata with which KEDA fails a trigger that finds no data. sure is false if
// the trigger may still read no data as 0.
func Strict(triggerType string, metadata map[string]string) (strict map[string]string, sure bool) {
	handling, known := nulls[triggerType]
	strict = map[string]string{}
	maps.Copy(strict, metadata)
	if delete(strict, handling.key); handling.value != "" {
		strict[handling.key] = handling.value
	}
	if SelectsSeries(triggerType) {
		strict["query"] = orVector.ReplaceAllString(strict["query"], "")
	}
	return strict, known && !handling.countsNothing
}

// WithoutThresholds returns the metadata that bears on whether a trigger finds data.
func WithoutThresholds(metadata map[string]string) map[string]string {
	question := maps.Clone(metadata)
	maps.DeleteFunc(question, func(key, _ string) bool { return goalKey.MatchString(key) })
	return question
}

// Lookback returns the longest range in a query, for which it goes on finding the series of pods that are gone.
func Lookback(q string) (longest time.Duration) {
	for _, match := range rangeSelector.FindAllStringSubmatch(q, -1) {
		span, _ := model.ParseDuration(match[1]) // what is no duration counts as 0
		longest = max(longest, time.Duration(span))
	}
	return longest
}
