package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// Source is the revision that the target and its config now amount to.
type Source struct {
	Template workload.Outline
	Configs  []Config
	// Checksums is the config in the form of Flagger's status.trackedConfigs.
	Checksums map[string]string
	// Missing lists the config that the pods need and that does not exist.
	Missing []workload.ConfigName
	// Absent lists the optional config that does not exist.
	Absent []workload.ConfigRef
	// Synced lists the Secrets that the pods bring with them. One that does not exist has no hash.
	Synced []Config
}

// ReadSource joins a template with the config that it uses.
func ReadSource(r *kube.Reader, secrets Secrets, template workload.Outline, trackConfig bool) Source {
	source := Source{Template: template}
	if !trackConfig {
		return source
	}
	for _, ref := range template.Configs {
		switch found := kube.Get(r, ConfigTypes[ref.Kind], secrets.Canary.Namespace, ref.Name); {
		// Only the driver's own objects could say which Secrets it will make, so it is taken to make any missing one.
		case ref.MayBeSynced && (found == nil || found.View.Synced):
			source.addSynced(ref, found)
		case found == nil && !ref.Optional:
			source.Missing = append(source.Missing, ref.ConfigName)
		case found == nil:
			source.Absent = append(source.Absent, ref)
		case ref.Pull && found.View.TrackedToPull: // Flagger keeps no checksum of it
			source.Configs = append(source.Configs, secrets.ConfigOf(ref.ConfigName, found))
		case found.View.Tracked:
			source.Configs = append(source.Configs, secrets.ConfigOf(ref.ConfigName, found))
			source.Checksums = fields.Merge(source.Checksums,
				map[string]string{trackingKey(ref.ConfigName): found.View.Checksum})
		}
	}
	return source
}

// CopyTags returns what ends the name of each Secret's copy, by its key in Checksums. None follows from the data.
func (s Source) CopyTags() (tags map[string]string) {
	for _, config := range s.Configs {
		if config.IsOpaque() {
			tags = fields.Merge(tags, map[string]string{trackingKey(config.ConfigName): tagOf(config.Copy)})
		}
	}
	return tags
}

// Fingerprint changes whenever the source does. It follows from the data of Secrets, so it is for memory alone.
func (s Source) Fingerprint() string {
	parts := []any{s.Template.Fingerprint}
	for _, config := range s.Configs {
		parts = append(parts, string(config.Kind), config.Name, config.Hash)
	}
	return kube.Hash(parts)
}

// The Secrets Store CSI driver makes a Secret from a volume once a pod has mounted that, and the Secret goes with the
// last ReplicaSet of such pods. It only exists once a run has begun, so no run can wait for it, and it is no
// part of a revision.
// The primary mounts the volume too, and reads the Secret itself.

// syncedLabel is on each Secret that the driver has made.
const syncedLabel = "secrets-store.csi.k8s.io/managed"

func isSynced(u *unstructured.Unstructured) bool {
	return u.GetLabels()[syncedLabel] == "true" && u.GetLabels()[kube.CanaryLabel] == ""
}

// addSynced adds a Secret that the pods bring with them. found is nil if it does not exist.
func (s *Source) addSynced(ref workload.ConfigRef, found *kube.Cached[Content]) {
	synced := Config{ConfigName: ref.ConfigName}
	if found != nil {
		synced.Hash = found.View.Hash
	}
	if found != nil && found.View.Tracked { // as Flagger has it, which a takeover compares
		s.Checksums = fields.Merge(s.Checksums, map[string]string{trackingKey(ref.ConfigName): found.View.Checksum})
	}
	s.Synced = append(s.Synced, synced)
}

// withoutSynced returns a revision's config, less its copies of synced Secrets. A revision that has such a copy
// matches until the Secret's data changes.
func (s Source) withoutSynced(configs []Config) []Config {
	return slices.DeleteFunc(slices.Clone(configs), func(c Config) bool {
		synced, ok := ConfigNamed(s.Synced, c.ConfigName)
		return ok && (synced.Hash == "" || synced.Hash == c.Hash)
	})
}
