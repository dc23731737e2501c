package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// The Secrets Store CSI driver makes a Secret from a volume once a pod has mounted that, and the Secret goes with the
// last ReplicaSet of such pods. It comes of a run, so no run can wait for it, and it is no part of a revision.
// The primary mounts the volume too, and reads the Secret itself.

// syncedLabel is on each Secret that the driver has made.
const syncedLabel = "secrets-store.csi.k8s.io/managed"

func isSynced(u *unstructured.Unstructured) bool {
	return u.GetLabels()[syncedLabel] == "true" && u.GetLabels()[kube.CanaryLabel] == ""
}

// noteSynced reports whether the pods bring some config with them, and if so adds it to Synced. Only the driver's own
// objects could say which Secrets it will make, so it is taken to make any that is missing.
func (s *Source) noteSynced(ref workload.ConfigRef, found *kube.Cached[Content]) bool {
	if !ref.MayBeSynced || found != nil && !found.View.Synced {
		return false
	}
	synced := Config{ConfigName: ref.ConfigName}
	if found != nil {
		synced.Hash = found.View.Hash
	}
	if found != nil && found.View.Tracked { // as Flagger has it, which a takeover compares
		s.Checksums = kube.Merge(s.Checksums, map[string]string{trackingKey(ref.ConfigName): found.View.Checksum})
	}
	s.Synced = append(s.Synced, synced)
	return true
}

// withoutSynced returns a revision's config, less its copies of synced Secrets. A revision that has such a copy
// stands until the Secret's data changes.
func (s Source) withoutSynced(configs []Config) []Config {
	return slices.DeleteFunc(slices.Clone(configs), func(c Config) bool {
		synced, ok := ConfigNamed(s.Synced, c.ConfigName)
		return ok && (synced.Hash == "" || synced.Hash == c.Hash)
	})
}
