package workload

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// In each template, ¤ marks where the primary's has "-primary".
func TestTheTargetsTemplateIsFoundFromAPrimarys(t *testing.T) {
	const spread = "{topologySpreadConstraints: [{labelSelector: {matchLabels: {app: web¤, name: site¤, team: " +
		"api-primary}}}]}"
	for name, c := range map[string]struct{ primary, target, spec string }{
		"Flagger's id alone":       {", annotations: {flagger-id: x}", "", "{}"},
		"Flagger's id among other": {", annotations: {flagger-id: x, a: b}", ", annotations: {a: b}", "{}"},
		"the label and the name":   {"", "", spread},
		"config": {
			"", "", "{volumes: [{configMap: {name: map¤}}, {secret: {secretName: map-primary}}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			side := func(suffix, metadata string) Template {
				return parse(t, strings.ReplaceAll("{metadata: {labels: {app: web¤}"+metadata+"}, spec: "+c.spec+"}",
					"¤", suffix))
			}
			primary, id := side(Suffix, c.primary), identify(t, map[string]string{"app": "web"})
			got := primary.ForTarget("shop", "site", id, map[ConfigName]string{{ConfigMap, "map-primary"}: "map"})
			if diff := cmp.Diff(side("", c.target), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(side(Suffix, c.primary), primary); diff != "" {
				t.Errorf("the primary's was changed:\n%s", diff)
			}
		})
	}
}

func TestFluxKeysAreMissedOnlyOnAPrimaryThatIsNotFlaggers(t *testing.T) {
	target := parse(t, "{metadata: {labels: {helm.toolkit.fluxcd.io/name: a, team: b}, annotations: "+
		"{kustomize.toolkit.fluxcd.io/ssa: c}}}")
	for primary, want := range map[string]string{
		"{metadata: {annotations: {flagger-id: x}}}": "{metadata: {labels: {helm.toolkit.fluxcd.io/name: a}, " +
			"annotations: {flagger-id: x, kustomize.toolkit.fluxcd.io/ssa: c}}}",
		"{metadata: {}}": "{metadata: {}}",
	} {
		if diff := cmp.Diff(Template(parse(t, want)), Template(parse(t, primary)).WithFluxKeysOf(target)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", primary, diff)
		}
	}
}

func TestOnlyARestartOfTheTargetIsADifference(t *testing.T) {
	const earlier, later = "2026-01-02T12:00:00+09:00", "2026-01-02T04:00:00Z"
	restarted := func(at string) Template {
		if at == "" {
			return parse(t, "{metadata: {}}")
		}
		return parse(t, `{metadata: {annotations: {`+restartedAt+`: "`+at+`"}}}`)
	}
	for _, c := range []struct{ primary, target, want string }{
		{later, "", ""}, {later, earlier, earlier}, {later, later, later}, {earlier, later, earlier}, {"", later, ""},
	} {
		if diff := cmp.Diff(restarted(c.want), restarted(c.primary).RestartedAs(restarted(c.target))); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", c, diff)
		}
	}
}
