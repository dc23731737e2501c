package router

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func load(t *testing.T, name string) *v1beta1.Canary {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var canary v1beta1.Canary
	if err := yaml.UnmarshalStrict(data, &canary); err != nil {
		t.Fatal(err)
	}
	return &canary
}

// loadFor is load, less the one field that a router refuses beside the others.
func loadFor(t *testing.T, provider, name string) *v1beta1.Canary {
	t.Helper()
	canary := load(t, name)
	if provider == istioProvider {
		canary.Spec.Service.Delegation = false
	}
	return canary
}

func render(t *testing.T, router Router, c *v1beta1.Canary, traffic Traffic) []*unstructured.Unstructured {
	t.Helper()
	objects, err := router.Render(inputOf(t, c, traffic))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// describe writes down all that a router says about a Canary.
func describe(t *testing.T, router Router, c *v1beta1.Canary, states []Traffic) string {
	t.Helper()
	var out strings.Builder
	fmt.Fprintf(&out, "# features: %+v\n", router.Features())
	for _, problem := range router.Check(c) {
		fmt.Fprintf(&out, "# %s: %s\n", map[bool]string{true: "blocks", false: "notes"}[problem.Blocks], problem.Message)
	}
	for _, traffic := range states {
		for _, object := range render(t, router, c, traffic) {
			if !slices.ContainsFunc(router.Kinds(), func(k Kind) bool { return k.GroupVersionKind == object.GroupVersionKind() }) {
				t.Errorf("Kinds does not list %s", object.GroupVersionKind())
			}
			text, err := yaml.Marshal(object.DeepCopy().Object) // DeepCopy refuses types that JSON decoding never gives.
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(&out, "--- # %+v\n%s", traffic, text)
		}
	}
	return out.String()
}

var (
	running = Traffic{CanaryWeight: 30, Cookies: Cookies{Canary: "canary=new", Primary: "primary=kept", Expired: "canary=old"}}
	ended   = Traffic{Cookies: Cookies{Primary: "primary=kept", Expired: "canary=old"}}

	// goldenStates has the traffic to record for each Canary in testdata.
	goldenStates = map[string][]Traffic{
		"minimal":    {{}, {CanaryWeight: 30}, {CanaryWeight: 100}},
		"defaults":   {{CanaryWeight: 30}},
		"everything": {running},
		"ab":         {{}, {CanaryWeight: 100}},
		"mirror":     {{Mirror: true}},
		"affinity":   {running, ended},
	}
)

func TestGolden(t *testing.T) {
	for provider, router := range routers {
		if _, brief := brieflyRecorded[provider]; brief {
			continue
		}
		for name, states := range goldenStates {
			path := filepath.Join("testdata", strings.ReplaceAll(provider, ":", "-"), name+".golden.yaml")
			t.Run(path, func(t *testing.T) {
				canary := loadFor(t, provider, name)
				got := describe(t, router, canary, states)
				if strings.Contains(got, ": null") || !cmp.Equal(canary, loadFor(t, provider, name)) {
					t.Error("the router wrote a null, or changed its input")
				}
				assertGolden(t, path, got)
			})
		}
	}
}

func assertGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		writeGolden(t, path, got)
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: run go test ./internal/resource/router -update", err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("if this is meant, run go test ./internal/resource/router -update:\n%s", diff)
	}
}

func writeGolden(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// builtin returns the query of a built-in check over a minute.
func builtin(router Router, c *v1beta1.Canary, name string) (string, bool) {
	switch series, ok := router.Series(c); {
	case !ok:
		return "", false
	case name == v1beta1.RequestDurationMetric:
		return series.Duration("1m"), true
	default:
		return series.SuccessRate("1m"), true
	}
}
