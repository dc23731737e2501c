package pdb

import (
	"cmp"
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// A budget is indexed by one label that its pods must have, and looked up by each label of a pod.
// So a pass reads, and a change requeues, about one app and not its whole namespace.

const (
	nameLabel     = "app.kubernetes.io/name"
	instanceLabel = "app.kubernetes.io/instance"
)

// identifyingLabels lists the labels that best tell apps apart, the best last.
var identifyingLabels = []string{
	"component", "app.kubernetes.io/component", instanceLabel, nameLabel, "k8s-app", "name", "app",
}

// Budgets is the cache of PodDisruptionBudgets.
var Budgets = &kube.Type[View]{
	Resource: kube.Resource{
		GroupVersionResource: policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"),
		Kind:                 "PodDisruptionBudget",
	},
	Digest:        digest,
	Keys:          func(b *Budget) []string { return keysOf(b.Namespace, b.View.Selector) },
	IgnoresStatus: true,
}

// Budget is a cached PodDisruptionBudget. Its body is kept whole.
type Budget = kube.Cached[View]

// View is what it takes to choose a budget.
type View struct {
	// Selector is nil if it selects no pod. An empty one selects all.
	Selector *metav1.LabelSelector
	// MinPods is minAvailable, if that is not a percentage.
	MinPods int32
}

func digest(u *unstructured.Unstructured) (View, error) {
	var spec policyv1.PodDisruptionBudgetSpec
	if err := fields.Decode(u, &spec, "spec"); err != nil {
		return View{}, err
	}
	v := View{Selector: spec.Selector}
	if spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int {
		v.MinPods = spec.MinAvailable.IntVal
	}
	return v, nil
}

// selects takes a selector that is not valid to select nothing, as the eviction API does.
func selects(selector *metav1.LabelSelector, pod map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(pod))
}

// keysOf returns a selector's index keys. keysFor gives at least one of them for any pod that it selects.
func keysOf(namespace string, selector *metav1.LabelSelector) (keys []string) {
	if selector == nil {
		return nil
	}
	if key, ok := helmKey(namespace, selector.MatchLabels); ok {
		return []string{key}
	}
	wanted := map[string][]string{}
	for _, e := range selector.MatchExpressions {
		if e.Operator == metav1.LabelSelectorOpIn {
			wanted[e.Key] = e.Values
		}
	}
	for label, value := range selector.MatchLabels {
		wanted[label] = []string{value}
	}
	if len(wanted) == 0 {
		return []string{anyPodKey(namespace)}
	}
	best := slices.MaxFunc(slices.Collect(maps.Keys(wanted)), func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(identifyingLabels, a), slices.Index(identifyingLabels, b)),
			cmp.Compare(a, b))
	})
	for _, value := range wanted[best] {
		keys = append(keys, labelKey(namespace, best, value))
	}
	return keys
}

// keysFor returns the keys of all budgets that may select any of some pods.
func keysFor(namespace string, pods ...map[string]string) []string {
	keys := []string{anyPodKey(namespace)}
	for _, pod := range pods {
		if key, ok := helmKey(namespace, pod); ok {
			keys = append(keys, key)
		}
		for label, value := range pod {
			keys = append(keys, labelKey(namespace, label, value))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// helmKey is for Helm's two labels. Either alone may be the same for many apps.
func helmKey(namespace string, set map[string]string) (key string, ok bool) {
	name, instance := set[nameLabel], set[instanceLabel]
	return namespace + "/" + name + "," + instance, name != "" && instance != ""
}

func labelKey(namespace, label, value string) string { return namespace + "/" + label + "=" + value }

func anyPodKey(namespace string) string { return namespace + "/*" }
