package revision

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A revision stores only the name of a Secret's copy. What that holds is found in the copy itself, by whoever may
// read it, so there is no key or salt to back up, to share or to lose.

const (
	// keysAnnotation lists, on the copy of a Secret, the keys that were copied. A policy may add others.
	keysAnnotation = kube.Prefix + "copied-keys"
	// unknownData, with the name of a copy, stands for the hash of data that has not been seen.
	unknownData = "unknown/"
)

// Redacted returns config as anyone may see it: with no hash of a Secret.
func Redacted(configs []Config) []Config {
	configs = slices.Clone(configs)
	for i := range configs {
		if configs[i].Kind == workload.Secret {
			configs[i].Hash = ""
		}
	}
	return configs
}

// withUnknownHashes gives each Secret that is stored with no hash one that equals only that of the same copy.
func withUnknownHashes(data Data) []Config {
	for i, config := range data.Configs {
		if config.Kind == workload.Secret && config.Hash == "" {
			data.Configs[i].Hash = unknownData + config.Copy
			data.Configs[i].Unproven = config.Unproven || data.Format == 1
		}
	}
	return data.Configs
}

// IsUnknown reports whether the config is a Secret whose data has not been seen.
func (c Config) IsUnknown() bool { return strings.HasPrefix(c.Hash, unknownData) }

func recordCopiedKeys(u *unstructured.Unstructured) {
	keys := slices.Sorted(maps.Keys(fields.Map(u.Object, "data")))
	fields.Set(u.Object, strings.Join(keys, ","), "metadata", "annotations", keysAnnotation)
}

// copiedHash returns the hash of a Secret's copy, less the keys that a policy added to it.
func copiedHash(u *unstructured.Unstructured) string {
	keys, noted := u.GetAnnotations()[keysAnnotation]
	if !noted {
		return hashConfig(u)
	}
	var none map[string]any
	copied := overlay(none, fields.Map(u.Object, "data"), strings.Split(keys, ","))
	if len(copied) == 0 {
		copied = none // as the API server has it
	}
	return kube.Hash(copied)
}

// Secrets tells what the copies of one Canary's Secrets hold.
type Secrets struct {
	Canary *v1beta1.Canary
	// Get returns an original or a copy, or nil.
	Get func(name string) *kube.Cached[Content]
	// Seen holds the hashes that were known earlier, by the name of the copy. It may be nil.
	Seen map[string]string
	// Copies lists the copies that exist, and Stored the revisions after WithHashes. A copy is looked for in both.
	Copies []*kube.Cached[Content]
	Stored Set
}

// WithHashes returns a revision with the hash of each Secret whose data can be told.
func (s Secrets) WithHashes(r *Stored) *Stored {
	if !slices.ContainsFunc(r.View.Configs, Config.IsUnknown) {
		return r
	}
	joined := *r // the cache's is shared
	joined.View.Configs = slices.Clone(r.View.Configs)
	for i, config := range r.View.Configs {
		if !config.IsUnknown() || r.View.HasPruned(config) {
			continue
		}
		if hash := s.hashOf(config); hash != "" {
			joined.View.Configs[i].Hash = hash
		}
	}
	return &joined
}

// hashOf prefers what was meant to be copied to what the copy has, so that one which was replaced is found out.
func (s Secrets) hashOf(config Config) string {
	if hash := s.witnessHash(config); hash != "" || config.Unproven {
		return hash
	}
	if original := s.Get(config.Name); original != nil {
		if config.Copy == versionName(s.Canary, original) ||
			config.Copy == digestName(s.Canary, config.ConfigName, original.View.Hash) {
			return original.View.Hash
		}
	}
	copied, seen := s.Get(config.Copy), s.Seen[config.Copy]
	if copied == nil || seen != "" && !config.IsFlaggers() {
		return seen
	}
	return copied.View.CopiedHash
}

// CopyWithHash returns a copy that a revision has of the given data, if the copy is one that accept takes.
func (s Secrets) CopyWithHash(name workload.ConfigName, hash string, accept func(Config) bool) (Config, bool) {
	for _, r := range s.Stored {
		if config, ok := ConfigNamed(r.View.Configs, name); ok && config.Hash == hash && accept(config) {
			return config, true
		}
	}
	return s.find(name, func(config Config, copied Content) bool {
		return config.Hash == hash && (copied.Hash == hash || copied.Sealed) && accept(config)
	})
}

// find returns the first copy of a Secret that exists and fits, whether or not a revision reads it.
func (s Secrets) find(name workload.ConfigName, fits func(Config, Content) bool) (Config, bool) {
	for _, copied := range s.Copies {
		config := Config{ConfigName: name, Hash: copied.View.CopiedHash, Copy: copied.Name}
		if copied.Name != taggedName(name.Name, tagOf(copied.Name)) {
			continue
		}
		if config.Hash = cmp.Or(s.witnessHash(config), config.Hash); fits(config, copied.View) {
			return config, true
		}
	}
	return Config{}, false
}

// ConfigOf returns the config that a revision would have of an original as it is now.
func (s Secrets) ConfigOf(name workload.ConfigName, original *kube.Cached[Content]) Config {
	hash := original.View.Hash
	if name.Kind != workload.Secret {
		return Config{ConfigName: name, Hash: hash, Copy: digestName(s.Canary, name, hash)}
	}
	if config, ok := s.CopyWithHash(name, hash, Config.IsOpaque); ok {
		return config
	}
	return Config{ConfigName: name, Hash: hash, Copy: versionName(s.Canary, original)}
}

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
	return kube.FitName(config.Name, "-witness-"+tag, validation.DNS1123SubdomainMaxLength)
}

func readWitnessHash(u *unstructured.Unstructured) string {
	encoded, _ := fields.Map(u.Object, "data")[witnessKey].(string)
	hash, _ := base64.StdEncoding.DecodeString(encoded) // the API server has checked it
	return string(hash)
}

// witnessHash returns the hash that a copy's witness has, or nothing.
func (s Secrets) witnessHash(config Config) string {
	if witness := s.Get(s.WitnessName(config)); witness != nil && kube.Owns(s.Canary, witness.Meta()) {
		return witness.View.Witnessed
	}
	return ""
}

// Witnesses returns the changes that give a witness to each of our copies that admission has altered, while its
// original's hash is still known.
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

// witnessFlaggerCopies records what a primary that reads Flagger's copies was promoted with, where they do not tell.
// It empties a witness that an earlier takeover left.
func (s Store) witnessFlaggerCopies(secrets Secrets, configs []Config) (changes []kube.Change) {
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

// witness returns the change, if one is needed, that puts a hash in a copy's witness.
func (s Store) witness(secrets Secrets, config Config, hash string) []kube.Change {
	c, resource, name := secrets.Canary, ConfigTypes[workload.Secret].Resource, secrets.WitnessName(config)
	data := map[string]any{witnessKey: base64.StdEncoding.EncodeToString([]byte(hash))}
	switch live := secrets.Get(name); {
	case secrets.witnessHash(config) == hash, live != nil && !kube.Owns(c, live.Meta()):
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
