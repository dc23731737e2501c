package component

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

var providers = []string{"gatewayapi:v1", "traefik"}

// applyRoute applies a router's one object with strict validation, and returns it as rendered and as stored.
func applyRoute(
	t *testing.T, r router.Router, canary *v1beta1.Canary, traffic router.Traffic,
) (desired, live *unstructured.Unstructured) {
	t.Helper()
	objects, err := r.Render(router.Input{Canary: canary, Traffic: traffic, SelectorKey: "app"})
	assert.Must(t, err)
	if len(objects) != 1 {
		t.Fatalf("got %d objects, want one", len(objects))
	}
	manifest, err := yaml.Marshal(objects[0].Object)
	assert.Must(t, err)
	assert.Must(t, cluster.Apply(t.Context(), canary.Namespace, string(manifest)))
	return objects[0], liveRoute(t, r, canary)
}

func liveRoute(t *testing.T, r router.Router, canary *v1beta1.Canary) *unstructured.Unstructured {
	t.Helper()
	client, err := dynamic.NewForConfig(cluster.Config)
	assert.Must(t, err)
	kind := r.Kinds()[0]
	live, err := client.Resource(kind.GroupVersion().WithResource(kind.Resource)).
		Namespace(canary.Namespace).Get(t.Context(), canary.ServiceName(), metav1.GetOptions{})
	assert.Must(t, err)
	return live
}

func TestRoutesAreStoredExactlyAsRendered(t *testing.T) {
	for _, provider := range providers {
		for _, name := range []string{"minimal", "defaults", "everything", "ab", "mirror", "affinity"} {
			t.Run(provider+"/"+name, func(t *testing.T) {
				manifest, err := os.ReadFile(filepath.Join(checkout.Path(t, "internal/resource/router/testdata"),
					name+".yaml"))
				assert.Must(t, err)
				storedAsRendered(t, lookUp(t, provider), parseCanary(t, "stored-"+name, string(manifest)))
			})
		}
	}
}

func storedAsRendered(t *testing.T, r router.Router, canary *v1beta1.Canary) {
	t.Helper()
	cookies := router.Cookies{Canary: "canary=new", Primary: "primary=kept", Expired: "canary=old"}
	for _, traffic := range []router.Traffic{{Mirror: true, Cookies: cookies}, {CanaryWeight: 30, Cookies: cookies}, {
		CanaryWeight: 100,
	}, {}} {
		desired, live := applyRoute(t, r, canary, traffic)
		assert.Equal(t, fmt.Sprintf("the stored spec at %+v", traffic), live.Object["spec"], desired.Object["spec"])
	}
}

func TestTheLargestMatchThatCheckAllowsIsStored(t *testing.T) {
	r := lookUp(t, "gatewayapi:v1")
	for name, tc := range map[string]struct {
		rewrite *v1beta1.HTTPRewrite
		entries int
	}{
		"most-matches": {nil, 127},
		"most-rules":   {&v1beta1.HTTPRewrite{Type: "ReplacePrefixMatch", URI: "/v2"}, 15},
	} {
		canary := sandboxCanary(t, name)
		canary.Spec.Service.GatewayRefs[0].Name = "absent" // The gateway is spared these routes.
		canary.Spec.Service.Rewrite = tc.rewrite
		for i := range tc.entries + 1 {
			canary.Spec.Analysis.Match = append(canary.Spec.Analysis.Match,
				v1beta1.AnalysisMatch{Headers: map[string]v1beta1.HeaderMatch{"x-user": {Exact: strconv.Itoa(i)}}})
		}
		if problems := r.Check(canary); len(problems) != 1 || !problems[0].Blocks {
			t.Errorf("%s: one entry too many gives %+v", name, problems)
		}
		canary.Spec.Analysis.Match = canary.Spec.Analysis.Match[:tc.entries]
		if problems := r.Check(canary); len(problems) != 0 {
			t.Errorf("%s: got %+v", name, problems)
		}
		storedAsRendered(t, r, canary)
	}
}

func TestPendingFollowsARealGateway(t *testing.T) {
	r := lookUp(t, "gatewayapi:v1")
	canary := sandboxCanary(t, "pending")
	canary.Spec.Service.GatewayRefs[0].SectionName = "no-such-listener"
	applyRoute(t, r, canary, router.Traffic{})
	assert.Eventually(t, time.Minute, func() error {
		why := r.Pending(liveRoute(t, r, canary))
		return assert.ErrorUnless(strings.Contains(why, "is not accepted by Gateway"),
			"a route to no listener gives %q", why)
	})

	canary.Spec.Service.GatewayRefs[0].SectionName = ""
	applyRoute(t, r, canary, router.Traffic{})
	assert.Eventually(t, time.Minute, func() error {
		live := liveRoute(t, r, canary)
		stale := live.DeepCopy()
		stale.SetGeneration(live.GetGeneration() + 1)
		// The stale copy tells a route that was accepted from one that has no report yet.
		return assert.ErrorUnless(r.Pending(live) == "" && r.Pending(stale) != "", "the route has status %v",
			live.Object["status"])
	})
}
