package convert

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// source is the conversion of where one metric gets its value.
type source struct {
	*resolver
	app   *app
	check *check
	// subject is the part of the result that the conditions test, such as [0] or .errors.
	subject string
	spec    v1beta1.MetricTemplateSpec
}

// providers are those that both controllers can ask, by Argo's name.
var providers = map[string]func(*source, field){
	"cloudWatch": (*source).cloudWatch,
	"datadog":    (*source).datadog,
	"graphite":   (*source).graphite,
	"influxdb":   (*source).influxDB,
	"newRelic":   (*source).newRelic,
	"prometheus": (*source).prometheus,
	"web":        (*source).web,
}

func (a *app) convertProvider(s *source) v1beta1.MetricTemplateSpec {
	provider := s.check.at.get("provider")
	switch names := provider.keys(); {
	case len(names) != 1:
		provider.invalid("must have exactly one provider")
	case providers[names[0]] == nil:
		s.blocked = &obstacle{provider.get(names[0]), "Haldane has no such provider", "ask it from a webhook or a Job"}
	default:
		s.spec.Provider.Type = strings.ToLower(names[0])
		providers[names[0]](s, provider.get(names[0]))
	}
	s.check.followsPods = strings.Contains(s.spec.Query, podsTemplate)
	return s.spec
}

func (s *source) setQuery(f field) { s.spec.Query = s.app.adaptQuery(f, s.query(f)) }

func (s *source) prometheus(f field) {
	s.spec.Provider.Address = s.text(f.get("address"))
	if s.spec.Provider.Address == "" {
		s.block(f, "it leaves its address to Argo's environment", "set address")
	}
	if rangeQuery := f.get("rangeQuery"); rangeQuery.exists() {
		s.block(rangeQuery, "Haldane makes instant queries", "use a subquery, as in max_over_time((...)[5m:1m])")
	}
	if s.subject != "" && s.subject != "[0]" && s.subject != "[*]" {
		s.block(f, "its condition tests result"+s.subject, "have the query give one series")
	}
	s.setQuery(f.get("query"))
	if sigv4 := f.get("authentication", "sigv4"); sigv4.exists() {
		s.spec.Provider.Auth, s.spec.Provider.Region = "sigv4", s.text(sigv4.get("region"))
		sigv4.take().differs("give Haldane's controller a role that may query it", "is now signed with Haldane's role")
	}
	s.connection(f, "timeout", 5)
}

// connection reads how to reach a server, to which Haldane gives so many seconds.
func (s *source) connection(f field, timeoutKey string, seconds int32) {
	s.spec.Provider.InsecureSkipVerify = f.get("insecure").flag()
	if timeout := f.get(timeoutKey); timeout.number(0) > seconds {
		timeout.drop(Differs, "Haldane waits "+strconv.Itoa(int(seconds))+"s for an answer", "make the query quicker")
	}
	const fix = "put a token, or a username and a password, in a Secret, and name it in the MetricTemplate's secretRef"
	for _, key := range []string{"basicAuth", "oauth2"} {
		f.get("authentication", key).drop(Differs, "Haldane takes credentials only from a Secret", fix)
	}
	for _, header := range f.get("headers").items() {
		// Without the header the server refuses, which holds the release. That is safer than having no check.
		own := &resolver{args: s.args}
		key, value := own.text(header.get("key")), own.text(header.get("value"))
		if own.blocked != nil {
			header.drop(Differs, own.blocked.why, fix)
			continue
		}
		if s.spec.Provider.Headers == nil {
			s.spec.Provider.Headers = map[string][]string{}
		}
		s.spec.Provider.Headers[key] = []string{value}
	}
}

// needsSecret names a Secret that the user must make. Argo's is in its own namespace, and has other keys.
func (s *source) needsSecret(f field, name, keys string) {
	s.spec.Provider.SecretRef = &v1beta1.SecretReference{Name: name}
	f.differs("create Secret "+name+" in the app's namespace, with "+keys,
		"needs credentials of its own, and is judged by its newest complete data")
}

// window is the span that Argo asks a provider for.
func (s *source) window(f field) {
	s.check.metric.Interval = durationOf(cmp.Or(s.resolved(f).duration(), 5*time.Minute))
}

func (s *source) datadog(f field) {
	if formula := f.get("formula"); formula.exists() || f.get("queries").exists() {
		s.block(f, "Haldane sends Datadog one query", "write the formula's arithmetic in query")
		return
	}
	s.setQuery(f.get("query"))
	s.window(f.get("interval"))
	f.get("apiVersion").text()
	f.get("secretRef").take()
	f.get("requestTimeout").drop(Note, "Haldane waits 15s for an answer", "")
	f.get("aggregator").drop(Differs, "Haldane judges the mean over the interval", "give the query a rollup")
	s.needsSecret(f, "haldane-datadog", "datadog_api_key and datadog_application_key, and set address outside US1")
}

func (s *source) newRelic(f field) {
	s.setQuery(f.get("query"))
	f.get("timeout").drop(Note, "Haldane waits 15s for an answer", "")
	s.needsSecret(
		f,
		"haldane-"+cmp.Or(s.text(f.get("profile")), "newrelic"),
		"newrelic_account_id and newrelic_api_key",
	)
}

func (s *source) influxDB(f field) {
	s.setQuery(f.get("query"))
	s.spec.Provider.Address = "http://influxdb:8086"
	f.differs("set the MetricTemplate's address", "has its address in Argo's Secret, so that is a guess")
	s.needsSecret(f, "haldane-"+cmp.Or(s.text(f.get("profile")), "influxdb"), "token and org")
}

func (s *source) graphite(f field) {
	s.spec.Provider.Address = s.text(f.get("address"))
	s.setQuery(f.get("query"))
	f.differs("", "is judged by its newest complete point, where Argo's conditions see all of them")
}

func (s *source) cloudWatch(f field) {
	s.window(f.get("interval"))
	queries := s.resolved(f.get("metricDataQueries"))
	for _, query := range queries.items() {
		// Argo takes a period as a string too.
		entry := as[map[string]any](query, "a mapping")
		for _, part := range []map[string]any{entry, fields.Map(entry, "metricStat")} {
			if text, ok := part["period"].(string); ok {
				part["period"], _ = strconv.Atoi(text)
			}
		}
	}
	data, _ := json.MarshalIndent(queries.value, "", "  ") // it came from JSON
	s.spec.Query, s.spec.Provider.Region = escape(string(data)), "us-east-1"
	f.differs("set the MetricTemplate's region, and give Haldane's controller a role that may query it",
		"takes its region from Argo's environment, so that is a guess, and is judged by its newest complete data")
}
