package revision

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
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

// DerivationOf returns one that changes nothing yet.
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
	if i := slices.IndexFunc(s, is); i >= 0 {
		return s[i]
	}
	return nil
}

// Derive is Admit for a derivation. If that is stored already, it only makes again the copies that are lost.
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
	data.ID = Source{Template: data.Source.Outline(), Configs: data.Configs}.newID(stored)
	u := encode(c, data, stored.nextNumber())
	inheritNotes(u, d.From, data)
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
	data, err := s.Open(ctx, d.From)
	if err != nil {
		return Data{}, err
	}
	if data.Configs = d.Configs; !slices.EqualFunc(d.From.View.Configs, d.Configs, sameCopy) {
		data.Primary = data.Primary.WithConfig(renames(d.From.View, d.Configs))
	}
	return data, nil
}

// inheritNotes gives a revision what has been learnt of the template that it shares with another.
func inheritNotes(u *unstructured.Unstructured, from *Stored, data Data) {
	notes, samePrimary := maps.Clone(from.Annotations), slices.EqualFunc(from.View.Configs, data.Configs, sameCopy)
	maps.DeleteFunc(notes, func(key, _ string) bool {
		return !kube.IsOurs(key) || key == replacesAnnotation || key == prunedAnnotation ||
			key == recoveredAnnotation && !samePrimary
	})
	u.SetAnnotations(kube.Merge(u.GetAnnotations(), notes))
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
