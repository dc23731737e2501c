// Package pdb gives a primary the PodDisruptionBudget of its target.
//
// The eviction API refuses any pod that two budgets select, which would hang every drain. So a
// primary has at most one copy, and none while another budget selects its pods.
package pdb

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// Reason is that of every problem with a budget. None of them stops a release.
	Reason = "DisruptionBudget"
	// copyAnnotation keeps a budget from being copied, if it is "disabled".
	copyAnnotation = kube.Prefix + "copy"
)

// App is the two sides of a Canary.
type App struct {
	Canary   *v1beta1.Canary
	Identity workload.Identity
	// Target is nil while there is none.
	Target, Primary *workload.Live
	Inherit         kube.Prefixes
}

// Plan returns the changes that leave the primary with the copy that it should have, or with none.
func (a App) Plan(r *kube.Reader) (changes []kube.Change, problems []v1beta1.Problem) {
	source, problems := a.source(a.candidates(r))
	for _, b := range kube.List(r, Budgets, kube.KeyOf(a.Canary)) {
		if kube.Owns(a.Canary, b.Meta()) && (source == nil || b.Name != a.copyName()) {
			changes = append(changes, kube.Delete(Budgets.Resource, b.Meta()))
		}
	}
	if source == nil {
		return changes, problems
	}
	live := kube.Get(r, Budgets, a.Canary.Namespace, a.copyName())
	if live != nil && !kube.Owns(a.Canary, live.Meta()) {
		return changes, append(problems, problem.Notice(Reason,
			"%s exists and is not this Canary's, so the primary has no budget: delete or rename it", describe(live)))
	}
	return append(changes, kube.Apply(Budgets.Resource, live.Meta(), a.copyOf(source))), problems
}

// targetPods returns the labels of the target's pods: as they were for the revision that the primary
// runs, and as they are now. A rejected revision with other labels must not cost the primary its budget.
func (a App) targetPods() []map[string]string {
	pods := []map[string]string{
		fields.Merge(a.Primary.View.PodLabels, map[string]string{a.Identity.Key: a.Identity.Value}),
	}
	if a.Target != nil {
		pods = append(pods, a.Target.View.PodLabels)
	}
	return pods
}

// candidates returns, by name, the budgets other than our copy that may select either side.
func (a App) candidates(r *kube.Reader) (budgets []*Budget) {
	for _, key := range keysFor(a.Canary.Namespace, append(a.targetPods(), a.Primary.View.PodLabels)...) {
		budgets = append(budgets, kube.List(r, Budgets, key)...)
	}
	slices.SortFunc(budgets, func(x, y *Budget) int { return cmp.Compare(x.Name, y.Name) })
	budgets = slices.CompactFunc(budgets, func(x, y *Budget) bool { return x.Name == y.Name })
	return slices.DeleteFunc(budgets, func(b *Budget) bool { return kube.Owns(a.Canary, b.Meta()) })
}

// source returns the budget to copy, or nil.
func (a App) source(budgets []*Budget) (*Budget, []v1beta1.Problem) {
	if slices.ContainsFunc(budgets, a.coversPrimary) {
		return nil, nil
	}
	var sources []*Budget
	for _, pod := range a.targetPods() {
		sources = slices.DeleteFunc(slices.Clone(budgets), func(b *Budget) bool { return !a.canCopy(b, pod) })
		if len(sources) > 0 {
			break
		}
	}
	switch {
	case len(sources) == 0:
		return nil, nil
	case sources[0].View.MinPods > 0 && a.selectsOtherApps(sources[0]):
		return nil, []v1beta1.Problem{problem.Notice(Reason,
			"%s wants %d pods of several apps together, which the primary alone may never have, so it is not copied: "+
				"add %s to the values of its selector",
			describe(sources[0]), sources[0].View.MinPods, a.Identity.Value+workload.Suffix)}
	case len(sources) > 1:
		return sources[0], []v1beta1.Problem{problem.Notice(Reason,
			"%s and %s both select the target's pods, which then cannot be evicted, and only the first is copied: "+
				"delete one", describe(sources[0]), sources[1].Name)}
	default:
		return sources[0], nil
	}
}

// coversPrimary reports whether the primary has b for its budget. Where the selectors of two primaries
// overlap, the copy with the first name stays, or both would come and go for ever.
func (a App) coversPrimary(b *Budget) bool {
	if !selects(b.View.Selector, a.Primary.View.PodLabels) {
		return false
	}
	mutual := kube.Claimed(a.Canary, b.Meta()) && selects(&a.Primary.View.Selector, b.View.Selector.MatchLabels)
	return !mutual || b.Name <= a.copyName()
}

// canCopy reports whether b selects a pod and may be copied.
func (a App) canCopy(b *Budget, pod map[string]string) bool {
	return selects(b.View.Selector, pod) && !kube.Claimed(a.Canary, b.Meta()) &&
		b.Annotations[copyAnnotation] != "disabled"
}

func (a App) selectsOtherApps(b *Budget) bool {
	_, pinned := b.View.Selector.MatchLabels[a.Identity.Key]
	return !pinned && slices.ContainsFunc(b.View.Selector.MatchExpressions,
		func(e metav1.LabelSelectorRequirement) bool {
			return e.Key == a.Identity.Key && e.Operator == metav1.LabelSelectorOpIn && len(e.Values) > 1
		})
}

// copyName has a hash, so that a budget which a user writes for the primary is never applied onto ours.
func (a App) copyName() string {
	return kube.FitName(a.Primary.Name, "-"+kube.Hash(a.Canary.Name)[:8], validation.DNS1123SubdomainMaxLength)
}

// copyOf takes the primary's own selector, which picks all of its pods and no others through every promotion.
func (a App) copyOf(source *Budget) *unstructured.Unstructured {
	u := Budgets.New(a.Canary.Namespace, a.copyName())
	spec := fields.Map(source.Body(), "spec")
	spec["selector"] = fields.Encode(&a.Primary.View.Selector)
	u.Object["spec"] = spec
	u.SetLabels(a.Inherit.Inherit(source.Labels))
	u.SetAnnotations(a.Inherit.Inherit(source.Annotations))
	kube.Own(a.Canary, u)
	return u
}

func describe(b *Budget) string { return Budgets.Describe(b.Namespace, b.Name) }
