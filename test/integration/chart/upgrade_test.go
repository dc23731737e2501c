package chart

import (
	"flag"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

var (
	flaggerChart = flag.String("flagger-chart", "testdata/flagger",
		"The `directory` of the chart whose release is upgraded in place.")
	flaggerSet = flag.String("flagger-set", "clusterName=east",
		"More `values` for that release, as for helm's --set.")
)

// TestUpgradeOfAFlaggerRelease runs the commands of docs/install.md. Helm 3 applies on the client, Helm 4 on the
// server, and an upgrade goes on as its release began.
func TestUpgradeOfAFlaggerRelease(t *testing.T) {
	const name = "haldane-flagger"
	crds := source(t, "artifacts/crds")
	// Earlier tests leave Canaries with finalizers and no controller, which would hold up the deletion of the CRDs.
	cleanUp, err := haldane.Launch(cluster, "-remove-finalizers", "-kubeconfig", cluster.Kubeconfig)
	assert.Must(t, err)
	assert.Must(t, cleanUp.Wait())
	for _, serverSide := range []string{"false", "true"} {
		t.Run("server-side="+serverSide, func(t *testing.T) {
			deleteCRDs(t)
			helm(t, "install", "--create-namespace", "haldane", *flaggerChart, "--server-side="+serverSide,
				"--set", "meshProvider=gatewayapi:v1,serviceAccount.name=haldane,"+*flaggerSet)
			app := "kept-" + serverSide
			addApp(t, app)
			identities := func() string {
				const uid = "--output=jsonpath={.metadata.uid}"
				return kubectl(t, "", "get", "--namespace", namespace, "deployment", name, uid) +
					kubectl(t, "", "get", "--namespace=shop", "canary", app, uid)
			}
			before := identities()

			kubectl(t, "", "apply", "--server-side", "--force-conflicts", "--field-manager=helm", "--filename", crds)
			helm(t, "upgrade", "haldane", chart(t), "--reset-then-reuse-values", "--take-ownership", "--set",
				"nameOverride=flagger")

			assert.Equal(t, "the Deployment and the Canary", identities(), before)
			installed, err := cluster.Client.AppsV1().Deployments(namespace).Get(t.Context(), name, metav1.GetOptions{})
			assert.Must(t, err)
			containers := installed.Spec.Template.Spec.Containers
			assert.Equal(t, "the containers, and the first one's image and command",
				[]any{len(containers), containers[0].Image, containers[0].Command},
				[]any{1, "haldane:dev", []string(nil)})
			assert.Equal(t, "whether the release's values were kept",
				slices.Contains(containers[0].Args, "-mesh-provider=gatewayapi:v1"), true)
			assertRuns(t, name, app)

			// From now on the chart upgrades the CRDs.
			helm(t, "upgrade", "haldane", earlierChart(t), "--reset-then-reuse-values")
			assert.Equal(t, "the next chart's CRD", kubectl(t, "", "get", "crd/canaries.flagger.app",
				"--output=jsonpath={.spec.names.categories}"), `["earlier"]`)
			uninstall(t)
			assert.Equal(t, "what outlives the release", kubectl(t, "", "get", "--namespace=shop", "canary", app,
				"--output=name"), "canary.flagger.app/"+app+"\n")
		})
	}
	// Other tests expect CRDs that belong to no release.
	deleteCRDs(t)
	kubectl(t, "", "apply", "--server-side", "--filename", crds)
	awaitKinds(t, ourKinds...)
}
