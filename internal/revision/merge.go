package revision

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Keys maps each key of a Secret to a hash of its value.
type Keys map[string]string

func keysOf(u *unstructured.Unstructured) Keys {
	keys := Keys{}
	for key, value := range kube.Field(u.Object, "data") {
		keys[key] = kube.Hash(value)
	}
	return keys
}

// Changed returns, in order, the keys that other has added, removed or given another value.
func (k Keys) Changed(other Keys) []string {
	all := slices.Sorted(maps.Keys(kube.Merge(k, other)))
	return slices.DeleteFunc(all, func(key string) bool { return k[key] == other[key] })
}

// Merge is one copy of a Secret, with some keys as they are in another.
type Merge struct {
	Into, From Config
	Keys       []string
}

// Take gives the derivation's copy of a Secret some keys of another copy. It makes a third only
// if the result is neither. keysOf returns the keys of a copy.
func (d *Derivation) Take(c *v1beta1.Canary, from Config, keys []string, keysOf func(Config) Keys) {
	i := slices.IndexFunc(d.Configs, func(own Config) bool { return own.ConfigName == from.ConfigName })
	into, theirs := d.Configs[i], keysOf(from)
	result := overlay(keysOf(into), theirs, keys)
	switch {
	case maps.Equal(result, keysOf(into)):
	case maps.Equal(result, theirs):
		d.Configs[i] = from
	default:
		d.Configs[i] = Config{ConfigName: into.ConfigName, Copy: copyName(c, into.ConfigName, kube.Hash(result))}
		d.Merges[into.Name] = Merge{Into: into, From: from, Keys: keys}
	}
}

func (s Store) merge(ctx context.Context, namespace string, m Merge) (*unstructured.Unstructured, error) {
	secrets := ConfigTypes[workload.Secret].Resource
	into, err := s.API.Fetch(ctx, secrets, namespace, m.Into.Copy)
	if err != nil {
		return nil, err
	}
	from, err := s.API.Fetch(ctx, secrets, namespace, m.From.Copy)
	if err != nil {
		return nil, err
	}
	into.Object["data"] = overlay(kube.Field(into.Object, "data"), kube.Field(from.Object, "data"), m.Keys)
	return into, nil
}

// overlay returns a copy of base in which the given keys are as in top, which may lack them.
func overlay[M ~map[string]V, V any](base, top M, keys []string) M {
	result := make(M, len(base))
	maps.Copy(result, base)
	for _, key := range keys {
		if value, ok := top[key]; ok {
			result[key] = value
		} else {
			delete(result, key)
		}
	}
	return result
}
