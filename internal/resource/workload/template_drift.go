package workload

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// restartMark matches the annotations and variables that are set only to replace pods: by kubectl rollout restart,
// the Vault Secrets Operator, Reloader and Wave.
var restartMark = regexp.MustCompile(
	`^(.+/restartedAt|reloader\.stakater\.com/last-reloaded-from|STAKATER_.+|wave\.pusher\.com/config-hash)$`)

// Drift returns what other field managers have added to the template of a fetched workload, and t lacks.
func (t Template) Drift(u *unstructured.Unstructured) []fields.Addition {
	isOther := func(manager string) bool { return !fields.IsHaldane(manager) }
	added, _ := fields.Additions(u, isOther, t, "spec", "template")
	return slices.DeleteFunc(added, func(a fields.Addition) bool {
		key := strings.TrimSuffix(a.Path[strings.LastIndex(a.Path, "[")+1:], "]")
		return restartMark.MatchString(key) || a.Path == "spec.serviceAccount" // the default for serviceAccountName
	})
}

// FlaggersTemplate returns the template of a fetched primary as Flagger last wrote it: without what users have added
// and the target lacks. It reports false if that is the whole template, or the primary is not Flagger's.
func FlaggersTemplate(primary *unstructured.Unstructured, target Template) (Template, bool) {
	if fields.LastSet(primary, fields.IsFlagger, "spec", "template").IsZero() {
		return nil, false
	}
	added, rest := fields.Additions(primary, fields.IsUser, target, "spec", "template")
	written := primary.DeepCopy()
	fields.Map(written.Object, "spec")["template"] = rest
	return podTemplate(written), len(added) > 0
}

// WithRestartsOf returns a copy of t in which each mark of a restart has the value that live gives it.
func (t Template) WithRestartsOf(live Template) Template {
	clone := t.Normal()
	annotations := fields.Map(clone, "metadata", "annotations")
	for key, value := range fields.Map(live, "metadata", "annotations") {
		if annotations[key] != nil && restartMark.MatchString(key) {
			annotations[key] = value
		}
	}
	variables := clone.restartVariables()
	for key, variable := range live.restartVariables() {
		if own := variables[key]; own != nil && variable["value"] != nil {
			own["value"] = variable["value"]
		}
	}
	return clone
}

// restartVariables returns the variables that mark a restart, by container and name.
func (t Template) restartVariables() map[string]map[string]any {
	variables := map[string]map[string]any{}
	for _, container := range fields.Items(fields.Map(t, "spec"), "containers") {
		for _, variable := range fields.Items(container, "env") {
			if name := text(variable, "name"); restartMark.MatchString(name) {
				variables[text(container, "name")+"/"+name] = variable
			}
		}
	}
	return variables
}
