package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// ConfigKind is ConfigMap or Secret.
type ConfigKind string

// The kinds of config.
const (
	ConfigMap ConfigKind = "ConfigMap"
	Secret    ConfigKind = "Secret"
)

// ConfigName names a ConfigMap or Secret in the workload's namespace.
type ConfigName struct {
	Kind ConfigKind `json:"kind"`
	Name string     `json:"name"`
}

// Compare gives the order in which config is listed.
func (n ConfigName) Compare(other ConfigName) int {
	return cmp.Or(cmp.Compare(n.Kind, other.Kind), cmp.Compare(n.Name, other.Name))
}

// ConfigRef is a pod template's use of config.
type ConfigRef struct {
	ConfigName
	// Optional is true if the pods start without it.
	Optional bool
	// Versioned is true if it is named after the template's version, as env.17 is, and so lasts for one deploy.
	Versioned bool
	// Pull is true if it is used only to pull images.
	Pull bool
	// MayBeSynced is true for a Secret that one of the pods' own volumes may bring into being.
	MayBeSynced bool
}

// versionAnnotation is where a platform puts the id of a deploy.
const versionAnnotation = "app.kubernetes.io/version"

// versioned is also true of a copy's name, which goes on after a hyphen.
func (t Template) versioned(name string) bool {
	version := text(fields.Map(t, "metadata", "annotations"), versionAnnotation)
	return version != "" && (strings.HasSuffix(name, "."+version) || strings.Contains(name, "."+version+Suffix))
}

// configRefs returns each object that t uses, once, in a fixed order.
func (t Template) configRefs() []ConfigRef {
	var refs []ConfigRef
	t.eachConfigRef(func(ref ConfigRef, _ func(string)) {
		if i := slices.IndexFunc(refs, func(r ConfigRef) bool { return r.ConfigName == ref.ConfigName }); i >= 0 {
			refs[i].Optional, refs[i].Pull = refs[i].Optional && ref.Optional, refs[i].Pull && ref.Pull
		} else {
			ref.MayBeSynced = ref.Kind == Secret && !ref.Pull && t.mountsSecretsStore()
			refs = append(refs, ref)
		}
	})
	slices.SortFunc(refs, func(a, b ConfigRef) int { return a.Compare(b.ConfigName) })
	return refs
}

// eachConfigRef visits every reference to config that a container can read, and the pull
// Secrets that go with the version. Any other pull Secret outlasts it, and may be renewed in place.
func (t Template) eachConfigRef(visit func(ref ConfigRef, rename func(string))) {
	at := func(kind ConfigKind, ref map[string]any, nameKey string) {
		if name := text(ref, nameKey); name != "" {
			found := ConfigRef{ConfigName: ConfigName{kind, name}, Optional: ref["optional"] == true}
			found.Versioned = t.versioned(name)
			visit(found, func(to string) { ref[nameKey] = to })
		}
	}
	spec := fields.Map(t, "spec")
	for _, ref := range fields.Items(spec, "imagePullSecrets") {
		if name := text(ref, "name"); t.versioned(name) {
			visit(ConfigRef{ConfigName: ConfigName{Secret, name}, Optional: true, Versioned: true, Pull: true},
				func(to string) { ref["name"] = to })
		}
	}
	for _, volume := range fields.Items(spec, "volumes") {
		at(ConfigMap, fields.Map(volume, "configMap"), "name")
		at(Secret, fields.Map(volume, "secret"), "secretName")
		for _, source := range fields.Items(fields.Map(volume, "projected"), "sources") {
			at(ConfigMap, fields.Map(source, "configMap"), "name")
			at(Secret, fields.Map(source, "secret"), "name")
		}
	}
	for _, container := range slices.Concat(fields.Items(spec, "initContainers"), fields.Items(spec, "containers")) {
		for _, env := range fields.Items(container, "env") {
			at(ConfigMap, fields.Map(env, "valueFrom", "configMapKeyRef"), "name")
			at(Secret, fields.Map(env, "valueFrom", "secretKeyRef"), "name")
		}
		for _, from := range fields.Items(container, "envFrom") {
			at(ConfigMap, fields.Map(from, "configMapRef"), "name")
			at(Secret, fields.Map(from, "secretRef"), "name")
		}
	}
}

const secretsStoreDriver = "secrets-store.csi.k8s.io"

// mountsSecretsStore reports whether t has a volume of the Secrets Store CSI driver, which can make Secrets from it.
func (t Template) mountsSecretsStore() bool {
	return slices.ContainsFunc(fields.Items(fields.Map(t, "spec"), "volumes"), func(volume map[string]any) bool {
		return fields.Map(volume, "csi")["driver"] == secretsStoreDriver
	})
}
