package query

import (
	"maps"
	"testing"
	"time"
)

type metadata = map[string]string

func TestTheKeyOfEachTypesQuery(t *testing.T) {
	for _, c := range []struct {
		kind string
		has  metadata
		want string
	}{
		{"prometheus", metadata{"query": "x"}, "query"},
		{"metrics-api", metadata{"url": "x", "valueLocation": "y"}, "url"},
		{"azure-monitor", metadata{"metricName": "x"}, "metricFilter"},
		{"azure-app-insights", metadata{"metricFilter": "x"}, "metricFilter"},
		{"azure-log-analytics", metadata{"query": "x"}, "query"},
		{"aws-cloudwatch", metadata{"dimensionValue": "x"}, "dimensionValue"},
		{"aws-cloudwatch", metadata{"dimensionValue": "x", "expression": "y"}, "expression"},
		{"huawei-cloudeye", metadata{"dimensionValue": "x", "metricFilter": "max"}, "dimensionValue"},
		{"datadog", metadata{"query": "x"}, "query"},
		{"datadog", metadata{"useClusterAgentProxy": "true", "datadogMetricName": "x"}, "datadogMetricName"},
		{"elasticsearch", metadata{"searchTemplateName": "x"}, "parameters"},
		{"sumologic", metadata{"query.A": "x", "query.B": "y"}, ""},
		{"rabbitmq", metadata{"queueName": "x"}, ""},
		{"cpu", metadata{"value": "70"}, ""},
	} {
		if got := Key(c.kind, c.has); got != c.want {
			t.Errorf("%s with %v: the key is %q, want %q", c.kind, c.has, got, c.want)
		}
	}
}

func TestAStrictTriggerHasNoDefault(t *testing.T) {
	for _, c := range []struct {
		kind      string
		has, want metadata
		sure      bool
	}{
		{
			"prometheus", metadata{"query": "(a or vector(0)) + (b OR on() vector( 0 ))", "ignoreNullValues": "true"},
			metadata{"query": "(a) + (b)", "ignoreNullValues": "false"}, true,
		},
		{"datadog", metadata{"query": "a", "metricUnavailableValue": "0"}, metadata{"query": "a"}, true},
		{"new-relic", metadata{"nrql": "a"}, metadata{"nrql": "a", "noDataError": "true"}, false},
		{"graphite", metadata{"query": "a"}, metadata{"query": "a"}, false},
	} {
		if got, sure := Strict(c.kind, c.has); !maps.Equal(got, c.want) || sure != c.sure {
			t.Errorf("%s gives %v and %t, want %v and %t", c.kind, got, sure, c.want, c.sure)
		}
	}
}

func TestTheLookbackIsTheLongestRange(t *testing.T) {
	if got := Lookback(`rate(a{code=~"[45].."}[30s]) + max_over_time(b[1m30s:10s])`); got != 90*time.Second {
		t.Errorf("it is %v", got)
	}
}
