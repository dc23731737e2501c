package kube

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// Prefixes selects labels and annotations by how their keys begin. "*" selects all.
type Prefixes []string

// Everything selects all that may be inherited.
var Everything = Prefixes{"*"}

// toolKeys holds parts of the keys by which tools claim an object or keep state on it.
// On a copy they would make those tools prune it or fight over it.
var toolKeys = []string{
	Prefix,
	"toolkit.fluxcd.io/",
	"argocd.argoproj.io/",
	"meta.helm.sh/",
	"helm.sh/hook",
	"helm.sh/resource-policy",
	"kapp.k14s.io/",
	"config.k8s.io/owning-inventory",
	"applyset.kubernetes.io/",
	"kubectl.kubernetes.io/last-applied-configuration",
	"deployment.kubernetes.io/",
	"deprecated.daemonset.template.generation",
}

// Inherit returns the entries of m that p selects and that a copy of an object may carry.
func (p Prefixes) Inherit(m map[string]string) map[string]string {
	kept := maps.Clone(m)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		selects := func(prefix string) bool { return prefix == "*" || strings.HasPrefix(key, prefix) }
		inKey := func(part string) bool { return strings.Contains(key, part) }
		return !slices.ContainsFunc(p, selects) || slices.ContainsFunc(toolKeys, inKey)
	})
	return kept
}

// IsOurs reports whether a label or annotation is Haldane's own.
func IsOurs(key string) bool { return strings.HasPrefix(key, Prefix) }

// WithoutOurs returns a copy of labels or annotations from a spec, less any of Haldane's own.
// Those are acted on later, with the controller's rights, so nobody else may have them written.
func WithoutOurs(m map[string]string) map[string]string {
	kept := maps.Clone(m)
	maps.DeleteFunc(kept, func(key, _ string) bool { return IsOurs(key) })
	return fields.Merge(kept)
}

func labelValue(name string) string { return FitName(name, "", validation.LabelValueMaxLength) }

// FitName joins a name and a suffix within a limit. A name that is cut gains a hash, so it stays unique.
func FitName(name, suffix string, limit int) string {
	if len(name)+len(suffix) <= limit {
		return name + suffix
	}
	tag := "-" + Hash(name)[:8]
	return strings.TrimRight(name[:limit-len(suffix)-len(tag)], "-.") + tag + suffix
}
