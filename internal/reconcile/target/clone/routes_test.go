package clone

import (
	"fmt"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/kube"
)

func TestAnIngressThatServesAnotherCanaryIsNamedAsSuch(t *testing.T) {
	a := observe(t, refusing{}, target,
		`{kind: Ingress, metadata: {namespace: shop, name: front}, spec: {defaultBackend: {service: {name: web}}}}`,
		`{kind: Ingress, metadata: {namespace: shop, name: front-canary, labels: {`+kube.CanaryLabel+
			`: api}}, spec: {}}`,
		fmt.Sprintf(canaryOf, "nginx, ingressRef: {name: front}", "", "stepWeight: 10"))
	if got := fmt.Sprint(a.Observation.Problems); !a.HasProblem("NameTaken") ||
		!strings.Contains(got, "an Ingress of their own") {
		t.Errorf("the problems are %s", got)
	}
}
