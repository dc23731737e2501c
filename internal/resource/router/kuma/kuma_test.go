package kuma

import (
	"testing"

	"github.com/haldane-cd/haldane/test/framework/routertest"
)

func TestTrafficRoutesOfTwoNamespacesDoNotShareAName(t *testing.T) {
	route := func(name, destination string) string {
		return `{apiVersion: kuma.io/v1alpha1, kind: TrafficRoute, metadata: {name: ` + name +
			`}, spec: {destinations: [{match: {kuma.io/service: ` + destination + `}}]}}`
	}
	for existing, want := range map[string]string{
		route("web", "web_shop_svc_8080"):    "web",
		route("web", "web_blog_svc_80"):      "web.shop",
		route("web.shop", "web_shop_svc_80"): "web.shop",

		route("web", "web_shop_svc_80}}, {match: {kuma.io/service: web_blog_svc_80"): "web.shop",
	} {
		if objects, err := routertest.RenderWith(t, TrafficRoute{}, routertest.Meshed(t, ""), existing); err != nil ||
			objects[0].GetName() != want {
			t.Errorf("beside %s: got %v, %v, want %s", existing, objects, err, want)
		}
	}
}
