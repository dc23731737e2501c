package api_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// flaggerStatus has every status field that Flagger writes, with the -1 that it can leave in iterations.
const flaggerStatus = `{phase: WaitingPromotion, canaryWeight: 0, failedChecks: 1, iterations: -1,
	lastAppliedSpec: 5d8b7c9f64, lastPromotedSpec: 7f6c5b4d98, trackedConfigs: {configmap/web: 0123456789abcdef},
	lastTransitionTime: "2026-01-02T03:04:05Z", sessionAffinityCookie: a=abcdefghij,
	primarySessionAffinityCookie: b=abcdefghij, previousSessionAffinityCookie: a=jihgfedcba,
	conditions: [{type: Promoted, status: Unknown, reason: WaitingPromotion, message: Waiting for approval.,
		lastUpdateTime: "2026-01-02T03:04:05Z", lastTransitionTime: "2026-01-02T03:04:05Z"}]}`

func TestCRDsApplyOverStoredCanaries(t *testing.T) {
	own, err := sandbox.Start(t.Context(), sandbox.Options{ControlPlaneOnly: true})
	assert.Must(t, err)
	assert.Cleanup(t, own.Stop)
	space := newSpace(t, own)

	// This one breaks a bound, a rule on a field, and a rule on the whole spec.
	invalid := analysis("maxWeight: 150, interval: 1m30, stepWeight: 0").object(t)
	lax, err := os.ReadFile("testdata/lax-crd.yaml")
	assert.Must(t, err)
	assert.Must(t, own.Apply(t.Context(), space.name, string(lax)))
	assert.Eventually(t, time.Minute, func() error { return space.try(t, invalid) })
	before := []*unstructured.Unstructured{
		storeWithStatus(t, space, invalid),
		storeWithStatus(t, space, everyField(t)[0]),
	}

	assert.Must(t, own.Apply(t.Context(), space.name, strings.Join(crdFiles(t), "")))
	assert.Eventually(t, time.Minute, func() error {
		if err := space.try(t, invalid); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("the lax schema is still served"), err)
		}
		return nil
	})

	for _, want := range before {
		got, err := space.resource(want).Get(t.Context(), want.GetName(), metav1.GetOptions{})
		assert.Must(t, err)
		assert.Equal(t, want.GetName()+" after the upgrade", got.Object, want.Object)
	}

	patch := func(body string, subresources ...string) error {
		_, err := space.resource(invalid).Patch(t.Context(), invalid.GetName(), types.MergePatchType,
			[]byte(body), metav1.PatchOptions{}, subresources...)
		return err
	}
	// The controller and the CLI must be able to work on an object that could no longer be created.
	assert.Must(t, patch(`{"status": {"phase": "Failed"}}`, "status"))
	assert.Must(t, patch(`{"metadata": {"finalizers": ["finalizer.flagger.app"], "annotations": {"a": "b"}}}`))
	// One mistake can be repaired while the others stay, but not swapped for a new one.
	assert.Must(t, patch(`{"spec": {"analysis": {"stepWeight": 10}}}`))
	wantRefusal(t, patch(`{"spec": {"analysis": {"maxWeight": 200}}}`), "spec.analysis.maxWeight", "or equal to 100")
}

func storeWithStatus(t *testing.T, space space, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	stored, err := space.create(t, object)
	assert.Must(t, err)
	stored.Object["status"] = parse(t, flaggerStatus)
	stored, err = space.resource(stored).UpdateStatus(t.Context(), stored, metav1.UpdateOptions{})
	assert.Must(t, err)
	return stored
}
