package knative

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestARevisionIsCurrentOnlyOnceKnativeHasCaughtUp(t *testing.T) {
	for status, want := range map[string]string{
		`"observedGeneration": 1`: "",
		`"observedGeneration": 2, "conditions": [{"type": "ConfigurationsReady", "status": "Unknown", "reason": ` +
			`"OutOfDate"}]`: "",
		`"observedGeneration": 2, "conditions": [{"type": "ConfigurationsReady", "status": ` +
			`"Unknown"}]`: "web-00007",
	} {
		var service unstructured.Unstructured
		text := `{"kind": "Service", "metadata": {"generation": 2}, "status": {"latestCreatedRevisionName": ` +
			`"web-00007", ` + status + `}}`
		assert.Must(t, service.UnmarshalJSON([]byte(text)))
		if got, err := CurrentRevision(&service); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", status, got, err, want)
		}
	}
}
