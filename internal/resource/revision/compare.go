package revision

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// HasTemplate reports whether r was made from the source's template.
func (r Revision) HasTemplate(source Source) bool {
	return slices.Contains(r.Sources, source.Template.Fingerprint)
}

// HasConfig reports whether r tracks the same config as the source, with the same data.
func (r Revision) HasConfig(source Source) bool {
	same := func(a, b Config) bool { return a.ConfigName == b.ConfigName && a.Hash == b.Hash }
	return slices.EqualFunc(source.withoutSynced(r.Configs), r.comparableConfigs(source), same)
}

// comparableConfigs returns the source's config, less any pull Secret that r has no copy of. That is no
// difference, since Flagger made none and a takeover must restart nothing.
func (r Revision) comparableConfigs(source Source) []Config {
	return slices.DeleteFunc(slices.Clone(source.Configs), func(c Config) bool {
		pull := func(ref workload.ConfigRef) bool { return ref.ConfigName == c.ConfigName && ref.Pull }
		_, copied := ConfigNamed(r.Configs, c.ConfigName)
		return !copied && slices.ContainsFunc(source.Template.Configs, pull)
	})
}

func (r Revision) sameTemplate(other Revision) bool {
	return slices.ContainsFunc(r.Sources, func(known string) bool { return slices.Contains(other.Sources, known) })
}

// ChangedData names the config of one kind that both have, with different data.
func ChangedData(a, b []Config, kind workload.ConfigKind) (names []string) {
	for _, config := range a {
		if other, ok := ConfigNamed(b, config.ConfigName); ok && config.Kind == kind && other.Hash != config.Hash {
			names = append(names, config.Name)
		}
	}
	return names
}

func sameNames(a, b []Config) bool {
	return slices.EqualFunc(a, b, func(a, b Config) bool { return a.ConfigName == b.ConfigName })
}

// SameButForData reports whether the source has the template of r, and tracks the same config.
func (r Revision) SameButForData(source Source) bool {
	return r.HasTemplate(source) && sameNames(source.withoutSynced(r.Configs), r.comparableConfigs(source))
}

// SameButForSecrets reports whether two revisions differ in nothing but the data of Secrets.
func (r Revision) SameButForSecrets(other Revision) bool {
	return r.sameTemplate(other) && sameNames(r.Configs, other.Configs) &&
		len(ChangedData(r.Configs, other.Configs, workload.ConfigMap)) == 0
}

// UndoChanges describes what production gets from an undo from r to an earlier revision, a clause for each part.
func (r Revision) UndoChanges(to Revision, restoreSecrets bool) (clauses []string) {
	switch from, images := strings.Join(r.Primary.Images, ", "), strings.Join(to.Primary.Images, ", "); {
	case from != images:
		clauses = append(clauses, fmt.Sprintf("the pod template goes back, from %s to %s", from, images))
	case !r.sameTemplate(to):
		clauses = append(clauses, "the pod template goes back, with the same images")
	}
	for _, config := range to.Configs {
		name := string(config.Kind) + " " + config.Name
		switch current, read := ConfigNamed(r.Configs, config.ConfigName); {
		case read && current.Hash == config.Hash:
		case restoreSecrets && to.HasPruned(config):
			clauses = append(clauses, name+" cannot go back, since its earlier data is no longer kept")
		case config.Kind == workload.ConfigMap || restoreSecrets:
			clauses = append(clauses, name+" goes back to its earlier data")
		case read:
			clauses = append(clauses, name+" keeps the data that production has now")
		default:
			clauses = append(clauses, name+" is read again, as it is now or was when deleted")
		}
	}
	return clauses
}
