//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	mailer        = "mailer"
	mailerPrimary = "mailer-primary"
	// messagesPerPod is the threshold in worker.yaml.
	messagesPerPod = 10
)

// releaseWorker changes the queue in mid-run, and sees the two sides share what KEDA's HPA measures.
func (c cluster) releaseWorker(t *testing.T) {
	c.create(t, appNamespace, manifest(t, "worker.yaml"))
	c.awaitCanary(t, mailer, "the primary",
		func(s v1beta1.CanaryStatus) bool { return s.Phase == v1beta1.PhaseInitialized })
	c.awaitShares(t, 0, 4, 0)

	c.kubectl(t, appNamespace, "set", "env", "deployment/"+mailer, "VERSION=2")
	c.awaitShares(t, 10, 3, 1)
	c.editWorker(t, `{"manualGates": {"atWeights": [25, 50]}}`)
	c.fillQueue(t, 8)
	c.awaitShares(t, 25, 6, 2)
	c.editWorker(t, `{"manualGates": {"atWeights": [50]}}`)
	c.awaitShares(t, 50, 4, 4)
	c.fillQueue(t, 4)
	c.awaitShares(t, 50, 2, 2)
	c.editWorker(t, `{"metrics": [{"name": "failed-jobs", "query": "vector(2)", "thresholdRange": {"max": 1}}]}`)
	c.awaitCanaryRun(t, mailer, 1, v1beta1.OutcomeRolledBack)
	c.awaitShares(t, 0, 4, 0)

	c.editWorker(t, `{"metrics": null}`)
	c.kubectl(t, appNamespace, "set", "env", "deployment/"+mailer, "VERSION=3")
	c.awaitShares(t, 50, 2, 2)
	c.fillQueue(t, 0)
	c.awaitShares(t, 50, 1, 1)
	c.editWorker(t, `{"manualGates": null}`)
	c.awaitCanaryRun(t, mailer, 2, v1beta1.OutcomePromoted)
	c.awaitShares(t, 0, 0, 0)
	if got := c.deployment(t, mailerPrimary).Spec.Template.Spec.Containers[0].Env[0].Value; got != "3" {
		t.Errorf("the primary has version %s, want 3", got)
	}
}

// fillQueue makes the queue as long as so many pods can take.
func (c cluster) fillQueue(t *testing.T, pods int) {
	t.Helper()
	c.kubectl(t, appNamespace, "patch", "scaledobject", mailer, "--type=json",
		fmt.Sprintf(`--patch=[{"op": "replace", "path": "/spec/triggers/0/metadata/query", "value": "vector(%d)"}]`,
			pods*messagesPerPod))
}

func (c cluster) editWorker(t *testing.T, analysis string) {
	t.Helper()
	c.kubectl(t, appNamespace, "patch", "canary", mailer, "--type=merge",
		`--patch={"spec": {"analysis": `+analysis+`}}`)
}

// awaitShares returns once each side has exactly so many pods at a weight.
func (c cluster) awaitShares(t *testing.T, weight int32, primary, canary int) {
	t.Helper()
	c.awaitCanary(t, mailer, fmt.Sprintf("%d and %d pods at weight %d", primary, canary, weight),
		func(s v1beta1.CanaryStatus) bool {
			return s.CanaryWeight == weight &&
				(weight == 0 || s.Pool != nil && int(s.Pool.Primary) == primary && int(s.Pool.Canary) == canary)
		})
	c.awaitSize(t, mailerPrimary, primary, primary)
	c.awaitSize(t, mailer, canary, canary)
}
