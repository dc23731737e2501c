package workload

import (
	"github.com/haldane-cd/haldane/internal/kube"
)

// restartKey is an annotation on a target's pods that makes it replace them. It is no part of a revision.
const restartKey = kube.Prefix + "restarted-for"

// Restart wants a workload to replace its pods by its own update strategy, once for each cause.
func Restart(r kube.Resource, live *Live, cause string) kube.Change {
	patch := map[string]any{}
	if live.View.RestartedFor != cause {
		kube.Set(patch, cause, "spec", "template", "metadata", "annotations", restartKey)
	}
	return Edit(r, live, patch)
}
