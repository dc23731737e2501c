//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const store = "store"

// statefulSet has an app of its own, so it can be told beside the story's chapters.
func (c cluster) statefulSet(t *testing.T) {
	c.create(t, appNamespace, manifest(t, "statefulset.yaml"))
	c.awaitStore(t, v1beta1.PhaseInitialized, "1 1")
	claims := func() string {
		return c.kubectl(t, appNamespace, "get", "pvc", "data-store-0", "data-store-1",
			"--output=jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := claims()

	c.kubectl(t, appNamespace, "set", "env", "statefulset/"+store, "VERSION=2")
	c.awaitStore(t, v1beta1.PhaseSucceeded, "2 2")
	first := c.pods(t, appNamespace, "app="+store)[0].UID

	c.kubectl(t, appNamespace, "set", "env", "statefulset/"+store, "VERSION=3", "BROKEN=yes")
	c.awaitStore(t, v1beta1.PhaseProgressing, "2 3!")
	c.kubectl(t, appNamespace, "patch", "canary", store, "--type=merge",
		`--patch={"spec": {"progressDeadlineSeconds": 1}}`)
	c.awaitStore(t, v1beta1.PhaseFailed, "2 2")

	c.kubectl(t, appNamespace, "delete", "canary", store)
	got := c.kubectl(t, appNamespace, "get", "statefulset", store,
		"--output=jsonpath={.spec.updateStrategy.rollingUpdate.partition} "+
			"{.spec.template.spec.containers[0].env[*].value}")
	if got != "0 2" {
		t.Errorf("the partition and the environment are handed back as %q, want 0 and 2", got)
	}
	if now := c.pods(t, appNamespace, "app="+store)[0].UID; now != first {
		t.Error("the first pod was replaced for a revision that failed")
	}
	if now := claims(); now != before {
		t.Errorf("the claims went from versions %s to %s", before, now)
	}
}

// awaitStore waits for a phase, and for each pod's version. One that is not ready is marked with "!".
func (c cluster) awaitStore(t *testing.T, phase v1beta1.CanaryPhase, want string) {
	t.Helper()
	await(t, fmt.Sprintf("%s to be %s with pods %s", store, phase, want), func() error {
		canary, err := c.flagger.FlaggerV1beta1().Canaries(appNamespace).Get(t.Context(), store, metav1.GetOptions{})
		assert.Must(t, err)
		var versions []string
		for _, pod := range c.pods(t, appNamespace, "app="+store) {
			version := pod.Spec.Containers[0].Env[0].Value
			if statuses := pod.Status.ContainerStatuses; len(statuses) == 0 || !statuses[0].Ready {
				version += "!"
			}
			versions = append(versions, version)
		}
		if s := canary.Status; s.Phase != phase || strings.Join(versions, " ") != want {
			return fmt.Errorf("it is %s with pods %v: %s (problems: %v)", s.Phase, versions, s.Message, s.Problems)
		}
		return nil
	})
}
