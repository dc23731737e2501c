package kube

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAPolicysReasonIsKeptOnlyIfItCannotQuoteASecret(t *testing.T) {
	created := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"a": "aHVudGVyMg=="}}}
	for name, c := range map[string]struct {
		kind, reason string
		created      *unstructured.Unstructured
		kept         bool
	}{
		"a create, with the data":   {"Secret", "hunter2 is weak", created, false},
		"a create, with no data":    {"Secret", "it needs a label", created, true},
		"another write":             {"Secret", "hunter2 is weak", nil, false},
		"a write of any other kind": {"ConfigMap", "it needs a label", nil, true},
	} {
		refusal := apierrors.NewBadRequest(`admission webhook "policy" denied the request: ` + c.reason)
		got := redactSecret(refusal, Resource{Kind: c.kind}, c.created).Error()
		if strings.Contains(got, c.reason) != c.kept || !strings.Contains(got, `"policy"`) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
