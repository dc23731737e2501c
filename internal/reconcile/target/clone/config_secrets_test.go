package clone

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// lostCopyApp is an app whose promoted copy of a Secret is gone. A manager made its revision at noon.
func lostCopyApp(manager, secretMadeAt, secretWrittenAt string, available int) []string {
	const (
		owned = "namespace: shop, labels: {haldane.dev/canary: web}, " +
			"ownerReferences: [{apiVersion: flagger.app/v1beta1, kind: Canary, name: web, uid: u, controller: true}]"
		copyName = "token-primary-0123456789ab"
	)
	template := func(app, secret string) string {
		return fmt.Sprintf("{metadata: {labels: {app: %s}}, "+
			"spec: {containers: [{name: app, image: app, envFrom: [{secretRef: {name: %s}}]}]}}", app, secret)
	}
	source, primary := template("web", "token"), template("web-primary", copyName)
	return []string{
		fmt.Sprintf(canaryOf, "kubernetes", "", "iterations: 1"),
		fmt.Sprintf(`{kind: Deployment, metadata: {namespace: shop, name: web},
  spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: %s}}`, source),
		fmt.Sprintf(`{kind: Deployment, metadata: {name: web-primary, %s, annotations: {haldane.dev/revision: v1}},
  spec: {replicas: 2, selector: {matchLabels: {app: web-primary}}, template: %s},
  status: {replicas: 2, updatedReplicas: 2, readyReplicas: %[3]d, availableReplicas: %[3]d}}`,
			owned, primary, available),
		fmt.Sprintf(`{kind: ControllerRevision, metadata: {name: web-v1, %s, creationTimestamp: "2026-01-01T12:00:00Z",
  managedFields: [{manager: %s, time: "2026-01-01T12:00:00Z", fieldsV1: {"f:data": {}}}]},
  data: {format: 2, id: v1, source: %s, primary: %s, configs: [{kind: Secret, name: token, copy: %s}]}}`,
			owned, manager, source, primary, copyName),
		fmt.Sprintf(`{kind: Secret, data: {a: YQ==}, metadata: {namespace: shop, name: token,
  creationTimestamp: "2026-01-01T%sZ",
  managedFields: [{manager: user, time: "2026-01-01T%sZ", fieldsV1: {"f:data": {}}}]}}`,
			secretMadeAt, secretWrittenAt),
	}
}

func TestWhenASecretIsTakenToHaveTheDataOfItsLostCopy(t *testing.T) {
	for name, c := range map[string]struct {
		manager, made, written string
		available              int
		assumed                bool
	}{
		"it is older than the revision":            {"haldane", "09:00:00", "11:00:00", 2, true},
		"it was written since":                     {"haldane", "09:00:00", "12:10:00", 2, false},
		"it was made anew":                         {"haldane", "12:10:00", "12:10:00", 2, false},
		"it was made anew, with old managers":      {"haldane", "12:10:00", "11:00:00", 2, false},
		"it was made anew, and production is down": {"haldane", "12:10:00", "12:10:00", 0, false},
		"it was restored with the revision":        {"restore", "12:00:20", "12:00:20", 2, true},
		"it came late, and production waits":       {"restore", "12:10:00", "12:10:00", 0, true},
		"it came late, and production runs":        {"restore", "12:10:00", "12:10:00", 2, false},
		"it came late, and was written since":      {"restore", "12:10:00", "12:20:00", 0, false},
	} {
		settings := snapshot.Settings{SelectorLabels: []string{"app"}, TrackConfig: true}
		a := observeWith(t, settings, refusing{}, lostCopyApp(c.manager, c.made, c.written, c.available)...)
		same, remade := a.Observation.Source.Revision == "v1", len(a.renderCopies(a.Canary.Status)) > 0
		if same != c.assumed || remade != c.assumed {
			t.Errorf("%s: the source is the promoted revision: %t, and the copy is made again: %t", name, same, remade)
		}
		if a.HasProblem("ConfigCopyAssumed") != c.assumed || a.HasProblem("ConfigCopyLost") == c.assumed {
			t.Errorf("%s: the problems are %v", name, a.Observation.Problems)
		}
	}
}
