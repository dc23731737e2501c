package convert

import (
	"cmp"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
)

const argoGroup = "argoproj.io"

var (
	rolloutKind         = schema.GroupKind{Group: argoGroup, Kind: "Rollout"}
	templateKind        = schema.GroupKind{Group: argoGroup, Kind: "AnalysisTemplate"}
	clusterTemplateKind = schema.GroupKind{Group: argoGroup, Kind: "ClusterAnalysisTemplate"}
	experimentKind      = schema.GroupKind{Group: argoGroup, Kind: "Experiment"}
	analysisRunKind     = schema.GroupKind{Group: argoGroup, Kind: "AnalysisRun"}
	deploymentKind      = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	serviceKind         = schema.GroupKind{Kind: "Service"}
	kustomizationKind   = schema.GroupKind{Group: "kustomize.config.k8s.io", Kind: "Kustomization"}
)

// object is a document of the input. The embedded copy is what is printed, and may be edited.
type object struct {
	*unstructured.Unstructured
	source *manifest.Document
	// replaced is true if the copy is not printed, since something else stands for it.
	replaced bool
	// late is true if it may be applied only with the Canaries.
	late bool
	// made is printed before it.
	made []*unstructured.Unstructured
}

func (o *object) kind() schema.GroupKind {
	kind := o.GroupVersionKind().GroupKind()
	if kind.Group == "traefik.containo.us" { // its name before Traefik 3
		kind.Group = traefikServiceKind.Group
	}
	return kind
}

type objectName struct {
	kind schema.GroupKind
	name string
}

// input is the documents, indexed.
type input struct {
	report
	namespace string
	objects   []*object
	byKind    map[schema.GroupKind][]*object
	byName    map[objectName][]*object
	// referrers has the objects that name a Rollout as their target, by its name.
	referrers map[string][]*object
	// names has the objects that were made, which must not take each other's names.
	names map[objectName][]*unstructured.Unstructured
}

func newInput(files *manifest.Set, namespace string) *input {
	in := &input{
		namespace: namespace, byKind: map[schema.GroupKind][]*object{}, byName: map[objectName][]*object{},
		referrers: map[string][]*object{}, names: map[objectName][]*unstructured.Unstructured{},
	}
	for _, e := range append(files.Errors[:len(files.Errors):len(files.Errors)], files.Skipped...) {
		if !e.Unrelated {
			in.err = cmp.Or(in.err, error(e))
		}
		in.findings = append(in.findings, Finding{
			File: e.File, Line: e.Line, Level: Differs, Message: "a document is left out: " + e.Message, Fix: e.Fix,
		})
	}
	for _, d := range files.Documents {
		in.add(&object{Unstructured: d.DeepCopy(), source: d})
	}
	return in
}

func (in *input) add(o *object) {
	root := in.read(o.source)
	root.get("apiVersion").required()
	root.get("kind").required()
	for _, key := range o.source.DuplicateKeys() {
		f := root.finding(Differs, key.Key+" is set twice, and only its last value is read",
			"keep one of the two, or put --- between two objects")
		f.Line = key.Line
		in.findings = append(in.findings, f)
	}
	removeLiveState(o.Unstructured)
	name := objectName{o.kind(), o.GetName()}
	in.objects = append(in.objects, o)
	in.byKind[name.kind] = append(in.byKind[name.kind], o)
	in.byName[name] = append(in.byName[name], o)
	if target, _ := rolloutTarget(o); target != nil {
		rollout, _ := target["name"].(string)
		in.referrers[rollout] = append(in.referrers[rollout], o)
	}
}

// sameNamespace takes an object with no namespace to be in any, unless -n says where it is. Charts often put the
// namespace on some objects and not on others.
func (in *input) sameNamespace(a, b string) bool {
	a, b = cmp.Or(a, in.namespace), cmp.Or(b, in.namespace)
	return a == b || a == "" || b == ""
}

// find returns nil for an object that is not in the files.
func (in *input) find(kind schema.GroupKind, namespace, name string) (found *object) {
	for _, o := range in.byName[objectName{kind, name}] {
		switch {
		case kind != clusterTemplateKind && !in.sameNamespace(o.GetNamespace(), namespace):
		case found == nil:
			found = o
		case kind != rolloutKind && reflect.DeepEqual(o.source.Object, found.source.Object):
			o.replaced = true
		default:
			in.read(o.source).invalid("is also at %s:%d: convert one environment at a time, after `kustomize build`",
				found.source.File, found.source.Line(""))
		}
	}
	return found
}

// isLiveAnnotation is true of what kubectl or a controller wrote, which `kubectl get` prints with the rest.
func isLiveAnnotation(key string) bool {
	return key == "kubectl.kubernetes.io/last-applied-configuration" || key == "deployment.kubernetes.io/revision" ||
		key == "argo-rollouts.argoproj.io/managed-by-rollouts" || strings.HasPrefix(key, "rollout.argoproj.io/")
}

var liveMetadata = []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}

func removeLiveState(u *unstructured.Unstructured) {
	delete(u.Object, "status")
	for _, key := range liveMetadata {
		unstructured.RemoveNestedField(u.Object, "metadata", key)
	}
	annotations := u.GetAnnotations()
	for key := range annotations {
		if isLiveAnnotation(key) {
			unstructured.RemoveNestedField(u.Object, "metadata", "annotations", key)
		}
	}
	if annotations != nil && len(u.GetAnnotations()) == 0 {
		u.SetAnnotations(nil)
	}
	if u.GetKind() == serviceKind.Kind {
		unstructured.RemoveNestedField(u.Object, "spec", "selector", hashLabel)
	}
}
