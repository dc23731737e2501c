package revision

import (
	"strconv"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Source is the revision that the target and its config now amount to.
type Source struct {
	Template workload.Outline
	Configs  []Config
	// Checksums is the config in the form of status.trackedConfigs.
	Checksums map[string]string
	// Missing lists the config that the pods need and that does not exist.
	Missing []workload.ConfigName
	// Absent lists the optional config that does not exist.
	Absent []workload.ConfigRef
	// Synced lists the Secrets that the pods bring with them. One that does not exist has no hash.
	Synced []Config
}

// ReadSource joins a template with the config that it uses.
func ReadSource(r *kube.Reader, c *v1beta1.Canary, template workload.Outline, trackConfig bool) Source {
	source := Source{Template: template}
	if !trackConfig {
		return source
	}
	for _, ref := range template.Configs {
		switch found := kube.Get(r, ConfigTypes[ref.Kind], c.Namespace, ref.Name); {
		case source.noteSynced(ref, found):
		case found == nil && !ref.Optional:
			source.Missing = append(source.Missing, ref.ConfigName)
		case found == nil:
			source.Absent = append(source.Absent, ref)
		case ref.Pull && found.View.TrackedToPull: // Flagger keeps no checksum of it
			source.Configs = append(source.Configs, ConfigOf(c, ref.ConfigName, found.View))
		case found.View.Tracked:
			source.Configs = append(source.Configs, ConfigOf(c, ref.ConfigName, found.View))
			source.Checksums = kube.Merge(source.Checksums, map[string]string{trackingKey(ref.ConfigName): found.View.Checksum})
		}
	}
	return source
}

// Fingerprint changes whenever the source does.
func (s Source) Fingerprint() string {
	return kube.Hash([]any{s.Template.Fingerprint, s.Configs})
}

// newID returns an id that none of taken has. Receivers of webhooks expect Flagger's alphabet.
// It follows from the content, so a revision that was pruned or lost comes back under its old id.
func (s Source) newID(taken Set) string {
	const alphabet, length = "456789bcdf", 10
	for seed := s.Fingerprint(); ; seed = kube.Hash(seed) {
		n, _ := strconv.ParseUint(seed, 16, 64) // a Hash is 16 hex digits
		id := make([]byte, length)
		for i := range id {
			id[i], n = alphabet[n%uint64(len(alphabet))], n/uint64(len(alphabet))
		}
		if taken.Find(string(id)) == nil {
			return string(id)
		}
	}
}
