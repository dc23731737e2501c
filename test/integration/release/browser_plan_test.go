//go:build browser

package release

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/browser"
)

func TestABrowserShowsAPolicyItsStepsAMigrationAndAWatch(t *testing.T) {
	b := openBrowser(t)
	a := newFastApp(t)
	a.canary.Spec.PolicyRef = &v1beta1.PolicyReference{Name: a.namespace}
	a.canary.Spec.Analysis = v1beta1.CanaryAnalysis{Watch: "1h"}
	a.setHooks("{name: migrate, type: pre-start, job: {spec: {" + testPod + "}}}")
	a.install()
	p, d := tab{b, a}, a.startDashboard(t)
	assert.Must(t, p.Open(d.address))
	p.awaitText(".rows", a.namespace+"/web")
	p.press("/" + a.namespace + "/web" + browser.Down + browser.Enter)
	p.awaitText("[data-key=steps]", "not known until CanaryPolicy "+a.namespace)

	a.apply(`{apiVersion: haldane.dev/v1alpha1, kind: CanaryPolicy, metadata: {name: NAMESPACE}, spec: {
  locked: [threshold], analysis: {interval: 1s, threshold: 2, steps: [{weight: 50, pods: 2, approve: true}]}}}`)
	p.awaitText("[data-key=plan]", "threshold", "The policy, locked", "watch", "The Canary")
	p.awaitText("[data-key=steps]", "2 pods", "Watch in production for 60 min")

	a.push("2")
	migration := a.awaitJobPod(1)
	p.awaitText("[aria-current=step]", "Run the pre-start Jobs")
	a.exit(migration, 0, "")
	p.awaitText("[data-key=jobs]", "migrate", "Passed")
	p.awaitText("[aria-current=step]", "Wait for approval of step 1")
	p.checkThemesAndWidths("plan")

	a.pluginExits(cli.ExitOK, "approve", "web")
	p.awaitText("[data-key=watch]", "Watching", "A failure brings back")
	a.awaitStatus("the primary's pods to be watched", func(s v1beta1.CanaryStatus) bool { return s.Watch.Pods != nil })
	a.awaitParked()
	a.killForMemory("2", "app", 12)
	p.awaitText("[data-key=watch]", "Undone", "Production went back to", "OOMKilled")
}
