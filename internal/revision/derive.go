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

// Derivation is the template of a stored revision with other config.
type Derivation struct {
	From *Stored
	// Configs is all of its config. One that is yet to be merged has no Hash.
	Configs []Config
	// Merges says how to make those, by the name of the Secret.
	Merges map[string]Merge
}

// DerivationOf returns one that changes nothing yet.
func DerivationOf(r *Stored) *Derivation {
	return &Derivation{From: r, Configs: slices.Clone(r.View.Configs), Merges: map[string]Merge{}}
}

// SourceOutline is as much of the source template's outline as ReadSource needs.
func (r Revision) SourceOutline() workload.Outline {
	return workload.Outline{Fingerprint: r.Sources[0], Images: r.Primary.Images, Configs: r.Reads}
}

// Derived returns the stored revision that d describes, or nil.
func (s Set) Derived(d *Derivation) *Stored {
	sameCopy := func(a, b Config) bool { return a.Kind == b.Kind && a.Copy == b.Copy }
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
	configs := slices.Clone(d.Configs)
	for i, config := range configs {
		change := s.Copy(c, config, live(config))
		if config.Hash == "" {
			merged, err := s.merge(ctx, c.Namespace, d.Merges[config.Name])
			if err != nil {
				return nil, err
			}
			configs[i].Hash = hashConfig(merged)
			change.Expand = func(_ context.Context, u *unstructured.Unstructured) error {
				s.fillCopy(c, config, u, merged)
				return nil
			}
		}
		changes = append(changes, change)
	}
	if stored.Derived(d) != nil {
		return changes, nil
	}
	data, err := s.Open(ctx, d.From)
	if err != nil {
		return nil, err
	}
	data.Primary, data.Configs = data.Primary.WithConfig(renames(d.From.View, configs)), configs
	data.ID = Source{Template: data.Source.Outline(), Configs: configs}.newID(stored)
	u := encode(c, data, stored.nextNumber())
	aboutTemplate := maps.Clone(d.From.Annotations)
	maps.DeleteFunc(aboutTemplate, func(key, _ string) bool { return !kube.IsOurs(key) })
	u.SetAnnotations(kube.Merge(u.GetAnnotations(), aboutTemplate))
	return append(changes, kube.Create(Revisions.Resource, nil, u)), nil
}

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
