package scaler

import (
	"encoding/json"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// patched returns a ScaledObject after a merge patch, with the Paused condition that its KEDA gives it.
func patched(t *testing.T, s *Scaler, patch map[string]any, paused string) *Scaler {
	t.Helper()
	before := s.Body()
	before["metadata"] = map[string]any{"namespace": s.Namespace, "name": s.Name, "annotations": s.Annotations}
	document, err := json.Marshal(before)
	assert.Must(t, err)
	change, err := json.Marshal(patch)
	assert.Must(t, err)
	document, err = jsonpatch.MergePatch(document, change)
	assert.Must(t, err)
	u := &unstructured.Unstructured{}
	assert.Must(t, yaml.Unmarshal(document, &u.Object))
	return withStatus(t, keda{}, u, `conditions: [{type: Paused, status: "`+paused+`"}]`)
}

func TestTheFloorGoesInTheSpecOnlyWhereThePauseIsIgnored(t *testing.T) {
	const (
		target = "scaleTargetRef: {kind: Deployment, name: web}, "
		users  = "minReplicaCount: 1, idleReplicaCount: 0, fallback: {replicas: 2}"
		raised = "minReplicaCount: 3, fallback: {replicas: 3}"
	)
	for paused, onTrial := range map[string]string{"True": users, "False": raised} {
		p := newPair(t, keda{}, users, "")
		resting, _ := p.Copy(0)
		for range 2 { // KEDA answers the first
			p.Source = patched(t, p.Source, p.Kind.Hold("web", p.Source, rollout.Active, 3), paused)
		}
		assert.EqualYAML(t, p.Source.Body()["spec"], "{"+target+onTrial+"}")
		assert.EqualYAML(t, p.Kind.Hold("web", p.Source, rollout.Active, 3), "{}")
		if floor := p.Kind.floor(p.Source, func(*Scaler) (*Scaler, bool) { return nil, false }); floor < 3 {
			t.Errorf("with Paused %s, the floor is seen to be %d", paused, floor)
		}
		copied, _ := p.Copy(0)
		spec, err := json.Marshal(resting.Object["spec"])
		assert.Must(t, err)
		assert.EqualYAML(t, copied.Object["spec"], string(spec))

		p.Source = patched(t, p.Source, p.Kind.Hold("web", p.Source, rollout.Parked, 0), paused)
		assert.EqualYAML(t, p.Source.Body()["spec"], "{"+target+users+"}")
	}
}

func TestAMinimumThatTheUserSetsInMidRunStays(t *testing.T) {
	p := newPair(t, keda{}, "cooldownPeriod: 1", "")
	for range 2 {
		p.Source = patched(t, p.Source, p.Kind.Hold("web", p.Source, rollout.Active, 3), "False")
	}
	p.Source = patched(t, p.Source, map[string]any{"spec": map[string]any{"minReplicaCount": 2}}, "False")
	p.Source = patched(t, p.Source, p.Kind.Hold("web", p.Source, rollout.Untouched, 0), "False")
	if p.Source.View.Min != 2 || len(p.Source.Annotations) > 0 {
		t.Errorf("it is left with a minimum of %d, and %v", p.Source.View.Min, p.Source.Annotations)
	}
}
