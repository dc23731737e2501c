package workload

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var fields map[string]any
	assert.Must(t, yaml.Unmarshal([]byte(text), &fields))
	return fields
}

func identify(t *testing.T, labels map[string]string) Identity {
	t.Helper()
	id, err := Identify(metav1.LabelSelector{MatchLabels: labels}, []string{"app", "name"})
	assert.Must(t, err)
	return id
}

// In each spec, ¤ marks where the primary's has "-primary". All else must be the same.
func TestThePrimarysTemplate(t *testing.T) {
	required := func(kind, rule string) string {
		return "{affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{" + rule + "}]}}}"
	}
	for name, spec := range map[string]string{
		"fields newer than our types": `{warp: {factor: 9, off: false}, containers: [{name: web, shields: [up], env: ` +
			`[{name: A, valueFrom: {oracle: web}}]}]}`,
		"anti-affinity": required("podAntiAffinity",
			`labelSelector: {matchLabels: {app: web¤, instance: a}}`),
		"affinity": required("podAffinity",
			`labelSelector: {matchExpressions: [{key: app, values: [api, web¤]}, {key: team, values: [web]}]}`),
		"another instance": required("podAntiAffinity",
			`labelSelector: {matchLabels: {app: web, instance: b}}`),
		"another namespace": required("podAffinity",
			`namespaces: [other], labelSelector: {matchLabels: {app: web}}`),
		"its own namespace by name": required("podAffinity",
			`namespaces: [shop], labelSelector: {matchLabels: {app: web¤}}`),
		"a rule with no selector": required("podAffinity", `topologyKey: zone`),
		"a preference": `{affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: ` +
			`[{podAffinityTerm: {labelSelector: {matchLabels: {app: web¤}}}}]}}}`,
		"spread": `{topologySpreadConstraints: [{labelSelector: {matchLabels: {app: web¤}}}], ` +
			`nodeSelector: {app: web}}`,
		"volumes": `{volumes: [{configMap: {name: map¤}}, {secret: {secretName: key¤}}, {secret: {secretName: map}},
				{configMap: {name: shared}},
			{projected: {sources: [{configMap: {name: map¤}}, {secret: {name: key¤}}]}}],
				imagePullSecrets: [{name: key}]}`,
		"environment": `{initContainers: [{envFrom: [{configMapRef: {name: map¤}}, {secretRef: {name: key¤}}]}],
			containers: [{env: [{valueFrom: {configMapKeyRef: {name: map¤}}},
				{valueFrom: {secretKeyRef: {name: key¤}}}]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			marked := "{metadata: {labels: {app: web¤, instance: a, team: web}}, spec: " + spec + "}"
			side := func(suffix string) Template { return parse(t, strings.ReplaceAll(marked, "¤", suffix)) }
			source := side("")
			got := source.ForPrimary("shop", identify(t, map[string]string{"app": "web", "instance": "a"}),
				map[ConfigName]string{{ConfigMap, "map"}: "map-primary", {Secret, "key"}: "key-primary"})
			if diff := cmp.Diff(side(Suffix), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(side(""), source); diff != "" {
				t.Errorf("the source was changed:\n%s", diff)
			}
		})
	}
}

func TestFingerprintsIgnoreNullsAndNothingElse(t *testing.T) {
	fingerprint := func(text string) string { return Template(parse(t, text)).Outline().Fingerprint }
	plain := fingerprint(`{metadata: {labels: {app: web}}, spec: {containers: [{name: a}]}}`)
	if plain != fingerprint(
		`{metadata: {creationTimestamp: null, labels: {app: web}}, spec: {containers: [{name: a, args: null}]}}`) {
		t.Error("a null changed the fingerprint")
	}
	if plain == fingerprint(`{metadata: {labels: {app: web}}, spec: {containers: [{name: a, shields: up}]}}`) {
		t.Error("a field that our types lack did not change the fingerprint")
	}
}

func TestConfigIsOptionalOnlyIfEveryUseIs(t *testing.T) {
	got := Template(parse(t, `spec: {
		volumes: [{secret: {secretName: a, optional: true}}, {configMap: {name: a, optional: true}}],
		containers: [{envFrom: [{configMapRef: {name: a}}]}]}`)).Outline().Configs
	if diff := cmp.Diff([]ConfigRef{
		{ConfigName: ConfigName{ConfigMap, "a"}}, {ConfigName: ConfigName{Secret, "a"}, Optional: true},
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
