package api_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-cd/haldane/internal/cli/manifest/crd"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// `kubectl haldane lint` must refuse what the server refuses, for the same fields and reasons, and nothing else.
// The words differ between versions of Kubernetes.
func TestOfflineVerdictsAreTheServers(t *testing.T) {
	space, manifests := newSpace(t, cluster), maps.Clone(accepted)
	for name, c := range refused {
		manifests["refused: "+name] = c.manifest
	}
	for name, m := range manifests {
		object := m.object(t)
		var want, got []string
		if refusal, ok := errors.AsType[*apierrors.StatusError](space.try(t, object)); ok {
			for _, cause := range refusal.ErrStatus.Details.Causes {
				if cause.Field != "<nil>" { // which only says that no rule was evaluated
					want = append(want, cause.Field+": "+string(cause.Type))
				}
			}
		}
		object.SetNamespace(space.name)
		verdict := crd.Of(m.kind).Admit(t.Context(), object)
		for _, err := range verdict.Errors {
			if err.Field != "<nil>" {
				got = append(got, err.Field+": "+string(err.Type))
			}
		}
		slices.Sort(want)
		slices.Sort(got)
		assert.Equal(t, name+", offline", append(got, verdict.Unknown...), want)
	}
}
