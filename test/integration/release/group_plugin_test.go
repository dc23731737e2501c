package release

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// installGatedPair installs the group "shop" of api and then web, which waits for approval before its promotion.
func installGatedPair(t *testing.T) (api, web *app) {
	t.Helper()
	web = newFastApp(t)
	api = web.neighbour("api").makeFast()
	web.analysis().ManualGates = &v1beta1.ManualGates{BeforePromotion: true}
	for _, a := range []*app{api, web} {
		a.applyObject(a.deployment)
		a.applyObject(a.canary)
	}
	web.apply(`{apiVersion: haldane.dev/v1alpha1, kind: CanaryGroup, metadata: {name: shop},
  spec: {settleTime: 2s, stages: [{canaries: [api]}, {canaries: [web]}]}}`)
	web.pluginExits(cli.ExitOK, "wait", "group/shop")
	return api, web
}

func TestThePluginFollowsAndSteersAGroup(t *testing.T) {
	api, web := installGatedPair(t)
	assert.Contains(t, web.pluginExits(cli.ExitError, "wait", "group/shp"), `"shp" not found in namespace`)
	assert.Contains(t, web.plugin("doctor").out, "/shop is Initialized, with no problem")
	api.container().Image = "app:2"
	next, err := yaml.Marshal(api.deployment)
	assert.Must(t, err)
	file := filepath.Join(t.TempDir(), "api.yaml")
	assert.Must(t, os.WriteFile(file, next, 0o644))
	plan := web.pluginExits(cli.ExitOK, "plan", "api", "-f", file, "--controller-args=-mesh-provider=traefik")
	assert.Contains(t, plan, "wait for its turn in CanaryGroup shop")

	api.push("2")
	web.push("2")
	waiting := web.startPlugin("wait", "canarygroup.haldane.dev/shop")
	web.awaitHold(1, v1beta1.HoldGroup)
	assert.Contains(t, web.pluginExits(cli.ExitFailed, "approve", "web"), "group/shop")
	watching := web.startPlugin("status", "group/shop", "--watch")
	watching.awaitOutput("Waiting,NeedsApproval")
	watching.interrupt()
	stages := pluginJSON[view.Group](web, "status", "group/shop").Stages
	assert.Equal(t, "api is in production", stages[0].Members[0].InProduction, true)
	assert.Equal(t, "the weight of web", stages[1].Members[0].Canary.Weight, 50)

	web.pluginExits(cli.ExitOK, "abort", "group/shop", "--reason=not today")
	assert.Equal(t, "the exit code of the wait", <-waiting.code, cli.ExitFailed)
	assert.Contains(t, web.pluginExits(cli.ExitFailed, "wait", "group/shop"), "release 1 failed", "not today")
	assert.Contains(t, web.pluginExits(cli.ExitOK, "history", "web"), "RolledBack,ByGroup")

	// The group still reports the failure when this wait begins.
	web.push("3")
	waiting = web.startPlugin("wait", "group/shop", "-o", "json")
	waiting.awaitOutput("waiting for approval")
	web.pluginExits(cli.ExitOK, "approve", "group/shop", "--release=2")
	assert.Equal(t, "the exit code after a fix", <-waiting.code, cli.ExitOK)
	waiting.awaitOutput(`"release": 2`)
	assert.Contains(t, web.pluginExits(cli.ExitOK, "history", "group/shop"), "api (Undone)", "not today", "approve")
}
