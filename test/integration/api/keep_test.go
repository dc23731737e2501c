package api_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// Every deletion here is a dry run, which passes through admission like a real one.
func TestThePolicyKeepsOurCRDsAndNoOthers(t *testing.T) {
	space := newSpace(t, cluster)
	crds := space.client.Resource(schema.GroupVersionResource{
		Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
	})
	dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	refused := func(err error) error {
		if err == nil || !strings.Contains(err.Error(), "deletes every Canary") {
			return fmt.Errorf("the policy did not refuse the deletion: %w", err)
		}
		return nil
	}

	policy, err := os.ReadFile(checkout.Path(t, "artifacts/keep-crds.yaml"))
	assert.Must(t, err)
	assert.Must(t, cluster.Apply(t.Context(), space.name, string(policy)))
	for _, resource := range []string{"canaries", "metrictemplates", "alertproviders"} {
		assert.Eventually(t, time.Minute,
			func() error { return refused(crds.Delete(t.Context(), resource+".flagger.app", dryRun)) })
	}
	assert.ErrorContains(t, crds.Delete(t.Context(), "canarygroups.haldane.dev", dryRun), "every CanaryGroup")
	assert.ErrorContains(t, crds.Delete(t.Context(), "canarypolicies.haldane.dev", dryRun), "every CanaryPolicy")
	assert.Must(t, refused(crds.DeleteCollection(t.Context(), dryRun,
		metav1.ListOptions{FieldSelector: "metadata.name=canaries.flagger.app"})))
	assert.Must(t, crds.Delete(t.Context(), "scaledobjects.keda.sh", dryRun))

	assert.Must(t, cluster.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(t.Context(),
		"haldane-keep-crds", metav1.DeleteOptions{}))
	assert.Eventually(t, time.Minute, func() error { return crds.Delete(t.Context(), "canaries.flagger.app", dryRun) })
}
