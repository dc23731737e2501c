package scaler

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
)

func TestTheCopyOfAnHPA(t *testing.T) {
	const metrics = `minReplicas: 2, maxReplicas: 9, warp: 9, behavior: {scaleUp: {selectPolicy: Min}}, metrics: [
		{object: {describedObject: {kind: Service, name: web¤}}},
			{object: {describedObject: {kind: Ingress, name: web}}},
		{external: {metric: {name: web, selector: {matchLabels: {app: web¤, queue: web},
			matchExpressions: [{key: deployment, values: [web¤, api]}]}}}}]`
	checkCopies(t, hpa{}, map[string]copyCase{
		"metrics": {spec: strings.ReplaceAll(metrics, "¤", ""), want: strings.ReplaceAll(metrics, "¤", "-primary")},
		"bounds": {spec: `maxReplicas: 9`, ref: `primaryScalerReplicas: {minReplicas: 3, maxReplicas: 20}`,
			want: `minReplicas: 3, maxReplicas: 20`},
		"a floor": {spec: `maxReplicas: 9`, floor: 12, want: `minReplicas: 9, maxReplicas: 9`},
		"zero": {spec: `maxReplicas: 9`, ref: `primaryScalerReplicas: {minReplicas: 0}`,
			want: `minReplicas: 1, maxReplicas: 9`, problems: "ScalerBounds"},
		"queries": {spec: `maxReplicas: 9`, ref: `primaryScalerQueries: {a: b}`, want: `minReplicas: 1, maxReplicas: 9`,
			problems: "UnknownTrigger"},
	})
}

func TestAnHPAsMinimumIsRaisedForATrialAndRestored(t *testing.T) {
	p := newPair(t, hpa{}, "minReplicas: 2, maxReplicas: 9", "")
	check := func(mode rollout.CandidateState, floor, want, users int32) {
		t.Helper()
		p.hold(t, mode, floor)
		if stable, _ := p.Limits(); p.Source.View.Min != want || stable.Min != users {
			t.Errorf("the minimum is %d and the primary's %d, want %d and %d", p.Source.View.Min, stable.Min,
				want, users)
		}
	}
	check(rollout.Active, 1, 2, 2)
	check(rollout.Active, 5, 5, 2)
	check(rollout.Active, 20, 9, 2)
	check(rollout.Parked, 0, 2, 2)

	check(rollout.Active, 5, 5, 2)
	p.Source.View.Min = 3 // the user's edit in mid-run
	check(rollout.Active, 5, 5, 3)
	check(rollout.Untouched, 0, 3, 3)
	if len(p.Source.Annotations) > 0 {
		t.Errorf("it is left with %v", p.Source.Annotations)
	}
}
