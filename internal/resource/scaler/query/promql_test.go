package query

import (
	"regexp"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

var web = Names{Namespace: "shop", Workload: "web", Service: "web", SelectorKey: "app", SelectorValue: "web"}

// PromQL rewrites one query, and gives the error of Prometheus's parser if it had to go token by token.
func PromQL(q string, n Names) (rewritten string, unclear []string, err error) {
	r := &rewriter{names: n, key: "query", source: q}
	prometheus(r)
	return r.result(), r.unclear, CheckPromQL(q)
}

var change = regexp.MustCompile(`«([^«»→]*)→([^«»→]*)»`)

// sides expands a case, in which «old→new» marks a change and ¤ an added "-primary".
// All other text must come back as it went in.
func sides(marked string) (target, primary string) {
	marked = strings.ReplaceAll(marked, "¤", "«→-primary»")
	return change.ReplaceAllString(marked, "$1"), change.ReplaceAllString(marked, "$2")
}

// wantUnclear checks for one sentence per fragment, in order.
func wantUnclear(t *testing.T, got []string, fragments ...string) {
	t.Helper()
	if len(got) != len(fragments) {
		t.Fatalf("unclear = %q, want sentences with %q", got, fragments)
	}
	for i, fragment := range fragments {
		if !strings.Contains(got[i], fragment) {
			t.Errorf("unclear[%d] = %q, want it to contain %q", i, got[i], fragment)
		}
	}
}

func checkPromQL(t *testing.T, n Names, marked string, unclear ...string) {
	t.Helper()
	t.Run(marked, func(t *testing.T) {
		in, want := sides(marked)
		got, gotUnclear, err := PromQL(in, n)
		assert.Must(t, err)
		if got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		wantUnclear(t, gotUnclear, unclear...)
		if again, _, _ := PromQL(got, n); again != got {
			t.Errorf("a second rewrite gave %s", again)
		}
	})
}

func checkAll(t *testing.T, n Names, cases ...string) {
	t.Helper()
	for _, marked := range cases {
		checkPromQL(t, n, marked)
	}
}

func TestSubstringsAreNotReferences(t *testing.T) {
	for _, ns := range []string{"shop", "web"} {
		n := web
		n.Namespace = ns
		checkAll(t, n,
			`sum(hits{service="web-«canary→primary»"})`,
			`sum(rate(web_requests_total{app="web¤"}[1m]))`,
			`sum(hits{namespace="web",app="web¤"})`,
			`sum(hits{app="web¤",queue="webhooks"})`,
			`sum(hits{app="web-primary"})`,
		)
	}
}

func TestSyntaxSurvives(t *testing.T) {
	checkAll(t, web,
		`x{app='web¤'} + x{app="web¤"} + x{app=`+"`web¤`}",
		`x{app!="web¤"} or x{app=~"web¤"} or x{app!~"web¤"}`,
		"sum by (app) ( # app=\"web\"\n  x { app # it's {here}\n = \"web¤\" , }\n)",
		`{"http.requests", "k8s.pod.name"=~"web¤-.*", "größe"="é"}`,
		`x{a="é\"}", app="w\x65\u0062¤"}`,
		`max_over_time(rate(x{app="web¤"}[1m] offset 5m)[10m:30s] @ end())`,
		`x{app="web¤"} @ 100 offset 1m / on (app) group_left (pod) x{app="web¤"}`,
		`web + web{app="web¤"} + web:rate5m + {__name__="web"}`,
		`info(x{app="web¤"}, {k8s_deployment_name="web¤"})`,
		`x{or="a", by="b", app="web¤"}`,
		`vector(1)`,
	)
}

func TestPatterns(t *testing.T) {
	checkAll(t, web,
		`x{pod=~"web¤-.*"}`,
		`x{pod=~"web¤.*"}`,
		`x{pod=~".*web¤.*"}`,
		`x{pod=~"web¤-[a-z0-9]+-[a-z0-9]+"}`,
		`x{kubernetes_pod_name=~"web¤-[0-9a-zA-Z]+(-[0-9a-zA-Z]+)"}`,
		`x{pod=~"web¤(-[[:alnum:]]+){2}"}`,
		`x{pod=~"web¤\\-\\w{8,10}-\\w{5}"}`,
		`x{pod=~"web¤-[^p].*"}`,
		`x{pod=~"(?i)^(?:api|web¤)-.+$"}`,
		`x{pod=~"web-api-.*|web¤-.*"}`,
		`x{replicaset=~"web¤-[a-z0-9]+"}`,
		`x{app=~"web¤|api"}`,
		`x{app=~"^web¤$"}`,
		`x{app=~"(?P<name>web¤)"}`,
		`x{app=~"webhooks|web¤|web-api|my-web"}`,
		`x{service=~"web¤(-canary)?"}`,
		`x{service=~"(web¤|api)(-canary)?"}`,
		`x{service=~"web¤|web-«canary→primary»"}`,
		`x{service=~"web-(«canary→primary»|api)"}`,
	)
}

func TestOtherWorkloadsAreLeftInSilence(t *testing.T) {
	checkAll(t, web,
		`x{app="web-api"} + x{app="webhooks"} + x{app="my-web"} + x{app="web2"} + x{app="Web"}`,
		`x{service="admin-web-canary"} + x{service="web-api-canary"}`,
		`x{pod=~"web-api-.*"} + x{pod=~"web-(api|worker)-.*"} + x{pod=~"web-primary-.*"}`,
		`x{pod=~".*-web-.*"} + x{app=~"webs?"}`,
		`x{service=~"web-(canary|primary)"} + x{app=~"web|web-primary"}`,
		`x{service="web.other.svc.cluster.local"} + x{service="web.example.com"}`,
		`x{service="web.shop.example.com"} + x{service="web.shopping:80"}`,
		`x{service="shop-web-api-80@kubernetescrd"} + x{service=~"shop-web-api.*"}`,
		`x{service="other-web-canary-80@kubernetescrd"} + x{envoy_cluster_name="other_web-canary_80"}`,
		`x{container="web",ingress="web",host="web.shop",authority="web.shop:80",topic="web",exported_container="web"}`,
	)
}

func TestLabelVariants(t *testing.T) {
	checkAll(t, web,
		`x{deployment="web¤",exported_pod=~"web¤-.*",label_app="web¤",kubernetes_name="web-«canary→primary»"}`,
		`x{destination_workload="web¤",destination_service_name="web¤",destination_app="web¤"}`,
		`x{source_workload="web¤",dst_deployment="web¤",dst_service="web-«canary→primary»"}`,
		`x{app="web-«canary→primary»",job="web-«canary→primary»",instance="web-«canary→primary».shop:80"}`,
	)
}

func TestAddresses(t *testing.T) {
	checkAll(t, web,
		`x{destination_service="web-«canary→primary».shop.svc.cluster.local"}`,
		`x{destination_service=~"web¤\\.shop\\..*"} + x{destination_service=~"web¤.shop.svc.cluster.local"}`,
		`x{service="web¤.shop:80"} + x{service="web¤:80"} + x{service=~"web¤[.]shop[.]svc"}`,
		`x{cluster_name="outbound|80||web-«canary→primary».shop.svc.cluster.local"}`,
		`x{service="shop-web-«canary→primary»-80@kubernetescrd"}`,
		`x{service="shop-web-«canary→primary»-http-80@kubernetesgateway"}`,
		`x{service="shop-web¤-80@kubernetescrd"} + x{service=~"shop-web¤-.*@kubernetescrd"}`,
		`x{service=~"shop-web-«canary→primary»-[0-9a-zA-Z-]+@kubernetescrd"}`,
		`x{service=~"shop-web-«canary→primary».*"} + x{service=~".*-web-«canary→primary»-.*"}`,
		`x{envoy_cluster_name="shop_web-«canary→primary»_80"} + x{envoy_cluster_name=~"shop_web¤_.+"}`,
		`x{envoy_cluster_name=~"shop-web-«canary→primary»upstream-[0-9a-zA-Z-]+_[0-9a-zA-Z-]+"}`,
		`x{service=~"web-«canary→primary»_shop_svc_[0-9a-zA-Z-]+"}`,
	)
}

func TestNamespaces(t *testing.T) {
	checkAll(t, web,
		`x{namespace="other",app="web",job="web"} / x{namespace="shop",app="web¤"}`,
		`x{namespace!="shop",app="web"} + x{namespace!="other",app="web¤"}`,
		`x{namespace=~"sh.*|other",app="web¤"} + x{kubernetes_namespace=~"a|b",app="web"}`,
		`x{namespace="monitoring",exported_namespace="shop",deployment="web¤"}`,
		`x{namespace="monitoring",exported_pod=~"web¤-.*"} + x{exported_namespace="other",deployment="web"}`,
		`x{namespace="traefik",service="shop-web-«canary→primary»-80@kubernetescrd"}`,
		`x{source_workload_namespace="other",source_workload="web",destination_workload="web¤"}`,
		`x{destination_service_namespace="other",destination_service_name="web"}`,
		`x{namespace="other",deployment="web",dst_namespace="shop",dst_deployment="web¤"}`,
	)
}

func TestExclusions(t *testing.T) {
	checkAll(t, web,
		`x{pod=~"web¤-.*",pod!~"web-api-.*"}`,
		`x{service=~"web¤.*",service!="web-canary"}`,
		`x{source_workload!="web¤",destination_workload="web¤"}`,
	)
}

func TestAnExclusionOfThePrimaryChangesSides(t *testing.T) {
	checkAll(t, web,
		`x{pod=~"web¤-.*",pod!~"web-«primary→canary»-.*"}`,
		`x{pod!~"web-(«primary→canary»|api)-.*",pod=~"web¤-.*"}`,
		`x{pod=~"(web¤|api)-.*",pod!~"web-«primary→canary»-.*"}`,
		`x{pod=~"web¤-.*",pod!~"(web|api)-«primary→canary»-.*"}`,
		`x{app="web¤",pod!~".*«primary→canary».*"}`,
		`x{service=~"web¤.*",service!="web-«primary→canary»"}`,
		`x{pod!~"web-primary-.*"} + x{namespace="other",pod=~"web-.*",pod!~"web-primary-.*"}`,
	)
	for _, left := range []string{
		`x{pod=~"(web|api)-.*",pod!~".*-primary-.*"}`,
		`x{pod=~"(web|api)-.*",pod!~"(web|api)-primary-.*"}`,
		`x{pod=~"web-.*",pod!~"web-pri(m)ary-.*"}`,
	} {
		checkPromQL(t, web, left, "excludes the primary")
	}
	checkPromQL(t, Names{Workload: "canary-ui"}, `x{pod=~"canary-ui-.*",pod!~".*primary.*"}`, "excludes the primary")
}

func TestDoubtsAreReported(t *testing.T) {
	for marked, fragment := range map[string]string{
		`x{component="web",app="web¤"}`:                     `In "query", label "component" mentions "web"`,
		`x{foo="web"} / x{foo="web"}`:                       "meaning is not known",
		`x{target="web.shop:80"}`:                           "meaning is not known",
		`x{route=~"shop_route-web-canary_.+"}`:              "meaning is not known",
		`x{job="web"}`:                                      "fixed name",
		`x{job="shop/web"}`:                                 `label "job"`,
		`x{service_name="web"}`:                             "application name",
		`x{pod="web-7d9f8b6c5d-x2x4z"}`:                     `label "pod"`,
		`x{deployment=~"web-.*"}`:                           `label "deployment"`,
		`x{deployment=~"web[0-9]+"}`:                        `label "deployment"`,
		`x{deployment="web-canary"}`:                        `label "deployment"`,
		`x{service="shop-web-80@kubernetes"}`:               `label "service"`,
		`x{app=~"web(-api)?"}`:                              "ties the workload's name",
		`x{service=~"(web|api)-canary"}`:                    "ties the workload's name",
		`x{app=~"web|` + strings.Repeat("(a|b)", 30) + `"}`: `label "app"`,
		`nginx_ingress_controller_requests{service="web"}`:  "ingress-nginx",
		`label_replace(x{app="web¤"},"a","web","b",".*")`:   "an argument of label_replace",
		`label_join(x,"a","-","web")`:                       "an argument of label_join",
	} {
		checkPromQL(t, web, marked, fragment)
	}
}

func TestNamesThatDiffer(t *testing.T) {
	n := Names{
		Namespace: "shop", Workload: "web", Service: "front", SelectorKey: "app.kubernetes.io/name",
		SelectorValue: "site",
	}
	checkAll(t, n,
		`x{service="front-«canary→primary»",deployment="web¤",pod=~"web¤-.*"}`,
		`x{service="shop-front¤-80@kubernetescrd"}`,
		`x{"app.kubernetes.io/name"="site¤",label_app_kubernetes_io_name="site¤",app_kubernetes_io_instance="site"}`,
		`x{app="site¤"} + x{app="web¤"}`,
	)
	checkPromQL(t, n, `x{service="web"}`, `label "service"`)
	checkPromQL(t, n, `x{deployment="front"}`, `label "deployment"`)
	checkPromQL(t, n, `x{app_kubernetes_io_name="web"}`, `label "app_kubernetes_io_name"`)
	checkAll(t, web, `x{app_kubernetes_io_name="web"}`)
	checkAll(t, Names{}, `x{app="",pod=~".*",service="-canary"}`)
}

func TestOtherDialectsOfPromQL(t *testing.T) {
	for marked, unclear := range map[string][]string{
		`sum(rate(x{app="web¤"})) default 0`:            nil,
		`xrate(x{pod=~"web¤-\w+-\w+"}[1m]) # app="web"`: nil,
		`x{app="web¤" or namespace="other",app="web"}`:  nil,
		`WITH (f = {app="web¤"}) x{f, service="web" + "-api"}`: {"text outside a label filter",
			"not standard PromQL"},
		`range_median(x{job="web",service="web-«canary→primary»"})`:        {`label "job"`, "not standard PromQL"},
		`sum(x{app="web¤",code="5`:                                         {"no closing quote", "not standard PromQL"},
		`rate(nginx_ingress_controller_requests{service="web"}) default 0`: {"ingress-nginx", "not standard PromQL"},
	} {
		t.Run(marked, func(t *testing.T) {
			in, want := sides(marked)
			got, gotUnclear, err := PromQL(in, web)
			if got != want || err == nil {
				t.Errorf("got %s and error %v, want %s and an error", got, err, want)
			}
			wantUnclear(t, gotUnclear, unclear...)
		})
	}
}

func TestLabelValue(t *testing.T) {
	for _, c := range [][2]string{
		{"app", "web¤"},
		{"kube_deployment", "web¤"},
		{"service", "web-«canary→primary».shop"},
		{"app", "web|api"},
		{"queue", "web"},
		{"job", "web"},
		{"deployment", "web-primary"},
	} {
		in, want := sides(c[1])
		if got := LabelValue(c[0], in, web); got != want {
			t.Errorf("LabelValue(%q, %q) = %q, want %q", c[0], in, got, want)
		}
	}
}
