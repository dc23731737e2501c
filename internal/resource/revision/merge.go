package revision

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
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

// Take gives the derivation's copy of a Secret the keys in which two other copies differ, as the later has them.
// It makes a copy only if none has the result. It returns the name of one of the three that is gone, if any is.
func (d *Derivation) Take(s Secrets, earlier, later Config) (gone string) {
	i := slices.IndexFunc(d.Configs, func(own Config) bool { return own.ConfigName == later.ConfigName })
	own := d.Configs[i]
	var keys []Keys
	var uids []string
	for _, config := range []Config{own, earlier, later} {
		copied := s.Get(config.Copy)
		if copied == nil || copied.View.Keys == nil {
			return config.Copy
		}
		keys, uids = append(keys, copied.View.Keys), append(uids, string(copied.UID))
	}
	changed := keys[1].Changed(keys[2])
	result := overlay(keys[0], keys[2], changed)
	held, exists := s.find(own.ConfigName, func(_ Config, has Content) bool { return maps.Equal(result, has.Keys) })
	switch {
	case maps.Equal(result, keys[0]):
	case maps.Equal(result, keys[2]):
		d.Configs[i] = later
	case exists:
		d.Configs[i] = held
	default:
		d.merge(i, opaqueName(s.Canary, own.Name, uids...), Merge{Into: own, From: later, Keys: changed})
	}
	return ""
}

func (d *Derivation) merge(i int, name string, m Merge) {
	d.Configs[i], d.Merges[name] = Config{ConfigName: m.Into.ConfigName, Copy: name}, m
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
