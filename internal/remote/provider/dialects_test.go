package provider

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// The replies here are written from the sources that each provider's file names.

var googlePrivateKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

func googleKeyFile(tokenURI string) string {
	key := pem.EncodeToMemory(&pem.Block{
		Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(googlePrivateKey()),
	})
	return fmt.Sprintf(`{"type": "service_account", "client_email": "reader@shop.test", "private_key": %q, `+
		`"token_uri": %q}`, key, tokenURI)
}

var awsKeys = map[string]string{"aws_access_key_id": "id-" + planted, "aws_secret_access_key": "key-" +
	planted, "aws_session_token": "token-" + planted}

const oneMetric = `[{"id": "m", "metricStat": {"metric": {"namespace": "Shop", "metricName": "Errors"}, ` +
	`"period": 60, ` +
	`"stat": "Sum"}}]`

const everyMinute = "from(bucket: b) |> aggregateWindow(every: 1m, fn: sum)"

// dialects has at least one for each provider.
var dialects = sync.OnceValue(func() map[string]dialect {
	all := prometheusDialects()
	for _, more := range []map[string]dialect{
		hostedDialects(), newRelicDialects(), cloudDialects(), storeDialects(), clusterDialects(),
	} {
		maps.Copy(all, more)
	}
	return all
})

func prometheusDialects() map[string]dialect {
	prometheus := func(config Config, secret map[string]string, authorization string) dialect {
		config.Type = Prometheus
		return dialect{
			config: config, text: "up > 0", secret: secret, traits: manySeries, reply: prometheusPage,
			request: []string{"GET /api/v1/query map[", "query:[up > 0]", "Authorization: " + authorization},
		}
	}
	return map[string]dialect{
		"prometheus": prometheus(Config{}, map[string]string{"token": planted}, "Bearer "+planted),
		"sigv4": prometheus(Config{Auth: "sigv4", Region: "eu-west-1"}, awsKeys,
			"AWS4-HMAC-SHA256 Credential=id-"+planted),
		"google": prometheus(Config{Auth: "google"}, map[string]string{"serviceAccountKey": googleKeyFile("")},
			"Bearer eyJ"),
	}
}

func hostedDialects() map[string]dialect {
	return map[string]dialect{
		"datadog": {
			config: Config{Type: "datadog"}, text: "avg:errors{*}\n", traits: manySeries | stamped | history,
			reply: datadogPage,
			secret: map[string]string{
				"datadog_api_key": "api-" + planted + "\n", "datadog_application_key": "app-" + planted,
			},
			settles: 2 * time.Minute,
			request: []string{
				fmt.Sprintf("GET /api/v1/query map[from:[%d] query:[avg:errors{*}] to:[%d]]",
					testNow.Unix()-600, testNow.Unix()),
				"Dd-Api-Key: api-" + planted, "Dd-Application-Key: app-" + planted,
			},
		},
		"dynatrace": {
			config: Config{Type: "dynatrace", Address: "/e/env"}, text: "builtin:errors\n", traits: manySeries | paged,
			reply:  dynatracePage,
			secret: map[string]string{"dynatrace_token": planted},
			request: []string{
				fmt.Sprintf("GET /e/env/api/v2/metrics/query map[from:[%d] metricSelector:[builtin:errors] "+
					"resolution:[Inf] to:[%d]]",
					sample{minute: 6}.start().UnixMilli(), testNow.UnixMilli()),
				"Authorization: Api-Token " + planted,
			},
		},
		"splunk": {
			config: Config{Type: "splunk"}, text: "data('errors').publish()",
			traits: manySeries | stamped | history, reply: splunkStream,
			secret: map[string]string{"sf_token_key": planted},
			request: []string{
				fmt.Sprintf("POST /v2/signalflow/execute map[immediate:[true] start:[%d] stop:[%d]]",
					testSince.UnixMilli(), testNow.UnixMilli()),
				"X-Sf-Token: " + planted, "Content-Type: text/plain", "data('errors').publish()",
			},
		},
		"json": {
			config: Config{Type: "json", Address: "/v1"}, text: "path: /stats?app=web\njsonPath: .pods[*].errors",
			traits:  manySeries,
			secret:  map[string]string{"token": planted},
			request: []string{"GET /v1/stats map[app:[web]]", "Authorization: Bearer " + planted},
			reply: func(tracks []track, _ string) string {
				return `{"pods": [` +
					join(tracks, func(t track) string { return `{"errors": ` + t.last().json() + `}` }) + `]}`
			},
		},
	}
}

func newRelicDialects() map[string]dialect {
	const nrql = "SELECT count(*) FROM Log FACET pod TIMESERIES"
	window := fmt.Sprintf("SINCE %d UNTIL %d", testNow.UnixMilli()-60_000, testNow.UnixMilli())
	return map[string]dialect{
		"nerdgraph": {
			config: Config{Type: "newrelic"}, text: nrql, traits: manySeries | stamped | history, reply: nerdGraphPage,
			secret: map[string]string{"newrelic_account_id": "42", "newrelic_api_key": planted},
			request: []string{
				"POST /graphql", "Api-Key: " + planted, `{"account":42,"nrql":"` + nrql + `\n` + window + `"}`,
			},
			settles: 2 * time.Minute,
		},
		"insights": {
			config: Config{Type: "newrelic"}, text: nrql, traits: manySeries | stamped | history, reply: insightsPage,
			secret: map[string]string{"newrelic_account_id": "42", "newrelic_query_key": planted},
			request: []string{
				"GET /v1/accounts/42/query map[nrql:[" + nrql + "\n" + window + "]]", "X-Query-Key: " + planted,
			},
			settles: 2 * time.Minute,
		},
	}
}

func cloudDialects() map[string]dialect {
	return map[string]dialect{
		"cloudwatch": {
			config: Config{Type: "cloudwatch", Region: "eu-west-1"}, text: oneMetric, secret: awsKeys,
			traits: manySeries | stamped | history | paged, reply: cloudWatchPage, settles: 3 * time.Minute,
			request: []string{
				"POST / ", "X-Amz-Target: GraniteServiceVersion20100801.GetMetricData",
				"Content-Type: application/x-amz-json-1.0",
				"/eu-west-1/monitoring/aws4_request", "X-Amz-Security-Token: token-" + planted,
				`{"MetricDataQueries":[{"Id":"m","MetricStat":{"Metric":{"Namespace":"Shop","MetricName":"Errors"},` +
					`"Period":60,"Stat":"Sum"}}],`,
				fmt.Sprintf(`"StartTime":%d,"EndTime":%d}`, sample{minute: 6}.start().Unix(), testNow.Unix()),
			},
		},
		"stackdriver": {
			config: Config{Type: "stackdriver"}, text: "fetch k8s_container",
			traits: manySeries | stamped | history | paged, reply: mqlPage,
			secret: map[string]string{"project": "shop-1", "serviceAccountKey": googleKeyFile("")},
			request: []string{"POST /v3/projects/shop-1/timeSeries:query", "Authorization: " +
				"Bearer eyJ", `{"query":"fetch k8s_container"}`},
		},
	}
}

func storeDialects() map[string]dialect {
	return map[string]dialect{
		"graphite": {
			config: Config{Type: "graphite", Address: "/graphite"},
			text:   "target=sum(\n  errors;app=web\n)&format=png\n",
			secret: map[string]string{"username": "robot", "password": planted},
			traits: manySeries | stamped | history, reply: graphitePage,
			request: []string{
				fmt.Sprintf("GET /graphite/render map[format:[json] from:[%d] noCache:[true] target:[sum( "+
					"errors;app=web )]]", testSince.Unix()),
				"Authorization: Basic cm9ib3Q6",
			},
		},
		"flux": {
			config: Config{Type: "influxdb"}, text: everyMinute, traits: manySeries | stamped | history, reply: fluxCSV,
			secret: map[string]string{"token": planted, "org": "shop"},
			request: []string{
				"POST /api/v2/query map[org:[shop]]", "Authorization: Token " + planted, `sum)","type":"flux"`,
			},
		},
		"influxql": {
			config: Config{Type: "influxdb", Address: "?db=shop"}, text: "SELECT sum(n) FROM e GROUP BY time(1m)",
			secret: map[string]string{"token": planted}, traits: manySeries | stamped | history, reply: influxQLPage,
			request: []string{"GET /query map[db:[shop] epoch:[ms] q:[SELECT sum(n) FROM e GROUP BY " +
				"time(1m)]]", "Authorization: Token " + planted},
		},
	}
}

func clusterDialects() map[string]dialect {
	const list = "GET /apis/external.metrics.k8s.io/v1beta1/namespaces/shop/dd@shop:lag map[labelSelector:[env=prod]]"
	external := func(inCluster bool, secret map[string]string, token string) dialect {
		return dialect{
			config: Config{Type: "externalmetrics"}, text: "shop/DD@shop:lag?labelSelector=env%3Dprod",
			traits:    manySeries | stamped,
			inCluster: inCluster, secret: secret, request: []string{list, "Authorization: Bearer " + token},
			reply: externalMetricsPage,
		}
	}
	token := map[string]string{"token": planted}
	return map[string]dialect{
		"external metrics":               external(true, nil, "controller-"+planted),
		"external metrics with a token":  external(true, token, planted),
		"external metrics at an address": external(false, token, planted),
		"keptn": {
			config: Config{Type: "keptn"}, text: "KeptnMetrics/shop/Errors/2m/a=b\n", traits: stamped, inCluster: true,
			reply: keptnMetricObject,
			request: []string{"GET /apis/metrics.keptn.sh/v1/namespaces/shop/keptnmetrics/errors ", "Authorization: " +
				"Bearer controller-" + planted},
		},
	}
}

func join[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return strings.Join(texts, ", ")
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }

func prometheusPage(tracks []track, _ string) string {
	return result("vector", "["+join(tracks, func(t track) string {
		return fmt.Sprintf(`{"metric": {"pod": %q}, "value": [1, %q]}`, t.name,
			strings.Replace(t.last().value, "null", "NaN", 1))
	})+"]")
}

func datadogPage(tracks []track, _ string) string {
	return `{"status": "ok", "res_type": "time_series", "series": [` + join(tracks, func(t track) string {
		points := join(t.samples,
			func(s sample) string { return fmt.Sprintf("[%d.0, %s]", s.start().UnixMilli(), s.json()) })
		return fmt.Sprintf(`{"scope": "pod:%s", "interval": 60, "pointlist": [%s]}`, t.name, points)
	}) + "]}"
}

func dynatracePage(tracks []track, next string) string {
	return fmt.Sprintf(`{"resolution": "Inf", "nextPageKey": %q, "result": [{"metricId": "m", "data": [%s]}]}`, next,
		join(tracks, func(t track) string {
			return fmt.Sprintf(`{"dimensionMap": {"pod": %q}, "timestamps": [%d], "values": [%s]}`, t.name,
				testNow.UnixMilli(), t.last().json())
		}))
}

func event(kind, data string) string {
	return "event: " + kind + "\ndata: " + strings.ReplaceAll(data, ", ", ",\ndata:   ") + "\n\n"
}

func splunkStream(tracks []track, _ string) string {
	stream := event("control-message", `{"event" : "STREAM_START", "timestampMs" : 1}`)
	for _, t := range tracks {
		stream += event("metadata",
			fmt.Sprintf(`{"tsId": %q, "properties": {"sf_resolutionMs": 60000, "sf_key": ["pod"]}}`, t.name))
		for _, s := range t.samples {
			stream += event("data", fmt.Sprintf(`{"data": [{"tsId": %q, "value": %s}], "logicalTimestampMs": %d}`,
				t.name, s.json(), s.end().UnixMilli()))
		}
	}
	return stream + event("control-message", `{"event" : "END_OF_CHANNEL", "timestampMs" : 2}`)
}

func nrqlTimes(s sample) string {
	return fmt.Sprintf(`"beginTimeSeconds": %d, "endTimeSeconds": %d`, s.start().Unix(), s.end().Unix())
}

func nerdGraphResults(results string) string {
	return `{"data": {"actor": {"account": {"nrql": {"metadata": {"facets": ["pod"]}, "results": [` + results + `]}}}}}`
}

func nerdGraphPage(tracks []track, _ string) string {
	return nerdGraphResults(join(tracks, func(t track) string {
		return join(t.samples, func(s sample) string {
			return fmt.Sprintf(`{"facet": %q, "pod": %[1]q, %s, "count": %s}`, t.name, nrqlTimes(s), s.json())
		})
	}))
}

func insightsPage(tracks []track, _ string) string {
	return `{"totalResult": {"total": {"results": [{"count": 77}]}}, "facets": [` + join(tracks, func(t track) string {
		return fmt.Sprintf(`{"name": %q, "timeSeries": [%s]}`, t.name, join(t.samples, func(s sample) string {
			return fmt.Sprintf(`{"results": [{"count": %s}], %s, "inspectedCount": 5}`, s.json(), nrqlTimes(s))
		}))
	}) + "]}"
}

func newestFirst(samples []sample) []sample {
	samples = slices.Clone(samples)
	slices.Reverse(samples)
	return samples
}

func cloudWatchPage(tracks []track, next string) string {
	return fmt.Sprintf(`{"Messages": [], "NextToken": %q, "MetricDataResults": [%s]}`, next,
		join(tracks, func(t track) string {
			samples := newestFirst(t.samples)
			return fmt.Sprintf(`{"Id": "m", "Label": %q, "StatusCode": "Complete", "Timestamps": [%s], "Values": [%s]}`,
				t.name,
				join(samples, func(s sample) string { return fmt.Sprintf("%.9E", float64(s.start().Unix())) }),
				join(samples, sample.json))
		}))
}

func mqlPage(tracks []track, next string) string {
	return fmt.Sprintf(`{"nextPageToken": %q, "timeSeriesData": [%s]}`, next, join(tracks, func(t track) string {
		return fmt.Sprintf(`{"labelValues": [{"stringValue": %q}], "pointData": [%s]}`, t.name,
			join(newestFirst(t.samples), func(s sample) string {
				return fmt.Sprintf(
					`{"values": [{"doubleValue": %s}], "timeInterval": {"startTime": %q, "endTime": %q}}`,
					s.json(), stamp(s.start()), stamp(s.end()))
			}))
	}))
}

func graphitePage(tracks []track, _ string) string {
	return "[" + join(tracks, func(t track) string {
		points := join(t.samples, func(s sample) string { return fmt.Sprintf("[%s, %d]", s.json(), s.start().Unix()) })
		return fmt.Sprintf(`{"target": %q, "datapoints": [%s]}`, t.name, points)
	}) + "]"
}

// fluxCSV stamps a window with its end, or with the end of the range, as aggregateWindow does.
func fluxCSV(tracks []track, _ string) (text string) {
	for i, t := range tracks {
		text += "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string\r\n#default,_result,,,,,\r\n" +
			",result,table,_stop,_time,_value,pod\r\n"
		for _, s := range t.samples {
			text += fmt.Sprintf(",,%d,%s,%s,%s,%s\r\n", i, stamp(testNow), min(stamp(s.end()), stamp(testNow)),
				strings.TrimSuffix(s.value, "null"), t.name)
		}
		text += "\r\n"
	}
	return text + "\r\n"
}

func influxQLPage(tracks []track, _ string) string {
	return `{"results": [{"statement_id": 0, "series": [` + join(tracks, func(t track) string {
		rows := join(t.samples,
			func(s sample) string { return fmt.Sprintf("[%d, %s]", s.start().UnixMilli(), s.json()) })
		return fmt.Sprintf(`{"name": "e", "tags": {"pod": %q}, "columns": ["time", "sum"], "values": [%s]}`,
			t.name, rows)
	}) + "]}]}"
}

// externalMetricsPage writes NaN as null, since a quantity cannot be one.
func externalMetricsPage(tracks []track, _ string) string {
	return `{"kind": "ExternalMetricValueList", "items": [` + join(tracks, func(t track) string {
		value := strings.NewReplacer(`"null"`, "null", `"NaN"`, "null", "1.5", "1500m").Replace(`"` +
			t.last().value + `"`)
		return fmt.Sprintf(`{"metricLabels": {"pod": %q}, "timestamp": %q, "value": %s}`, t.name,
			stamp(t.last().end()), value)
	}) + "]}"
}

func keptnMetricObject(tracks []track, _ string) string {
	return `{"kind": "KeptnMetric", "status": {` + join(tracks, func(t track) string {
		return fmt.Sprintf(`"lastUpdated": %q, "value": %q`, stamp(t.last().end()),
			strings.TrimSuffix(t.last().value, "null"))
	}) + "}}"
}
