package api_test

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

var age = regexp.MustCompile(` \d+s$`)

func TestKubectlGet(t *testing.T) {
	space := newSpace(t, cluster)
	web := canary("suspend: true, analysis: {mirror: true, maxWeight: 50}").object(t)
	_, err := space.create(t, web)
	assert.Must(t, err)
	_, err = space.resource(web).Patch(t.Context(), "web", types.MergePatchType,
		[]byte(`{"status": {"phase": "Progressing", "canaryWeight": 20, "failedChecks": 3, "lastTransitionTime": `+
			`"2026-01-02T03:04:05Z"}}`),
		metav1.PatchOptions{}, "status")
	assert.Must(t, err)
	for _, m := range []manifest{metricTemplate(""), alertProvider(""), group("")} {
		_, err := space.create(t, m.object(t))
		assert.Must(t, err)
	}

	_, err = space.resource(group("").object(t)).Patch(t.Context(), "web", types.MergePatchType,
		[]byte(`{"status": {"phase": "Waiting", "message": "Frozen.", `+
			`"release": {"id": 7, "stage": 2, "startedAt": "2026-01-02T03:04:05Z"}}}`),
		metav1.PatchOptions{}, "status")
	assert.Must(t, err)

	standard := policy("locked: [watch], analysis: {interval: 30s, watch: 1h}").object(t)
	standard.SetName(space.name)
	_, err = space.create(t, standard)
	assert.Must(t, err)

	home := t.TempDir()
	for args, want := range map[string]string{
		"canaries": "NAME STATUS WEIGHT LASTTRANSITIONTIME web Progressing 20 2026-01-02T03:04:05Z",
		"canary -o wide": "NAME STATUS WEIGHT SUSPENDED FAILEDCHECKS INTERVAL MIRROR STEPWEIGHT STEPWEIGHTS " +
			"MAXWEIGHT " +
			"LASTTRANSITIONTIME SHARD " +
			"web Progressing 20 true 3 1m true 10 50 2026-01-02T03:04:05Z",
		"metrictemplates": "NAME PROVIDER web prometheus",
		"alertproviders":  "NAME TYPE web slack",
		"canarygroups":    "NAME STATUS RELEASE STAGE MESSAGE AGE web Waiting 7 2 Frozen.",
		"all -o name":     "alertprovider.flagger.app/web canary.flagger.app/web metrictemplate.flagger.app/web",

		"canarypolicy " + space.name: "NAME INTERVAL WATCH LOCKED AGE " + space.name + ` 30s 1h ["watch"]`,
	} {
		get := append([]string{"-n", space.name, "get"}, strings.Fields(args)...)
		output, err := cluster.KubectlCommand(t.Context(), home, get...).CombinedOutput()
		if got := age.ReplaceAllString(
			strings.Join(strings.Fields(string(output)), " "),
			"",
		); err != nil ||
			got != want {
			t.Errorf("kubectl get %s: %v\n got %s\nwant %s", args, err, got, want)
		}
	}
}
