package scaler

import (
	"maps"
	"strings"
	"testing"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestTheCopyOfAScaledObject(t *testing.T) {
	const unknown = `minReplicaCount: 1, warp: 9, advanced: {shields: up}, triggers: [{type: cpu, tractor: [beam], ` +
		`authenticationRef: {name: web}}]`
	checkCopies(t, keda{}, map[string]copyCase{
		"unknown fields": {spec: unknown, want: unknown},
		"no restoring": {
			spec: `minReplicaCount: 1, advanced: {restoreToOriginalReplicaCount: true}`,
			want: `minReplicaCount: 1, advanced: {restoreToOriginalReplicaCount: false}`,
		},
		"grace before zero":     {want: `initialCooldownPeriod: 300`},
		"grace of one cooldown": {spec: `cooldownPeriod: 30`, want: `cooldownPeriod: 30, initialCooldownPeriod: 30`},
		"the user's own grace":  {spec: `initialCooldownPeriod: 0`, want: `initialCooldownPeriod: 0`},
		"a floor": {spec: `minReplicaCount: 2, idleReplicaCount: 0`, floor: 5,
			want: `minReplicaCount: 5, initialCooldownPeriod: 300`},
		"a floor over the limit": {spec: `minReplicaCount: 2, maxReplicaCount: 4`, floor: 5,
			want: `minReplicaCount: 4, maxReplicaCount: 4`},
		"a minimum of zero": {
			spec: `minReplicaCount: 2, idleReplicaCount: 0`, ref: `primaryScalerReplicas: {minReplicas: 0}`,
			want: `minReplicaCount: 0, initialCooldownPeriod: 300`,
		},
		"a minimum over the maximum": {
			spec: `maxReplicaCount: 4`, ref: `primaryScalerReplicas: {minReplicas: 6}`,
			want: `minReplicaCount: 6, maxReplicaCount: 6`, problems: "ScalerBounds",
		},
		"a query under another key": {
			spec: `minReplicaCount: 1, triggers: [{type: new-relic, name: a, metadata: {nrql: old}}]`,
			ref:  `primaryScalerQueries: {a: new}`,
			want: `minReplicaCount: 1, triggers: [{type: new-relic, name: a, metadata: {nrql: new}}]`,
		},
		"a query in doubt": {
			spec:     `minReplicaCount: 1, triggers: [{type: prometheus, metadata: {query: 'x{job="web"}'}}]`,
			want:     `minReplicaCount: 1, triggers: [{type: prometheus, metadata: {query: 'x{job="web"}'}}]`,
			problems: "ScalerQueryUnclear ScalerSignalShared",
		},
	})
}

func TestTheCopysHPAHasAValidNameOfItsOwn(t *testing.T) {
	for _, c := range []struct{ name, hpa, problems string }{
		{name: strings.Repeat("w", 47)},
		{name: strings.Repeat("w", 55)},
		{name: "web", hpa: strings.Repeat("h", 63)},
		{name: strings.Repeat("w", 56), problems: "NameTooLong"},
	} {
		p := newPair(t, keda{}, "advanced: {horizontalPodAutoscalerConfig: {name: '"+c.hpa+"'}}", "")
		p.Source.Name = c.name
		u, problems := p.Copy(0)
		got, _, _ := unstructured.NestedString(u.Object, "spec", "advanced", "horizontalPodAutoscalerConfig", "name")
		if got == "" || len(got) > 63 || got == c.hpa || got == hpaPrefix+c.name || reasons(problems) != c.problems {
			t.Errorf("%+v: the HPA is %q, with problems %v", c, got, problems)
		}
	}
}

func TestTheCopyTakesNoOtherToolsMarks(t *testing.T) {
	p := newPair(t, keda{}, "", "")
	p.Source.Labels = map[string]string{
		"team": "shop", "scaledobject.keda.sh/name": "web", "kustomize.toolkit.fluxcd.io/name": "apps",
	}
	p.Source.Annotations = map[string]string{
		"note": "kept", "argocd.argoproj.io/tracking-id": "apps", "meta.helm.sh/release-name": "web",
	}
	u, _ := p.Copy(0)
	assert.EqualYAML(t, u.GetLabels(), `{team: shop, haldane.dev/canary: web, haldane.dev/seal: a77a5370c85fb678}`)
	assert.EqualYAML(t, u.GetAnnotations(), `{note: kept}`)
}

func TestOurPausesAreToldFromTheUsers(t *testing.T) {
	const replicas, scaleIn = kedav1.PausedReplicasAnnotation, kedav1.PausedScaleInAnnotation
	type pauses = map[string]string
	for name, c := range map[string]struct {
		users, parked, onTrial, copied pauses
		problems                       string
	}{
		"none":    {parked: pauses{replicas: "0"}, onTrial: pauses{scaleIn: "true"}},
		"pinned":  {pauses{replicas: "3"}, pauses{replicas: "3"}, pauses{replicas: "3"}, pauses{replicas: "3"}, ""},
		"at zero": {pauses{replicas: "0"}, pauses{replicas: "0"}, pauses{replicas: "0"}, nil, "ScalerPaused"},
		"scale-in": {pauses{scaleIn: "1"}, pauses{scaleIn: "1", replicas: "0"}, pauses{scaleIn: "1"},
			pauses{scaleIn: "1"}, ""},
		"turned off": {
			pauses{scaleIn: "false"}, pauses{scaleIn: "false", replicas: "0"}, pauses{scaleIn: "true"},
			pauses{scaleIn: "false"}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, keda{}, "", "")
			p.Source.Annotations = maps.Clone(c.users)
			want := map[rollout.CandidateState]pauses{
				rollout.Parked: c.parked, rollout.Active: c.onTrial, rollout.Untouched: c.users,
			}
			for _, mode := range []rollout.CandidateState{
				rollout.Parked, rollout.Active, rollout.Parked, rollout.Active, rollout.Untouched,
			} {
				p.hold(t, mode, 1)
				got := maps.Clone(p.Source.Annotations)
				if mode != rollout.Untouched {
					delete(got, kube.OriginalAnnotation)
				}
				u, problems := p.Copy(0)
				if !maps.Equal(got, want[mode]) || !maps.Equal(u.GetAnnotations(), c.copied) ||
					reasons(problems) != c.problems {
					t.Errorf("in posture %d the source has %v and the copy %v, with problems %v", mode, got,
						u.GetAnnotations(), problems)
				}
			}
		})
	}
}

func TestAPinnedSizeBoundsBothSides(t *testing.T) {
	p := newPair(t, keda{}, "", "")
	p.hold(t, rollout.Parked, 0)
	if stable, candidate := p.Limits(); stable != candidate || stable != (rollout.Limits{Max: 100}) {
		t.Errorf("under our pause, the limits are %v and %v", stable, candidate)
	}
	p.Source.Annotations[kedav1.PausedReplicasAnnotation] = "3"
	if stable, candidate := p.Limits(); stable != candidate || stable != (rollout.Limits{Min: 3, Max: 3}) {
		t.Errorf("under the user's pause, the limits are %v and %v", stable, candidate)
	}
}
