package revision

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Derivation is the template of a stored revision with other config.
type Derivation struct {
	From *Stored
	// Configs is all of its config. One that is yet to be merged has no Hash.
	Configs []Config
	// Merges says how to make those, by the name of the copy.
	Merges map[string]Merge
}

// DerivationOf returns a derivation that changes nothing yet.
func DerivationOf(r *Stored) *Derivation {
	return &Derivation{From: r, Configs: slices.Clone(r.View.Configs), Merges: map[string]Merge{}}
}

// Reads reports whether the primary would read the named copy under d, which may be nil.
func (d *Derivation) Reads(name workload.ConfigName) bool {
	is := func(c Config) bool { return c.Kind == name.Kind && c.Copy == name.Name }
	return d != nil && slices.ContainsFunc(d.Configs, is)
}

// SourceOutline is as much of the source template's outline as ReadSource needs.
func (r Revision) SourceOutline() workload.Outline {
	return workload.Outline{Fingerprint: r.Sources[0], Images: r.Primary.Images, Configs: r.Reads}
}

// Derived returns the stored revision that d describes, or nil.
func (s Set) Derived(d *Derivation) *Stored {
	is := func(r *Stored) bool {
		return r.View.sameTemplate(d.From.View) && slices.EqualFunc(r.View.Configs, d.Configs, sameCopy)
	}
	if is(d.From) {
		return d.From
	}
	return s.first(is)
}

// Derive is Save for a derivation. If that is stored already, it only makes again the copies that are lost.
// live returns a copy if it exists.
func (s Store) Derive(
	ctx context.Context, c *v1beta1.Canary, stored Set, d *Derivation, live func(Config) *kube.Object,
) ([]kube.Change, error) {
	var changes []kube.Change
	for _, config := range d.Configs {
		changes = append(changes, s.derivedCopy(c, d, config, live(config)))
	}
	if stored.Derived(d) != nil {
		return changes, nil
	}
	data, err := s.derivedData(ctx, d)
	if err != nil {
		return nil, err
	}
	data.ID = data.newID(stored)
	u := encode(c, data, stored.nextNumber())
	inheritAnnotations(u, d.From, data)
	return append(changes, kube.Create(Revisions.Resource, nil, u)), nil
}

// derivedCopy is Copy, for config that may be a merge.
func (s Store) derivedCopy(c *v1beta1.Canary, d *Derivation, config Config, live *kube.Object) kube.Change {
	change := s.Copy(c, config, live)
	if m, ok := d.Merges[config.Copy]; ok {
		change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
			merged, err := s.merge(ctx, c.Namespace, m)
			if err == nil {
				s.fillCopy(c, config, u, merged)
			}
			return err
		}
	}
	return change
}

// derivedData still has the id of the revision that it is derived from.
func (s Store) derivedData(ctx context.Context, d *Derivation) (Data, error) {
	data, err := s.Load(ctx, d.From)
	if err != nil {
		return Data{}, err
	}
	if data.Configs = d.Configs; !slices.EqualFunc(d.From.View.Configs, d.Configs, sameCopy) {
		data.Primary = data.Primary.WithConfig(renames(d.From.View, d.Configs))
	}
	return data, nil
}

// inheritAnnotations gives a revision the annotations about the template that it shares with another.
func inheritAnnotations(u *unstructured.Unstructured, from *Stored, data Data) {
	annotations := maps.Clone(from.Annotations)
	samePrimary := slices.EqualFunc(from.View.Configs, data.Configs, sameCopy)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !kube.IsOurs(key) || key == replacesAnnotation || key == prunedAnnotation ||
			key == recoveredAnnotation && !samePrimary
	})
	u.SetAnnotations(fields.Merge(u.GetAnnotations(), annotations))
}

func sameCopy(a, b Config) bool { return a.Kind == b.Kind && a.Copy == b.Copy }

// renames maps what the primary reads under r to what it reads with other config.
func renames(r Revision, configs []Config) map[workload.ConfigName]string {
	read := func(configs []Config, name workload.ConfigName) string {
		if config, ok := ConfigNamed(configs, name); ok {
			return config.Copy
		}
		return name.Name
	}
	names := map[workload.ConfigName]string{}
	for _, ref := range r.Reads {
		old := workload.ConfigName{Kind: ref.Kind, Name: read(r.Configs, ref.ConfigName)}
		names[old] = read(configs, ref.ConfigName)
	}
	return names
}

// ConfigNamed returns the config whose original has a name.
func ConfigNamed(configs []Config, name workload.ConfigName) (Config, bool) {
	i := slices.IndexFunc(configs, func(c Config) bool { return c.ConfigName == name })
	if i < 0 {
		return Config{}, false
	}
	return configs[i], true
}

// Keys maps each key of a Secret to a hash of its value.
type Keys map[string]string

func keysOf(u *unstructured.Unstructured) Keys {
	keys := Keys{}
	for key, value := range fields.Map(u.Object, "data") {
		keys[key] = kube.Hash(value)
	}
	return keys
}

// Changed returns, in order, the keys that other has added, removed or given another value.
func (k Keys) Changed(other Keys) []string {
	all := slices.Sorted(maps.Keys(fields.Merge(k, other)))
	return slices.DeleteFunc(all, func(key string) bool { return k[key] == other[key] })
}

// Merge is one copy of a Secret, with some keys as they are in another.
type Merge struct {
	Into, From Config
	Keys       []string
}

// ApplyChangedKeys gives the derivation's copy of a Secret the keys in which two other copies differ, as the later
// has them. It makes a copy only if none has the result. It returns the name of one of the three that is gone, if any.
func (d *Derivation) ApplyChangedKeys(s Secrets, earlier, later Config) (gone string) {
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
		d.addMerge(i, opaqueName(s.Canary, own.Name, uids...), Merge{Into: own, From: later, Keys: changed})
	}
	return ""
}

func (d *Derivation) addMerge(i int, name string, m Merge) {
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
	into.Object["data"] = overlay(fields.Map(into.Object, "data"), fields.Map(from.Object, "data"), m.Keys)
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
