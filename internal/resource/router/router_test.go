package router

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/promql/parser"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestLookup(t *testing.T) {
	for provider, want := range map[string]string{
		"Istio":                "is unknown: use one of apisix, contour, ",
		"smi:v1alpha9:linkerd": "is unknown",
		"appmesh":              "App Mesh is not served",
		"appmesh:v1beta2":      "App Mesh is not served",
		"gatewayapi":           "is unknown",
		"":                     "is unknown",
	} {
		if _, err := Lookup(provider); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", provider, err, want)
		}
	}
	for provider, want := range routers {
		if got, err := Lookup(provider); err != nil || got != want {
			t.Errorf("%q: got %T, %v", provider, got, err)
		}
	}
	if kinds := Kinds(); !slices.Contains(kinds, httpRouteKind) || len(distinct(kinds)) != len(kinds) {
		t.Errorf("the kinds are %v", kinds)
	}
}

// Taking any one field out of a Canary that has them all must change the
// objects, unless the router reported that field. The blocks of spec.service
// that the router does honour are opened, and their fields tried the same way.
func TestEveryServiceFieldIsHonouredOrReported(t *testing.T) {
	for provider, router := range routers {
		canary := loadFor(t, provider, "everything")
		objects, problems := render(t, router, canary, Traffic{CanaryWeight: 30}), router.Check(canary)

		var visit func(path string, block reflect.Value)
		visit = func(path string, block reflect.Value) {
			for field, value := range block.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				path := path + "." + name
				if provider == istioProvider && name == "delegation" { // see loadFor
					continue
				}
				if value.IsZero() {
					t.Fatalf("%s is not set in testdata/everything.yaml: add it, and decide what each router does with it", path)
				}
				if slices.Contains(plainServiceFields, strings.TrimPrefix(path, "spec.service.")) ||
					slices.ContainsFunc(problems, func(u Unsupported) bool { return strings.HasPrefix(u.Message, path+" ") }) {
					continue
				}
				saved := reflect.ValueOf(value.Interface())
				value.SetZero()
				if without, _ := router.Render(inputOf(t, canary, Traffic{CanaryWeight: 30})); cmp.Equal(objects, without) {
					t.Errorf("%s neither honours nor reports %s", provider, path)
				}
				value.Set(saved)
				if value.Kind() == reflect.Pointer && name != "trafficPolicy" { // which is passed on whole
					visit(path, value.Elem())
				}
			}
		}
		visit("spec.service", reflect.ValueOf(canary.Spec.Service).Elem())
	}
}

func TestAMissingServiceBlocks(t *testing.T) {
	canary := load(t, "minimal")
	canary.Spec.Service = nil
	for provider, router := range routers {
		if provider == ReplicasProvider {
			continue
		}
		if diff := cmp.Diff([]Unsupported{{Message: errNoService.Error(), Blocks: true}}, router.Check(canary)); diff != "" {
			t.Errorf("%s: %s", provider, diff)
		}
		if _, err := router.Render(Input{Canary: canary}); err == nil {
			t.Errorf("%s rendered it", provider)
		}
	}
}

func TestNamesStayTextInBuiltins(t *testing.T) {
	for provider, router := range routers {
		if provider == skipperProvider { // it turns all but letters and digits into underscores
			continue
		}
		canary := edited(t, `routeRef: {name: web}`)
		canary.Spec.TargetRef.Name = `a"} or up{x="\|b*`
		for _, name := range []string{v1beta1.RequestSuccessRateMetric, v1beta1.RequestDurationMetric} {
			query, _ := builtin(router, canary, name)
			expr, err := parser.NewParser(parser.Options{}).ParseExpr(query)
			if err != nil {
				t.Fatalf("%s: %s: %v", provider, query, err)
			}
			for _, selector := range parser.ExtractSelectors(expr) {
				var values string
				for _, m := range selector {
					values += m.Value + " "
				}
				// A short selector counts scrapes, and has no name in it.
				short := len(selector) <= 2 || strings.Contains(values, "istio_build")
				named := !short || strings.Contains(values, "_bucket")
				if named && !strings.Contains(values, regexp.QuoteMeta(canary.Spec.TargetRef.Name)) {
					t.Errorf("%s: the name is not literal text in %v", provider, selector)
				}
			}
		}
	}
}

func TestPodPatternTellsTheSidesApart(t *testing.T) {
	// podName is how Kubernetes names a pod after its owner.
	podName := func(owner string) string { return (owner + "-")[:min(len(owner)+1, 58)] + "x7k2p" }
	for kind, hash := range map[string]string{"Deployment": "-5d4f8b9c76", "DaemonSet": ""} {
		for length := 1; length <= 63; length++ {
			name := strings.Repeat("w", length)
			canary, primary := podName(name+hash), podName(name+"-primary"+hash)
			text, ok := podPattern(v1beta1.LocalObjectReference{Kind: kind, Name: name})
			if ok != (canary != primary) {
				t.Errorf("pods %s and %s: got a pattern: %t", canary, primary, ok)
			}
			if pattern := regexp.MustCompile("^(?:" + text + ")$"); ok && (!pattern.MatchString(canary) || pattern.MatchString(primary)) {
				t.Errorf("%s must match %s and not %s", pattern, canary, primary)
			}
		}
	}
}

func TestTraefikBuiltinUsesTraefiksOwnSpelling(t *testing.T) {
	canary := load(t, "minimal")
	canary.Namespace = "team--shop"
	if query, _ := builtin(traefik{}, canary, v1beta1.RequestDurationMetric); !strings.Contains(query, `"team-shop-web-canary-`) {
		t.Error(query)
	}
}

func TestOnlyTheProxysOwnSeriesCoverAServiceTarget(t *testing.T) {
	canary := load(t, "minimal")
	canary.Spec.TargetRef = v1beta1.LocalObjectReference{APIVersion: "v1", Kind: "Service", Name: "web"}
	byService := []string{
		istioProvider, nginxProvider, "smi:v1alpha1", "smi:v1alpha2", "smi:v1alpha3", traefikProvider, contourProvider,
		glooProvider, kumaProvider, kumaHTTPProvider, gatewayAPIProvider, gatewayAPIBetaProvider,
	}
	for provider, router := range routers {
		if query, ok := builtin(router, canary, v1beta1.RequestSuccessRateMetric); ok != slices.Contains(byService, provider) {
			t.Errorf("%s: got %q, %t", provider, query, ok)
		}
	}
}

func TestWhatBlocksAndWhatIsOnlyNoted(t *testing.T) {
	const match = `match: [{headers: {x-a: {exact: b}}}]`
	for spec, want := range map[string][3]string{ // for gatewayapi:v1, traefik and kubernetes
		`analysis: {` + match + `}`:                              {"", "blocks match", "notes match"},
		`skipAnalysis: true, analysis: {` + match + `}`:          {"", "notes match", "notes match"},
		`analysis: {mirror: true}`:                               {"", "", "notes mirror"},
		`analysis: {mirror: true, iterations: 3}`:                {"", "", "notes mirror"},
		`analysis: {mirror: true, iterations: 3, ` + match + `}`: {"notes mirror", "blocks match, notes mirror", "notes match, notes mirror"},
		`analysis: {mirrorWeight: 5}`:                            {"notes mirrorWeight", "notes mirrorWeight", "notes mirrorWeight"},
		`analysis: {sessionAffinity: {cookieName: a}}`:           {"", "notes sessionAffinity", "notes sessionAffinity"},
	} {
		for i, provider := range []string{gatewayAPIProvider, traefikProvider, kubernetesProvider} {
			if got := verdicts(routers[provider], edited(t, spec)); got != want[i] {
				t.Errorf("%s with %s: got %q, want %q", provider, spec, got, want[i])
			}
		}
	}
}

// edited is the minimal Canary, with these fields of its spec laid over it.
func edited(t *testing.T, spec string) *v1beta1.Canary {
	t.Helper()
	canary := load(t, "minimal")
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &canary.Spec); err != nil {
		t.Fatal(err)
	}
	return canary
}

// verdicts sums up what Check says of spec.analysis, as in "blocks match, notes mirror".
func verdicts(router Router, c *v1beta1.Canary) string {
	var found []string
	for _, problem := range router.Check(c) {
		if text, ok := strings.CutPrefix(problem.Message, "spec.analysis."); ok {
			found = append(found, map[bool]string{true: "blocks ", false: "notes "}[problem.Blocks]+strings.Fields(text)[0])
		}
	}
	return strings.Join(found, ", ")
}
