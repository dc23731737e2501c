package lint

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

const (
	canaryKind = "Canary"
	groupKind  = v1alpha1.CanaryGroupKind
	policyKind = v1alpha1.CanaryPolicyKind
)

// object is a document with its namespace filled in.
type object struct {
	*unstructured.Unstructured
	source *manifest.Document
	// folder ends with a separator, so that it is a prefix of those below it only.
	folder string
	// ours is true for one of Haldane's kinds, and rejected if the API server would not store it.
	ours, rejected bool
}

func (o *object) at(path string) location { return location{o, o.source.Line(path)} }

// identity is the same for two documents of one object.
type identity struct {
	schema.GroupKind
	namespace, name string
}

func (o *object) identity() identity {
	return identity{o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName()}
}

func (i identity) String() string {
	if i.namespace == "" {
		return i.Kind + " " + i.name
	}
	return i.Kind + " " + i.namespace + "/" + i.name
}

// newObjects wraps the documents. One with no namespace gets the given one, or else the only one that its folder names:
// charts often put it on some objects and not on others. What objects share must be short or not copied, since no limit
// on reading counts it.
func newObjects(documents []*manifest.Document, namespace string) (objects []*object) {
	only := map[string]string{} // "" for a folder that names several
	folders := map[string]string{}
	for _, d := range documents {
		o := &object{Unstructured: &unstructured.Unstructured{Object: maps.Clone(d.Object)}, source: d}
		if folders[d.File] == "" {
			folders[d.File] = filepath.Dir(d.File) + separator
		}
		o.folder = folders[d.File]
		switch other, named := only[o.folder]; {
		case !isNamespace(o.GetNamespace()):
		case !named:
			only[o.folder] = o.GetNamespace()
		case other != o.GetNamespace():
			only[o.folder] = ""
		}
		objects = append(objects, o)
	}
	for _, o := range objects {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "namespace")
		global := o.GetKind() == policyKind
		if value != nil && value != "" && !global {
			continue
		}
		if metadata, ok := o.Object["metadata"].(map[string]any); ok { // the rest is shared with the document
			o.Object["metadata"] = maps.Clone(metadata)
		}
		if global {
			o.SetNamespace("")
		} else {
			o.SetNamespace(cmp.Or(namespace, only[o.folder], "default"))
		}
	}
	return objects
}

func isNamespace(name string) bool {
	return name != "" && len(name) <= validation.DNS1123LabelMaxLength && len(validation.IsDNS1123Label(name)) == 0
}

// checkDuplicates finds the keys and the objects of ours that a later one silently replaces.
func (l *linter) checkDuplicates() {
	type slot struct {
		identity
		folder string
	}
	seen := map[slot]*object{}
	for _, o := range l.objects {
		if !o.ours || l.err != nil {
			continue
		}
		for _, r := range o.source.DuplicateKeys() {
			l.warn(location{o, r.Line}, "RepeatedKey", "keep one of the two, or put --- between two objects",
				"%s is also set on line %d, and that value is lost", r.Key, r.First)
		}
		key := slot{o.identity(), o.folder}
		if first := seen[key]; first != nil && o.GetName() != "" {
			where := fmt.Sprintf("%s:%d", first.source.File, first.source.Line(""))
			l.warn(o.at("metadata.name"), "RepeatedObject", "remove or rename one; lint patches only after "+
				"`kustomize build`", "this replaces the %s of the same name at %s", o.GetKind(), where)
		}
		seen[key] = o
	}
}
