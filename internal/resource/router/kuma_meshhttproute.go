package router

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const kumaHTTPProvider = "kuma:meshhttproute"

var meshHTTPRouteKind = Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "kuma.io", Version: "v1alpha1", Kind: "MeshHTTPRoute"},
	Resource:         "meshhttproutes",
}

// kumaHTTP makes a MeshHTTPRoute between MeshServices. It names them, where labels would also
// do, since only then does Kuma 2 apply the route to callers in other namespaces.
type kumaHTTP struct{}

type kumaHTTPSpec struct {
	TargetRef kumaRef  `json:"targetRef"`
	To        []kumaTo `json:"to"`
}

type kumaTo struct {
	TargetRef kumaRef    `json:"targetRef"`
	Rules     []kumaRule `json:"rules"`
}

type kumaRef struct {
	Kind        string `json:"kind"`
	Name        string `json:"name,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	SectionName string `json:"sectionName,omitempty"`
	Port        int32  `json:"port,omitempty"`
	Weight      *int32 `json:"weight,omitempty"`
}

type kumaRule struct {
	Matches []kumaMatch `json:"matches"`
	Default struct {
		BackendRefs []kumaRef `json:"backendRefs"`
	} `json:"default"`
}

type kumaMatch struct {
	Path        kumaTest   `json:"path"`
	Headers     []kumaTest `json:"headers,omitempty"`
	QueryParams []kumaTest `json:"queryParams,omitempty"`
}

type kumaTest struct {
	Type  string `json:"type"`
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
}

func (kumaHTTP) Kinds() []Kind { return []Kind{meshHTTPRouteKind} }

func (kumaHTTP) Features() Features { return Features{Splits: true, Matches: true} }

func (kumaHTTP) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	to := kumaTo{TargetRef: kumaRef{
		Kind: "MeshService", Name: c.ServiceName(), Namespace: c.Namespace, SectionName: cmp.Or(c.Spec.Service.PortName, "http"),
	}}
	if audience := envoyAudience(c, &report{}); len(audience) > 0 {
		to.Rules = append(to.Rules, kumaRuleFor(c, audience, in.Traffic.CanaryWeight))
	}
	to.Rules = append(to.Rules, kumaRuleFor(c, []envoyMatch{{}}, othersWeight(in)))
	objects, err := apexObject(in, meshHTTPRouteKind, kumaHTTPSpec{TargetRef: kumaRef{Kind: "Mesh"}, To: []kumaTo{to}})
	for _, route := range objects {
		route.SetLabels(kube.Merge(route.GetLabels(), map[string]string{kumaMeshKey: kumaMesh(c)}))
	}
	return objects, err
}

// kumaRuleFor gives every match the same path, so that Kuma ranks them by their other conditions.
func kumaRuleFor(c *v1beta1.Canary, audience []envoyMatch, canaryWeight int32) (rule kumaRule) {
	translate := func(name string, test envoyTest) kumaTest {
		if test.regex {
			return kumaTest{Type: "RegularExpression", Name: name, Value: test.value}
		}
		return kumaTest{Type: "Exact", Name: name, Value: test.value}
	}
	for _, entry := range audience {
		match := kumaMatch{Path: kumaTest{Type: "PathPrefix", Value: "/"}}
		for _, test := range entry.headers {
			match.Headers = append(match.Headers, translate(strings.ToLower(test.name), test)) // the CRD refuses capitals
		}
		for _, test := range entry.queryParams {
			match.QueryParams = append(match.QueryParams, translate(test.name, test))
		}
		rule.Matches = append(rule.Matches, match)
	}
	for _, b := range backends(c, canaryWeight) {
		rule.Default.BackendRefs = append(rule.Default.BackendRefs,
			kumaRef{Kind: "MeshService", Name: b.service, Namespace: c.Namespace, Port: c.Spec.Service.Port, Weight: &b.weight})
	}
	return rule
}

func (k kumaHTTP) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: kumaHTTPProvider}
	r.wholeService(c, "remove it, or use provider "+gatewayAPIProvider)
	r.references(c)
	r.analysis(c, k.Features())
	envoyAudience(c, &r)
	return r.found
}

// Pending is always empty, since a MeshHTTPRoute has no status.
func (kumaHTTP) Pending(*unstructured.Unstructured) string { return "" }

func (k kumaHTTP) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(k.meters, c, envoyAdvice)
}

// meters are those of the callers' proxies. Kuma names the cluster of a MeshService in one of two
// ways, by whether its unified naming is on. The zone is empty on a lone control plane.
func (kumaHTTP) meters(c *v1beta1.Canary, s side) []meter {
	mesh, namespace, name := regexp.QuoteMeta(kumaMesh(c)), regexp.QuoteMeta(c.Namespace), regexp.QuoteMeta(s.service(c))
	return envoyMeters("envoy_cluster_name",
		fmt.Sprintf("%[1]s_%[3]s_%[2]s_[^_]*_msvc_[0-9]+|kri_msvc_%[1]s_[^_]*_%[2]s_%[3]s_[^_]*", mesh, namespace, name))
}
