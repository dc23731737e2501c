package router

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const contourProvider = "contour"

var httpProxyKind = Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "projectcontour.io", Version: "v1", Kind: "HTTPProxy"},
	Resource:         "httpproxies",
}

// contour makes an HTTPProxy with no virtual host, for the user's root proxy to include.
type contour struct{}

type contourSpec struct {
	IngressClassName string         `json:"ingressClassName,omitempty"`
	Routes           []contourRoute `json:"routes"`
}

type contourRoute struct {
	Conditions    []contourCondition `json:"conditions"`
	Services      []contourService   `json:"services"`
	TimeoutPolicy *contourTimeouts   `json:"timeoutPolicy,omitempty"`
	RetryPolicy   *contourRetries    `json:"retryPolicy,omitempty"`
}

type contourCondition struct {
	Prefix         string       `json:"prefix,omitempty"`
	Header         *contourTest `json:"header,omitempty"`
	QueryParameter *contourTest `json:"queryParameter,omitempty"`
}

type contourTest struct {
	Name     string `json:"name"`
	Exact    string `json:"exact,omitempty"`
	Contains string `json:"contains,omitempty"`
	Regex    string `json:"regex,omitempty"`
}

type contourService struct {
	Name    string `json:"name"`
	Port    int32  `json:"port"`
	Weight  int32  `json:"weight"`
	Headers struct {
		Set []contourHeader `json:"set"`
	} `json:"requestHeadersPolicy"`
}

type contourHeader struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type contourTimeouts struct {
	Response string `json:"response"`
	Idle     string `json:"idle"`
}

type contourRetries struct {
	Count         int32    `json:"count"`
	PerTryTimeout string   `json:"perTryTimeout,omitempty"`
	RetryOn       []string `json:"retryOn,omitempty"`
}

func (contour) Kinds() []Kind { return []Kind{httpProxyKind} }

func (contour) Features() Features { return Features{Splits: true, Matches: true} }

// Render gives each entry of analysis.match a route of its own, since a request must meet all the
// conditions of one route. Contour tries the routes with the most conditions first.
func (contour) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	spec := contourSpec{IngressClassName: in.Settings.IngressClass}
	for i, entry := range envoyAudience(c, &report{}) {
		spec.Routes = append(spec.Routes, contourRouteFor(c, contourConditions(entry, c.Spec.Analysis.Match[i]), in.Traffic.CanaryWeight))
	}
	spec.Routes = append(spec.Routes, contourRouteFor(c, []contourCondition{{}}, othersWeight(in)))
	return apexObject(in, httpProxyKind, spec)
}

// contourRouteFor puts the path in the first condition alone, since Contour refuses a route with two.
func contourRouteFor(c *v1beta1.Canary, conditions []contourCondition, canaryWeight int32) contourRoute {
	service, route := c.Spec.Service, contourRoute{Conditions: conditions}
	conditions[0].Prefix = "/"
	if len(service.Match) > 0 && service.Match[0].URI != nil {
		conditions[0].Prefix = cmp.Or(service.Match[0].URI.Prefix, "/")
	}
	for _, b := range backends(c, canaryWeight) {
		side := contourService{Name: b.service, Port: service.Port, Weight: b.weight}
		// Without this, a Linkerd sidecar on Envoy would choose the side anew.
		side.Headers.Set = []contourHeader{{"l5d-dst-override", fmt.Sprintf("%s.%s.svc.cluster.local:%d", b.service, c.Namespace, service.Port)}}
		route.Services = append(route.Services, side)
	}
	if service.Timeout != "" {
		route.TimeoutPolicy = &contourTimeouts{Response: service.Timeout, Idle: "5m"}
	}
	if retries := service.Retries; retries != nil && *retries != (v1beta1.HTTPRetry{}) {
		route.RetryPolicy = &contourRetries{
			Count: max(retries.Attempts, 1), PerTryTimeout: retries.PerTryTimeout,
			RetryOn: strings.FieldsFunc(retries.RetryOn, func(r rune) bool { return r == ',' || r == ' ' }),
		}
	}
	return route
}

// contourConditions makes a header's prefix or suffix a test for a substring, as Flagger's users rely on.
func contourConditions(entry envoyMatch, written v1beta1.AnalysisMatch) (conditions []contourCondition) {
	translate := func(test envoyTest) *contourTest {
		if test.regex {
			return &contourTest{Name: test.name, Regex: test.value}
		}
		return &contourTest{Name: test.name, Exact: test.value}
	}
	for _, test := range entry.headers {
		header := translate(test)
		if part := substring(written.Headers[test.name]); part != "" {
			header = &contourTest{Name: test.name, Contains: part}
		}
		conditions = append(conditions, contourCondition{Header: header})
	}
	for _, test := range entry.queryParams {
		conditions = append(conditions, contourCondition{QueryParameter: translate(test)})
	}
	return conditions
}

func substring(match v1beta1.HeaderMatch) string { return cmp.Or(match.Prefix, match.Suffix) }

func (p contour) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: contourProvider}
	r.service(c, "match", "timeout", "retries")
	if c.Spec.Service != nil && len(c.Spec.Service.Match) > 0 {
		matches := c.Spec.Service.Match
		if matches[0].Name != "" {
			r.ignored("spec.service.match[0].name")
		}
		if _, ok := onlyPrefix(matches[0]); !ok || len(matches) > 1 {
			r.block(fmt.Errorf("spec.service.match can be one uri.prefix and no more with provider %s: move the rest to your root HTTPProxy", r.provider))
		}
	}
	r.references(c)
	r.analysis(c, p.Features())
	envoyAudience(c, &r)
	for i, match := range c.Spec.Analysis.Match {
		for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
			if substring(match.Headers[name]) != "" {
				r.note("spec.analysis.match[%d].headers.%s is looked for anywhere in the value with provider %s: use regex to say where", i, name, r.provider)
			}
		}
	}
	return r.found
}

// Pending goes by the Valid condition, which is also false for a proxy that no root includes.
func (contour) Pending(live *unstructured.Unstructured) string {
	type detail struct {
		Message string `json:"message"`
	}
	var status struct {
		Conditions []struct {
			metav1.Condition `json:",inline"`
			Errors           []detail `json:"errors"`
		} `json:"conditions"`
	}
	if err := kube.Decode(live, &status, "status"); err != nil {
		return unreadable(live, err)
	}
	for _, condition := range status.Conditions {
		if condition.Type == "Valid" {
			if len(condition.Errors) > 0 {
				condition.Message = condition.Errors[0].Message
			}
			return refusalIn(condition.Condition, live, "Contour")
		}
	}
	return ""
}

func (p contour) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(p.meters, c, envoyAdvice)
}

func (contour) meters(c *v1beta1.Canary, s side) []meter {
	return envoyMeters("envoy_cluster_name", regexp.QuoteMeta(c.Namespace+"_"+s.service(c))+"_[0-9a-zA-Z-]+")
}
