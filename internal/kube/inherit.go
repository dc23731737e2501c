package kube

import (
	"maps"
	"slices"
	"strings"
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
		selected := slices.ContainsFunc(p, func(prefix string) bool { return prefix == "*" || strings.HasPrefix(key, prefix) })
		return !selected || slices.ContainsFunc(toolKeys, func(part string) bool { return strings.Contains(key, part) })
	})
	return kept
}
