package revision

import (
	"github.com/haldane-cd/haldane/internal/kube"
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
		case source.noteSynced(ref, found):
		case found == nil && !ref.Optional:
			source.Missing = append(source.Missing, ref.ConfigName)
		case found == nil:
			source.Absent = append(source.Absent, ref)
		case ref.Pull && found.View.TrackedToPull: // Flagger keeps no checksum of it
			source.Configs = append(source.Configs, secrets.ConfigOf(ref.ConfigName, found))
		case found.View.Tracked:
			source.Configs = append(source.Configs, secrets.ConfigOf(ref.ConfigName, found))
			source.Checksums = kube.Merge(source.Checksums, map[string]string{trackingKey(ref.ConfigName): found.View.Checksum})
		}
	}
	return source
}

// CopyTags returns what ends the name of each Secret's copy, by its key in Checksums. None follows from the data.
func (s Source) CopyTags() (tags map[string]string) {
	for _, config := range s.Configs {
		if config.IsOpaque() {
			tags = kube.Merge(tags, map[string]string{trackingKey(config.ConfigName): tagOf(config.Copy)})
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
