package revision

import (
	"context"
	"encoding/base64"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// The copy of a Secret cannot tell what its original had if a policy has altered it, or if it is Flagger's and
// has other keys. Such a copy gets a witness: a Secret whose data is the hash that the copy stands for.
// An annotation would not do, since tools show those to people who may not see the data.

const witnessKey = "haldane.dev.original-hash"

var witnessPattern = regexp.MustCompile(`-witness-[0-9a-f]{12}$`)

// IsWitness reports whether one of a Canary's own Secrets is a witness, and so no copy.
func IsWitness(name string) bool { return witnessPattern.MatchString(name) }

// WitnessName names the witness that a copy may have.
func (s Secrets) WitnessName(config Config) string {
	tag := kube.Hash([]string{s.Canary.Name, config.Copy})[:opaqueLength]
	return kube.Fit(config.Name, "-witness-"+tag, validation.DNS1123SubdomainMaxLength)
}

func witnessedHash(u *unstructured.Unstructured) string {
	encoded, _ := kube.Field(u.Object, "data")[witnessKey].(string)
	hash, _ := base64.StdEncoding.DecodeString(encoded) // the API server has checked it
	return string(hash)
}

// witnessed returns the hash that a copy's witness has, or nothing.
func (s Secrets) witnessed(config Config) string {
	if witness := s.Get(s.WitnessName(config)); witness != nil && kube.Owns(s.Canary, witness.Meta()) {
		return witness.View.Witnessed
	}
	return ""
}

// Witnesses wants one for each of our copies that admission has altered, while its original's hash is still known.
func (s Store) Witnesses(secrets Secrets) (changes []kube.Change) {
	done := map[string]bool{}
	for _, r := range secrets.Stored {
		for _, config := range r.View.Configs {
			if !config.IsOpaque() || config.IsUnknown() || done[config.Copy] {
				continue
			}
			done[config.Copy] = true
			copied := secrets.Get(config.Copy)
			if copied != nil && copied.View.Sealed && copied.View.CopiedHash != config.Hash {
				changes = append(changes, s.witness(secrets, config, config.Hash)...)
			}
		}
	}
	return changes
}

// witnessFlaggers records what a primary that reads Flagger's copies was promoted with, where they do not tell.
// It empties a witness that an earlier takeover left.
func (s Store) witnessFlaggers(secrets Secrets, configs []Config) (changes []kube.Change) {
	for _, config := range configs {
		if config.Kind != workload.Secret || !config.IsFlaggers() {
			continue
		}
		hash := ""
		if config.Unproven && !config.IsUnknown() {
			hash = config.Hash
		}
		changes = append(changes, s.witness(secrets, config, hash)...)
	}
	return changes
}

// witness wants a copy's witness to have a hash.
func (s Store) witness(secrets Secrets, config Config, hash string) []kube.Change {
	c, resource, name := secrets.Canary, ConfigTypes[workload.Secret].Resource, secrets.WitnessName(config)
	data := map[string]any{witnessKey: base64.StdEncoding.EncodeToString([]byte(hash))}
	switch live := secrets.Get(name); {
	case secrets.witnessed(config) == hash, live != nil && !kube.Owns(c, live.Meta()):
		return nil
	case live != nil:
		return []kube.Change{kube.Patch(resource, live.Meta(), map[string]any{"data": data})}
	case secrets.Get(config.Copy) == nil: // it is gone, or no config is tracked
		return nil
	}
	change := kube.Create(resource, nil, resource.New(c.Namespace, name))
	change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
		copied, err := s.API.Fetch(ctx, resource, c.Namespace, config.Copy)
		if err != nil {
			return err
		}
		u.Object["data"] = data
		u.SetLabels(s.Inherit.Inherit(kube.WithoutOurs(copied.GetLabels()))) // a policy may demand them
		kube.Own(c, u)
		return nil
	}
	return []kube.Change{change}
}
