package release

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// canaryPolicy is named after the app's namespace.
func canaryPolicy(steps string) string {
	return fmt.Sprintf(`{apiVersion: haldane.dev/v1alpha1, kind: CanaryPolicy, metadata: {name: NAMESPACE},
  spec: {locked: [threshold], analysis: {interval: 1s, threshold: 2, onNoData: hold, mirror: false, steps: [%s],
    webhooks: [{name: tell, type: post-rollout, job: {spec: {%s}}}],
    metrics: [{name: request-success-rate, interval: 5s, thresholdRange: {min: 99}}]}}}`, steps, testPod)
}

func TestAPolicySuppliesTheAnalysisAndARunKeepsIt(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.PolicyRef, a.canary.Spec.Analysis = &v1beta1.PolicyReference{
		Name: a.namespace,
	}, v1beta1.CanaryAnalysis{}
	a.install()
	assert.Contains(t, a.awaitProblem("PolicyNotFound").Message, "CanaryPolicy "+a.namespace, "spec.policyRef")
	a.serve()
	a.push("bad")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.assertRunCount(0)

	a.apply(canaryPolicy("{weight: 50, approve: true}, {weight: 30}"))
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "threshold reached 2", "success rate")
	a.exit(a.awaitJobPod(1), 0, "")

	a.canary.Spec.SkipAnalysis, a.analysis().Threshold, a.analysis().Interval = true, 9, "2s"
	a.applyObject(a.canary)
	a.awaitProblem("PolicyLocked")
	a.push("2")
	plan := a.awaitApprovalOf(1).Plan
	assert.Equal(t, "the threshold in force", plan.Analysis.Threshold, 2)
	assert.Equal(t, "the first origins", plan.Origins[:2], []v1beta1.PartOrigin{
		{Field: "interval", From: v1beta1.FromCanary, Overrides: true}, {Field: "threshold", From: v1beta1.FromPolicy},
	})

	a.apply(canaryPolicy("{weight: 70}"))
	a.awaitProblem("PlanChanged")
	assert.Must(
		t,
		a.canaries.HaldaneV1alpha1().CanaryPolicies().Delete(t.Context(), a.namespace, metav1.DeleteOptions{}),
	)
	a.awaitProblem("PolicyNotFound")
	a.pluginExits(cli.ExitOK, "approve", "web")
	a.awaitRun(2, v1beta1.OutcomePromoted)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 50, 0, 50, 30, 0})
}
