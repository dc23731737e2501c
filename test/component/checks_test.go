package component

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// sandboxCanary names its Services apart from its target, so that a query cannot mix the two up.
func sandboxCanary(t *testing.T, namespace string) *v1beta1.Canary {
	t.Helper()
	return parseCanary(t, namespace, fmt.Sprintf(`
metadata: {name: release}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service: {name: store, port: 80, hosts: [%s], gatewayRefs: [{name: %s, namespace: %s}]}
  analysis:
    metrics:
      - {name: request-success-rate, interval: 5s, thresholdRange: {min: 99}}
      - {name: request-duration, interval: 5s, thresholdRange: {max: 250}}
`, namespace, sandbox.GatewayName, sandbox.GatewayNamespace))
}

// side is the pods of one side, and how they answer.
type side struct {
	pods      int
	errorRate int
	latency   string
}

func (s side) manifests(deployment, service string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: app
          image: app:%[1]s
          ports: [{containerPort: 8080}]
          env: [{name: ERROR_RATE, value: "%[4]d"}, {name: LATENCY, value: "%[5]s"}]
---
apiVersion: v1
kind: Service
metadata: {name: %[2]s}
spec: {selector: {app: %[1]s}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
`, deployment, service, s.pods, s.errorRate, s.latency)
}

const ingressRoute = `
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: store}
spec: {routes: [{kind: Rule, match: 'Host("%s")', services: [{kind: TraefikService, name: store}]}]}
`

// scenario is an app under load, and a test of its two built-in checks.
type scenario struct {
	primary, canary side
	weight          int32
	daemonSets      bool
	// podless names a target that has no pods, as if the app exported no series.
	podless bool
	holds   func(success, duration v1beta1.CheckStatus) bool
}

var scenarios = map[string]scenario{
	"only-the-primary-fails": {
		primary: side{pods: 1, errorRate: 1}, canary: side{pods: 2, latency: "300ms"}, weight: 50,
		holds: func(success, duration v1beta1.CheckStatus) bool {
			return success.Result == v1beta1.CheckPass && *success.Value == 100 &&
				duration.Result == v1beta1.CheckFail && *duration.Value <= 10_000
		},
	},
	"daemonsets": {
		primary: side{pods: 1, errorRate: 1}, canary: side{pods: 1}, weight: 50, daemonSets: true,
		holds: func(success, _ v1beta1.CheckStatus) bool {
			return success.Result == v1beta1.CheckPass && *success.Value == 100
		},
	},
	"only-5xx-and-no-primary": {
		canary: side{pods: 1, errorRate: 1}, weight: 100,
		holds: func(success, _ v1beta1.CheckStatus) bool {
			return success.Result == v1beta1.CheckFail && *success.Value == 0
		},
	},
	"app-with-no-series": {
		primary: side{pods: 1}, canary: side{pods: 1, errorRate: 1, latency: "300ms"}, weight: 50, podless: true,
		holds: func(success, duration v1beta1.CheckStatus) bool {
			return success.Result == v1beta1.CheckFail && *success.Value == 0 && duration.Result == v1beta1.CheckFail
		},
	},
	"no-canary": {
		primary: side{pods: 1},
		holds: func(success, duration v1beta1.CheckStatus) bool {
			return success.Result == v1beta1.CheckNoData && duration.Result == v1beta1.CheckNoData
		},
	},
}

// Provider kubernetes reads the same series of the app as gatewayapi:v1.
func TestRoutesCarryTrafficAndBuiltinsJudgeOnlyTheCanary(t *testing.T) {
	// Every scenario starts before any is judged, so that they wait for scrapes together.
	judges := map[string]func(*testing.T){}
	for _, provider := range providers {
		for name, s := range scenarios {
			namespace := strings.ReplaceAll(provider, ":", "-") + "-" + name
			judges[namespace] = s.start(t, provider, namespace)
		}
	}
	for namespace, judge := range judges {
		t.Run(namespace, judge)
	}
}

func (s scenario) start(t *testing.T, provider, namespace string) (judge func(*testing.T)) {
	t.Helper()
	r, canary := lookUp(t, provider), sandboxCanary(t, namespace)
	manifests := s.primary.manifests("web-primary", "store-primary") + s.canary.manifests("web", "store-canary")
	if s.daemonSets {
		canary.Spec.TargetRef.Kind = "DaemonSet"
		manifests = strings.NewReplacer("kind: Deployment", "kind: DaemonSet", "  replicas: 1\n", "").Replace(manifests)
	}
	if s.podless {
		canary.Spec.TargetRef.Name = "other"
	}
	if provider == "traefik" {
		manifests += fmt.Sprintf(ingressRoute, namespace)
	}
	assert.Must(t, cluster.Apply(t.Context(), namespace, manifests))
	applyRoute(t, r, canary, router.Traffic{CanaryWeight: s.weight})
	generator, err := cluster.Load(t.Context(), load.Options{Host: namespace, Rate: 20})
	assert.Must(t, err)
	t.Cleanup(func() { generator.Stop() })

	return func(t *testing.T) {
		t.Helper()
		assert.Eventually(t, time.Minute, func() error {
			outcomes := generator.Outcomes()
			last := outcomes[max(len(outcomes)-40, 0):]
			off := last.Share("web")*100 - float64(s.weight)
			return assert.ErrorUnless(len(last) == 40 && len(last.Dropped()) == 0 && -15 < off && off < 15,
				"by version %v, dropped %v", last.ByVersion(), last.Dropped())
		})
		for _, store := range stores() {
			assert.Eventually(t, time.Minute, func() error {
				checks := store.measure(t, canary, r)
				return assert.ErrorUnless(s.holds(checks[0], checks[1]),
					"%s gives %s and %s", store.name, describe(checks[0]), describe(checks[1]))
			})
		}
	}
}

func describe(s v1beta1.CheckStatus) string {
	return fmt.Sprintf("%s %v %s", s.Result, ptr.Deref(s.Value, -1), s.Message)
}

func TestQueriesOnARealPrometheus(t *testing.T) {
	const three = `label_replace(vector(1), "pod", "a", "", "") or label_replace(vector(%s), "pod", "b", "", ` +
		`"") or vector(2)`
	inMetricsQL := map[string]string{`sum(up`: `unexpected token`}
	for query, want := range map[string]string{
		`vector(3)`:                       `Pass 3`,
		`2 + 2`:                           `Pass 4`,
		fmt.Sprintf(three, "9"):           `Fail 9`,
		fmt.Sprintf(three, "NaN"):         `Pass 2`,
		`vector(1) / 0`:                   `Fail -1 Halt release.queries advancement m +Inf > 5`,
		`vector(0) / 0`:                   `NoData`,
		`no_such_series`:                  `NoData`,
		"vector(1) # not + 1\n + 2":       `Pass 3`,
		`sum(up`:                          `parse error: unclosed left parenthesis`,
		`up[1m]`:                          `a range of values`,
		"0" + strings.Repeat(" + 0", 900): `Pass 0`,
		// The two series are distinct only while their labels differ in white space.
		`count(label_replace(vector(1), "a", "x y", "", "") or label_replace(vector(1), "a", "x  y", ` +
			`"", ""))`: `Pass 2`,
	} {
		canary := sandboxCanary(t, "queries")
		canary.Spec.Analysis.Metrics = []v1beta1.CanaryMetric{{Name: "m", Query: query, Threshold: 5}}
		for _, store := range stores() {
			wanted := want
			if store == victoriaMetrics {
				wanted = cmp.Or(inMetricsQL[query], want)
			}
			if got := describe(store.measure(t, canary, lookUp(t, "kubernetes"))[0]); !strings.Contains(got, wanted) {
				t.Errorf("%s: %.80s: got %q, want %q", store.name, query, got, wanted)
			}
		}
	}
}
