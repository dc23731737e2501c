package scaler

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newPair returns a scaler of Deployment "web". The strings are YAML fields, without their braces.
func newPair(t *testing.T, kind Kind, spec, ref string) Pair {
	t.Helper()
	u := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte("{metadata: {namespace: shop, name: web}, spec: {scaleTargetRef: {kind: Deployment, name: web}, "+spec+"}}"), &u.Object))
	c := &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	must(t, yaml.UnmarshalStrict([]byte("{name: web, "+ref+"}"), &c.Spec.AutoscalerRef))
	source := kind.Type().Trim(u)
	must(t, source.Err)
	return Pair{Kind: kind, Canary: c, Source: source, Names: query.Names{
		Namespace: "shop", Workload: "web", Service: "web", SelectorKey: "app", SelectorValue: "web",
	}}
}

// hold applies the patch for a posture to the source, and checks that no second one is needed.
func (p Pair) hold(t *testing.T, mode rollout.Posture, floor int32) {
	t.Helper()
	patch := p.Kind.Hold("web", p.Source, mode, floor)
	for key, value := range kube.Field(patch, "metadata", "annotations") {
		if text, set := value.(string); set {
			p.Source.Annotations = kube.Merge(p.Source.Annotations, map[string]string{key: text})
		} else {
			delete(p.Source.Annotations, key)
		}
	}
	if n, ok := kube.Field(patch, "spec")["minReplicas"].(int32); ok {
		p.Source.View.Min = n
	}
	if again := p.Kind.Hold("web", p.Source, mode, floor); len(again) > 0 {
		t.Errorf("after %v, it still wants %v", patch, again)
	}
}

func wantYAML(t *testing.T, got any, want string) {
	t.Helper()
	var gotten, wanted any
	data, err := json.Marshal(got)
	must(t, err)
	must(t, yaml.Unmarshal(data, &gotten))
	must(t, yaml.Unmarshal([]byte(want), &wanted))
	if diff := cmp.Diff(wanted, gotten); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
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
			wantYAML(t, u.Object["spec"], "{scaleTargetRef: {kind: Deployment, name: web-primary}, "+c.want+"}")
			if got := reasons(problems); got != c.problems {
				t.Errorf("problems are %v, want %q", problems, c.problems)
			}
		})
	}
}
