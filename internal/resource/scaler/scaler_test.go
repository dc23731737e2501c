package scaler

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// newPair returns a scaler of Deployment "web". The strings are YAML fields, without their braces.
func newPair(t *testing.T, kind Kind, spec, ref string) Pair {
	t.Helper()
	u := &unstructured.Unstructured{}
	assert.Must(t,
		yaml.Unmarshal([]byte("{metadata: {namespace: shop, name: web}, spec: {scaleTargetRef: {kind: Deployment, "+
			"name: web}, "+spec+"}}"), &u.Object))
	c := &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	assert.Must(t, yaml.UnmarshalStrict([]byte("{name: web, "+ref+"}"), &c.Spec.AutoscalerRef))
	source := kind.Type().Trim(u)
	assert.Must(t, source.Err)
	return Pair{Kind: kind, Canary: c, Source: source, Names: query.Names{
		Namespace: "shop", Workload: "web", Service: "web", SelectorKey: "app", SelectorValue: "web",
	}}
}

// hold applies the patch for a posture to the source, and checks that no second one is needed.
func (p Pair) hold(t *testing.T, mode rollout.CandidateState, floor int32) {
	t.Helper()
	patch := p.Kind.Hold("web", p.Source, mode, floor)
	for key, value := range fields.Map(patch, "metadata", "annotations") {
		if text, set := value.(string); set {
			p.Source.Annotations = fields.Merge(p.Source.Annotations, map[string]string{key: text})
		} else {
			delete(p.Source.Annotations, key)
		}
	}
	if n, ok := fields.Map(patch, "spec")["minReplicas"].(int32); ok {
		p.Source.View.Min = n
	}
	if again := p.Kind.Hold("web", p.Source, mode, floor); len(again) > 0 {
		t.Errorf("after %v, it still wants %v", patch, again)
	}
}

func reasons(problems []v1beta1.Problem) string {
	var all []string
	for _, p := range problems {
		all = append(all, p.Reason)
	}
	return strings.Join(all, " ")
}

type copyCase struct {
	spec, ref      string
	floor          int32
	want, problems string
}

func checkCopies(t *testing.T, kind Kind, cases map[string]copyCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			u, problems := newPair(t, kind, c.spec, c.ref).Copy(c.floor)
			assert.EqualYAML(t, u.Object["spec"], "{scaleTargetRef: {kind: Deployment, name: web-primary}, "+c.want+"}")
			if got := reasons(problems); got != c.problems {
				t.Errorf("problems are %v, want %q", problems, c.problems)
			}
		})
	}
}
