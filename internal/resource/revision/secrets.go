package revision

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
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

// Published returns config as anyone may see it: with no hash of a Secret.
func Published(configs []Config) []Config {
	configs = slices.Clone(configs)
	for i := range configs {
		if configs[i].Kind == workload.Secret {
			configs[i].Hash = ""
		}
	}
	return configs
}

// unjoined gives each Secret that is stored with no hash one that equals only that of the same copy.
func unjoined(data Data) []Config {
	for i, config := range data.Configs {
		if config.Kind == workload.Secret && config.Hash == "" {
			data.Configs[i].Hash, data.Configs[i].Unproven = unknownData+config.Copy, config.Unproven || data.Format == 1
		}
	}
	return data.Configs
}

// IsUnknown reports whether the config is a Secret whose data has not been seen.
func (c Config) IsUnknown() bool { return strings.HasPrefix(c.Hash, unknownData) }

func noteCopiedKeys(u *unstructured.Unstructured) {
	keys := slices.Sorted(maps.Keys(kube.Field(u.Object, "data")))
	kube.Set(u.Object, strings.Join(keys, ","), "metadata", "annotations", keysAnnotation)
}

// copiedHash returns the hash of a Secret's copy, less the keys that a policy added to it.
func copiedHash(u *unstructured.Unstructured) string {
	keys, noted := u.GetAnnotations()[keysAnnotation]
	if !noted {
		return hashConfig(u)
	}
	var none map[string]any
	copied := overlay(none, kube.Field(u.Object, "data"), strings.Split(keys, ","))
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
	// Made lists the copies that exist, and Stored the revisions after Join. They are where a copy is looked for.
	Made   []*kube.Cached[Content]
	Stored Set
}

// Join returns a revision with the hash of each Secret whose data can be told.
func (s Secrets) Join(r *Stored) *Stored {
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
	if hash := s.witnessed(config); hash != "" || config.Unproven {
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

// Holding returns a copy that a revision has of the given data, if the copy is one that accept takes.
func (s Secrets) Holding(name workload.ConfigName, hash string, accept func(Config) bool) (Config, bool) {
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
	for _, copied := range s.Made {
		config := Config{ConfigName: name, Hash: copied.View.CopiedHash, Copy: copied.Name}
		if copied.Name != taggedName(name.Name, tagOf(copied.Name)) {
			continue
		}
		if config.Hash = cmp.Or(s.witnessed(config), config.Hash); fits(config, copied.View) {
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
	if config, ok := s.Holding(name, hash, Config.IsOpaque); ok {
		return config
	}
	return Config{ConfigName: name, Hash: hash, Copy: versionName(s.Canary, original)}
}
