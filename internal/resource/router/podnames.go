package router

import (
	"regexp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// maxPrefix is the length to which Kubernetes cuts a generated name before it adds five random characters.
const maxPrefix = 58

// podPattern matches the names of the target's pods, and never those of the primary's.
func podPattern(target v1beta1.LocalObjectReference) (pattern string, ok bool) {
	name := regexp.QuoteMeta(target.Name)
	switch {
	case target.Kind == "Service":
		return "", false // Its pods are named after workloads that the Canary does not know.
	case len(target.Name+"-") >= maxPrefix:
		return "", false // The cut leaves both sides with the same prefix.
	case target.Kind == "DaemonSet":
		return name + "-[0-9a-zA-Z]{5}", true
	case len(target.Name+"-primary-0123456789-") > maxPrefix:
		// The cut may take the last hyphen of either side. A template hash never spells "primary".
		return name + "-[4-9bcdf]+-?[0-9a-zA-Z]{5}", true
	default:
		return name + "-[0-9a-zA-Z]+-[0-9a-zA-Z]+", true
	}
}

// PodPatterns returns a regular expression for the names of each side's pods, if they can be told apart.
func PodPatterns(target v1beta1.LocalObjectReference) (canary, primary string, ok bool) {
	if canary, ok = podPattern(target); !ok {
		return "", "", false
	}
	const random = "[0-9a-zA-Z]{5}"
	prefix := target.Name + "-primary-"
	if len(prefix) >= maxPrefix || target.Kind == "DaemonSet" {
		return canary, regexp.QuoteMeta(prefix[:min(len(prefix), maxPrefix)]) + random, true
	}
	return canary, regexp.QuoteMeta(prefix) + "[0-9a-zA-Z]+-?" + random, true
}
