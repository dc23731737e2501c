package workload

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/kube"
)

const secretsStoreDriver = "secrets-store.csi.k8s.io"

// mountsSecretsStore reports whether t has a volume of the Secrets Store CSI driver, which can make Secrets from it.
func (t Template) mountsSecretsStore() bool {
	return slices.ContainsFunc(kube.Items(kube.Field(t, "spec"), "volumes"), func(volume map[string]any) bool {
		return kube.Field(volume, "csi")["driver"] == secretsStoreDriver
	})
}
