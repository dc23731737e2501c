package convert

import (
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// hashLabel is what Argo tells revisions apart by. It adds it to the selectors of a Rollout's Services.
const hashLabel = "rollouts-pod-template-hash"

var (
	// ownLabel ends the path of a field by which a pod refers to a label of its own, whatever the value.
	ownLabel = regexp.MustCompile(`(\.(mis)?matchLabelKeys\[\d+\]|\.fieldRef\.fieldPath)$`)
	// anyHash also has the label as Prometheus spells it.
	anyHash = regexp.MustCompile(`rollouts[-_]pod[-_]template[-_]hash`)
)

// walk visits the field and all that is below it. set replaces the value that is visited.
func (f field) walk(set func(any), visit func(f field, set func(any))) {
	visit(f, set)
	switch value := f.value.(type) {
	case []any:
		for i, item := range f.items() {
			item.walk(func(v any) { value[i] = v }, visit)
		}
	case map[string]any:
		for _, key := range f.keys() {
			f.get(key).walk(func(v any) { value[key] = v }, visit)
		}
	}
}

// renameHash has the pods go by a Deployment's hash where they went by Argo's. Their template came from source.
func (a *app) renameHash(source *manifest.Document) {
	const label = appsv1.DefaultDeploymentUniqueLabelKey
	template := field{a.read(source).reading, "spec.template", fields.Map(a.workloadSpec(), "template")}
	template.walk(nil, func(f field, set func(any)) {
		text, _ := f.value.(string)
		if ownLabel.MatchString(f.path) && (text == hashLabel || text == "metadata.labels['"+hashLabel+"']") {
			set(strings.Replace(text, hashLabel, label, 1))
			f.note("", "names %s in place of %s, since a Deployment's pods have that", label, hashLabel)
		}
	})
}

// reportHashes names each place in the result that still counts on Argo's hash.
func (in *input) reportHashes(objects []*unstructured.Unstructured) {
	const fix = "go by pod-template-hash, whose values are not Argo's, or by the selector's label"
	origins := in.origins()
	for _, u := range objects {
		o := origins[u]
		if o.kind() == clusterTemplateKind { // which is kept for Argo
			continue
		}
		root := in.read(o.source)
		field{root.reading, "", u.Object}.walk(nil, func(f field, _ func(any)) {
			text, _ := f.value.(string)
			key := f.path[strings.LastIndexAny(f.path, ".[")+1:]
			switch {
			case !anyHash.MatchString(text) && !anyHash.MatchString(key):
			case u == o.Unstructured:
				f.differs(fix, "names the label %s, which only Argo's pods have", hashLabel)
			default:
				root.differs(fix, "%s of the resulting %s/%s names the label %s, which only Argo's pods have",
					f.path, u.GetKind(), u.GetName(), hashLabel)
			}
		})
	}
}
