// Package crd validates objects, with no cluster, as an API server that has Haldane's CRDs would. It runs
// the server's own pruning, defaulting, schema and CEL code on the embedded definitions.
package crd

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/artifacts"
)

// Schema is the schema of one of our kinds.
type Schema struct {
	// APIVersion is the only one that is served.
	APIVersion string
	// Global is true for a kind that is in no namespace.
	Global bool

	structural *schema.Structural
	validator  validation.SchemaValidator
	rules      func() *cel.Validator
}

// schemas panics only if the embedded files are no CRDs, which every test would show.
var schemas = sync.OnceValue(func() map[string]*Schema {
	all := map[string]*Schema{}
	files, _ := fs.Glob(artifacts.CRDs, "crds/*.yaml") // the pattern is valid
	for _, file := range files {
		kind, s, err := load(file)
		if err != nil {
			panic(fmt.Sprintf("embedded %s: %v", file, err))
		}
		all[kind] = s
	}
	return all
})

func load(file string) (kind string, s *Schema, err error) {
	data, err := artifacts.CRDs.ReadFile(file)
	if err != nil {
		return "", nil, err
	}
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(data, &definition); err != nil {
		return "", nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		definition.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return "", nil, err
	}
	s = &Schema{rules: sync.OnceValue(func() *cel.Validator {
		return cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	})}
	s.APIVersion = definition.Spec.Group + "/" + definition.Spec.Versions[0].Name
	s.Global = definition.Spec.Scope == apiextensionsv1.ClusterScoped
	if s.structural, err = schema.NewStructural(&props); err != nil {
		return "", nil, err
	}
	s.validator, _, err = validation.NewSchemaValidator(&props)
	return definition.Spec.Names.Kind, s, err
}

// Of returns the schema of one of our kinds, or nil.
func Of(kind string) *Schema { return schemas()[kind] }

// Group is the API group of the kind.
func (s *Schema) Group() string {
	group, _, _ := strings.Cut(s.APIVersion, "/")
	return group
}

// Kinds lists our kinds in an API group.
func Kinds(group string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(schemas())),
		func(kind string) bool { return Of(kind).Group() != group })
}

// Result is what the server would make of a new object.
type Result struct {
	// Stored is the object as it would be stored, if the rest is empty.
	Stored *unstructured.Unstructured
	// Unknown holds the paths of the fields that strict validation refuses, and that are otherwise dropped.
	Unknown []string
	Errors  field.ErrorList
}

// Admit prunes, defaults and validates a copy of an object, which must have a namespace if its kind has one.
func (s *Schema) Admit(ctx context.Context, object *unstructured.Unstructured) Result {
	u := object.DeepCopy()
	delete(u.Object, "status")
	if s.Global { // the server drops it, and Kustomize adds one to any kind that it does not know
		u.SetNamespace("")
	}
	v := Result{Stored: u}
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(u.Object,
		objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	switch path := field.NewPath("metadata"); {
	case err != nil:
		v.Errors = append(v.Errors, field.TypeInvalid(path, field.OmitValueType{}, err.Error()))
	case meta == nil:
		v.Errors = append(v.Errors, field.Required(path, ""))
	default:
		if meta.Name == "" && meta.GenerateName != "" {
			meta.Name = meta.GenerateName + "x"
		}
		v.Errors = metavalidation.ValidateObjectMeta(meta, !s.Global, metavalidation.NameIsDNSSubdomain, path)
	}
	v.Unknown = slices.Concat(unknown, pruning.PruneWithOptions(u.Object, s.structural, true,
		schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}))
	defaulting.PruneNonNullableNullsWithoutDefaults(u.Object, s.structural)
	defaulting.Default(u.Object, s.structural)

	v.Errors = slices.Concat(v.Errors, validation.ValidateCustomResource(nil, u.Object, s.validator),
		listtype.ValidateListSetsAndMaps(nil, s.structural, u.Object))
	if !slices.ContainsFunc(v.Errors, blocksRules) && s.rules() != nil {
		broken, _ := s.rules().Validate(ctx, nil, s.structural, u.Object, nil, celconfig.RuntimeCELCostBudget)
		v.Errors = append(v.Errors, broken...)
	}
	slices.SortStableFunc(v.Errors, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return v
}

// blocksRules picks the errors after which the server evaluates no rule.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany,
		field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// Field is what the schema says of one field.
type Field struct {
	Type, Description string
	// Fields names those of an object, in order.
	Fields []string
}

// Field describes the field at a path of keys and indexes. It is zero if there is none.
func (s *Schema) Field(steps []string) Field {
	at := s.structural
	for _, step := range steps {
		switch property, ok := at.Properties[step]; {
		case ok:
			at = &property
		case at.Items != nil:
			at = at.Items
		case at.AdditionalProperties != nil && at.AdditionalProperties.Structural != nil:
			at = at.AdditionalProperties.Structural
		default:
			return Field{}
		}
	}
	return Field{Type: at.Type, Description: at.Description, Fields: slices.Sorted(maps.Keys(at.Properties))}
}

// The server's validation takes time with the square of an object's errors, and repeats a key in each error below it.
const (
	maxValues   = 5_000
	maxKeyBytes = 1024
)

// CheckSize refuses an object that is too large for Admit.
func CheckSize(object map[string]any) error {
	switch values, longestKey := measure(object); {
	case values > maxValues:
		return fmt.Errorf("this object is over the limit of %d values for Haldane's kinds: shorten its lists",
			maxValues)
	case longestKey > maxKeyBytes:
		return fmt.Errorf("a key in this object is over the limit of %d bytes: shorten it", maxKeyBytes)
	default:
		return nil
	}
}

func measure(value any) (values, longestKey int) {
	add := func(key string, inner any) {
		below, longest := measure(inner)
		values, longestKey = values+1+below, max(longestKey, longest, len(key))
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			add(key, inner)
		}
	case []any:
		for _, inner := range value {
			add("", inner)
		}
	}
	return values, longestKey
}
