package convert

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli/lint"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/cli/scaffold"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// output lists the objects in the order of the input, and says why any other is missing.
func (in *input) output() (objects []*unstructured.Unstructured) {
	for _, o := range in.objects {
		objects = append(objects, o.made...)
		root := in.read(o.source)
		switch kind := o.kind(); {
		case o.replaced:
		case slices.ContainsFunc(o.GetOwnerReferences(), isRollout):
			root.drop(Note, "Argo made it, and deletes it with its Rollout", "")
		case kind == clusterTemplateKind:
			root.note("delete it once no Rollout in the cluster uses it", "is kept, since other Rollouts may use it")
			objects = append(objects, o.Unstructured)
		case kind == templateKind:
			root.drop(Note, "no converted analysis uses it", "")
		case kind == experimentKind, kind == analysisRunKind:
			root.drop(Differs, "Haldane runs checks only as part of a release", "keep Argo Rollouts for it")
		case kind == kustomizationKind:
			root.drop(Differs, "its patches and generators were not applied", "convert the output of `kustomize build`")
		default:
			in.reportStrayTarget(o)
			if strategy := fields.Map(
				o.Object,
				"spec",
				"strategy",
			); strategy["canary"] != nil ||
				strategy["blueGreen"] != nil {
				root.get("kind").differs("write apiVersion: argoproj.io/v1alpha1 and kind: Rollout",
					"is not converted, although it has a Rollout's strategy")
			}
			objects = append(objects, o.Unstructured)
		}
	}
	return objects
}

func isRollout(owner metav1.OwnerReference) bool { return owner.Kind == rolloutKind.Kind }

func isCanary(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind() == v1beta1.SchemeGroupVersion.WithKind("Canary")
}

// withoutCanaries returns what can be applied while Argo's pods still serve.
func (in *input) withoutCanaries(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	late := map[*unstructured.Unstructured]bool{}
	for _, o := range in.objects {
		late[o.Unstructured] = o.late
	}
	return slices.DeleteFunc(objects, func(u *unstructured.Unstructured) bool { return isCanary(u) || late[u] })
}

// origins has the object of the input that each one of the result came from.
func (in *input) origins() map[*unstructured.Unstructured]*object {
	origins := map[*unstructured.Unstructured]*object{}
	for _, o := range in.objects {
		for _, u := range append(slices.Clip(o.made), o.Unstructured) {
			origins[u] = o
		}
	}
	return origins
}

// lint reports what would keep the result from working, at the object of the input that it came from.
func (in *input) lint(ctx context.Context, objects []*unstructured.Unstructured, options Options) error {
	origins := in.origins()
	set := &manifest.Set{}
	for i, u := range objects { // the name of each one's file is its index
		set.Documents = append(set.Documents, &manifest.Document{Unstructured: u, File: strconv.Itoa(i)})
	}
	report, err := lint.Run(ctx, set, lint.Options{Settings: options.Settings, Namespace: options.Namespace})
	for _, f := range report.Findings {
		if i, err := strconv.Atoi(f.File); err == nil && f.Severity == lint.Error {
			in.read(origins[objects[i]].source).differs(f.Fix, "lint refuses the resulting %s: %s", f.Object, f.Message)
		}
	}
	if err != nil {
		return fmt.Errorf("checking the result: %w", err)
	}
	return nil
}

// YAML returns the objects as one stream of documents.
func (r Result) YAML() string {
	documents := make([]string, len(r.Objects))
	for i, u := range r.Objects {
		documents[i] = printObject(u)
	}
	return strings.Join(documents, "---\n")
}

func printObject(u *unstructured.Unstructured) string {
	if isCanary(u) {
		return scaffold.CanaryYAML(u.Object, nil)
	}
	data, _ := yaml.Marshal(u.Object) // it came from JSON
	return string(data)
}
