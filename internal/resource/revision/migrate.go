package revision

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// In format 1 a revision holds a digest of each Secret, and its id and the names of its copies follow from that.
// The data of a ControllerRevision is immutable, so such a revision gets a successor, which is found by the
// old id too until nothing uses that.

// replacesAnnotation holds the id of the revision that a successor stands for, and is empty once nothing uses that.
const replacesAnnotation = kube.Prefix + "replaces"

// HoldsDigest reports whether a guess at a Secret can be tested against a revision.
func (r Revision) HoldsDigest() bool {
	return r.NamedByDigest || slices.ContainsFunc(r.Configs, Config.exposesDigest)
}

// Predecessor returns the revision that r replaces, if that is still stored.
func (s Set) Predecessor(r *Stored) *Stored {
	return s.first(func(old *Stored) bool {
		return old.Name != r.Name && old.View.ID == r.View.Replaces && old.View.HoldsDigest()
	})
}

// Migrated reports whether any of the revisions is a successor.
func (s Set) Migrated() bool {
	return slices.ContainsFunc(s, func(r *Stored) bool {
		_, succeeds := r.Annotations[replacesAnnotation]
		return succeeds
	})
}

// Current returns the id that a revision has now, given one that it has or had.
func (s Set) Current(id string) string {
	if r := s.Find(id); r != nil {
		return r.View.ID
	}
	return id
}

// UseOpaqueCopies gives a derivation opaque copies in place of those that are named after a Secret's data.
func (d *Derivation) UseOpaqueCopies(s Secrets) {
	for i, config := range d.Configs {
		if !config.exposesDigest() {
			continue
		}
		held, exists := s.CopyWithHash(config.ConfigName, config.Hash, Config.IsOpaque)
		switch original, copied := s.Get(config.Name), s.Get(config.Copy); {
		case exists && s.Get(held.Copy) != nil:
			d.Configs[i] = held
		case original != nil && original.View.Hash == config.Hash:
			d.Configs[i] = s.ConfigOf(config.ConfigName, original)
		case copied != nil:
			d.addMerge(i, opaqueName(s.Canary, config.Name, string(copied.UID)), Merge{Into: config, From: config})
		default: // the data is gone, and only the name is left to replace
			name := opaqueName(s.Canary, config.Name, string(d.From.UID))
			d.Configs[i] = Config{ConfigName: config.ConfigName, Hash: unknownData + name, Copy: name}
		}
	}
}

// Replace returns the changes that store the successor of a revision, which d describes. They must be made in order.
// live returns a copy if it exists.
func (s Store) Replace(
	ctx context.Context, secrets Secrets, d *Derivation, live func(Config) *kube.Object,
) ([]kube.Change, error) {
	c, stored, old := secrets.Canary, secrets.Stored, d.From.View
	data, err := s.derivedData(ctx, d)
	if err != nil {
		return nil, err
	}
	var changes []kube.Change
	if old.ID == c.Status.PromotedRevision {
		changes = s.witnessFlaggerCopies(secrets, d.Configs)
	}
	for i, config := range d.Configs {
		if config.Copy != old.Configs[i].Copy && !config.IsUnknown() {
			changes = append(changes, s.derivedCopy(c, d, config, live(config)))
		}
	}
	suffix := "-2" // an id that follows from no data is kept, so the object needs another name
	if old.NamedByDigest {
		data.ID, suffix = data.newID(stored), ""
	}
	u := encodeAs(c, data, old.Number, suffix)
	inheritAnnotations(u, d.From, data)
	setReplaces(u, old.ID)
	return append(changes, kube.Create(Revisions.Resource, nil, u)), nil
}

// SuccessorOf describes a revision with no digest in it. A primary that runs it must keep its copies.
func SuccessorOf(r *Stored, s Secrets, keepCopies bool) *Derivation {
	d := DerivationOf(r)
	if !keepCopies {
		d.UseOpaqueCopies(s)
	}
	for i, config := range d.Configs {
		if config.Kind == workload.Secret && config.IsFlaggers() {
			copied := s.Get(config.Copy)
			d.Configs[i].Unproven = config.Unproven || copied != nil && copied.View.Hash != config.Hash
		}
	}
	return d
}

func setReplaces(u *unstructured.Unstructured, id string) {
	fields.Set(u.Object, id, "metadata", "annotations", replacesAnnotation)
}

// ForgetReplaced returns the change after which a successor is known by its own id alone.
func ForgetReplaced(r *Stored) kube.Change { return annotate(r, replacesAnnotation, "") }

// ReplaceIDs returns a text in which each id is the one that renamed has for it, if any.
func ReplaceIDs(text string, renamed map[string]string) string {
	return idPattern.ReplaceAllStringFunc(text, func(id string) string {
		if to, ok := renamed[id]; ok {
			return to
		}
		return id
	})
}

// Unstored returns, in order, the ids in a text that no revision has now.
func (s Set) Unstored(text string) []string {
	return slices.DeleteFunc(sets.List(sets.New(idPattern.FindAllString(text, -1)...)), func(id string) bool {
		r := s.Find(id)
		return r != nil && r.View.ID == id
	})
}

// OpaqueID returns an id for a revision that is only remembered, from facts that are independent of its data.
func (s Set) OpaqueID(facts ...string) string { return idFrom(kube.Hash(facts), s) }
