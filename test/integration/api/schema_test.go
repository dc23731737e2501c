package api_test

import (
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/artifacts"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// crdFiles returns the text of each CRD.
func crdFiles(t *testing.T) []string {
	t.Helper()
	names, err := fs.Glob(artifacts.CRDs, "crds/*.yaml")
	assert.Must(t, err)
	if len(names) != 5 {
		t.Fatalf("got the CRDs %v, want five", names)
	}
	var files []string
	for _, name := range names {
		text, err := artifacts.CRDs.ReadFile(name)
		assert.Must(t, err)
		files = append(files, string(text))
	}
	return files
}

func crds(t *testing.T) []apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	var all []apiextensionsv1.CustomResourceDefinition
	for _, text := range crdFiles(t) {
		var crd apiextensionsv1.CustomResourceDefinition
		assert.Must(t, yaml.UnmarshalStrict([]byte(text), &crd))
		all = append(all, crd)
	}
	return all
}

// walkSpec visits a CRD's spec and every schema under it, with the values that the given specs have there.
func walkSpec(crd apiextensionsv1.CustomResourceDefinition, specs []any, visit visitor) {
	spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	visit.walk(crd.Spec.Names.Kind+".spec", &spec, specs)
}

// visitor gets paths in which * stands for any item of a list or map.
type visitor func(path string, schema *apiextensionsv1.JSONSchemaProps, values []any)

func (visit visitor) walk(path string, schema *apiextensionsv1.JSONSchemaProps, values []any) {
	visit(path, schema, values)
	for name, property := range schema.Properties {
		visit.walk(path+"."+name, &property, children(values, name))
	}
	if schema.Items != nil {
		visit.walk(path+".*", schema.Items.Schema, children(values, "*"))
	}
	if schema.AdditionalProperties != nil {
		visit.walk(path+".*", schema.AdditionalProperties.Schema, children(values, "*"))
	}
}

func children(parents []any, name string) []any {
	var found []any
	for _, parent := range parents {
		switch parent := parent.(type) {
		case []any:
			found = append(found, parent...)
		case map[string]any:
			for key, child := range parent {
				if name == "*" || name == key {
					found = append(found, child)
				}
			}
		}
	}
	return found
}

func TestSchemaConventions(t *testing.T) {
	for _, crd := range crds(t) {
		walkSpec(crd, nil, func(path string, schema *apiextensionsv1.JSONSchemaProps, _ []any) {
			for name, property := range schema.Properties {
				if property.Description == "" {
					t.Errorf("%s.%s has no description for kubectl explain", path, name)
				}
			}
			if schema.Type == "integer" && (schema.Minimum == nil || schema.Maximum == nil) {
				t.Errorf("%s has no bounds, so it could hold a value that Go cannot decode", path)
			}
			repeatsAreMistakes := path == "CanaryGroup.spec.stages.*.canaries"
			if schema.XListType != nil && *schema.XListType != "atomic" && !repeatsAreMistakes {
				t.Errorf("%s is not atomic, so server-side apply would refuse repeated items", path)
			}
		})
	}
}

func TestEveryFieldHasAnExample(t *testing.T) {
	specs := map[string][]any{}
	for _, object := range everyField(t) {
		specs[object.GetKind()] = append(specs[object.GetKind()], object.Object["spec"])
	}
	// A policy's analysis has the type of a Canary's, and a step's lists have the types of the analysis's own.
	// So within those, the example in a Canary's analysis will do.
	repeated := regexp.MustCompile(
		`^\w+\.spec\.analysis\.steps\.\*\.((?:match|metrics|webhooks)\.)|^CanaryPolicy\.spec\.analysis\.`)
	set := map[string]bool{}
	for _, crd := range crds(t) {
		walkSpec(crd, specs[crd.Spec.Names.Kind], func(path string, _ *apiextensionsv1.JSONSchemaProps, values []any) {
			set[path] = len(values) > 0
		})
	}
	for path := range set {
		if !set[path] && !set[repeated.ReplaceAllString(path, "Canary.spec.analysis.$1")] {
			t.Errorf("testdata/every-field.yaml does not set %s", path)
		}
	}
}

// A field that is missing here could not be locked, and a name that is left over would lock nothing.
func TestEveryFieldOfAnAnalysisCanBeLocked(t *testing.T) {
	var fields, lockable []string
	for field := range reflect.TypeFor[v1beta1.CanaryAnalysis]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields = append(fields, strconv.Quote(name))
	}
	for _, crd := range crds(t) {
		walkSpec(crd, nil, func(path string, schema *apiextensionsv1.JSONSchemaProps, _ []any) {
			if path == "CanaryPolicy.spec.locked.*" {
				for _, value := range schema.Enum {
					lockable = append(lockable, string(value.Raw))
				}
			}
		})
	}
	slices.Sort(fields)
	slices.Sort(lockable)
	assert.Equal(t, "the values of spec.locked", lockable, fields)
}

func TestCRDsOutliveTheirInstallerAndHaveStatus(t *testing.T) {
	for _, crd := range crds(t) {
		for key, want := range map[string]string{
			"helm.sh/resource-policy":           "keep",
			"kustomize.toolkit.fluxcd.io/prune": "disabled",
			"argocd.argoproj.io/sync-options":   "Prune=false,Delete=false",
		} {
			if got := crd.Annotations[key]; got != want {
				t.Errorf("%s has %s: %q, so an uninstall would delete users' objects", crd.Name, key, got)
			}
		}
		// Nothing reports on a CanaryPolicy: each Canary's status has its own result.
		subresources := crd.Spec.Versions[0].Subresources
		assert.Equal(t, "whether "+crd.Name+" has a status subresource",
			subresources != nil && subresources.Status != nil, crd.Spec.Names.Kind != "CanaryPolicy")
	}
}
