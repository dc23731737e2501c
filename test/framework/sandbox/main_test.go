package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
)

// shared is the cluster of the tests that keep to a namespace. The first to need it starts it.
var shared struct {
	once    sync.Once
	sandbox *Sandbox
	err     error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if shared.sandbox != nil {
		if err := shared.sandbox.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// fixture is one test's namespace, whose name is also the host of its routes.
type fixture struct {
	*Sandbox
	t         *testing.T
	namespace string
}

func sharedFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	shared.once.Do(func() {
		shared.sandbox, shared.err = Start(context.Background(), Options{Progress: os.Stderr})
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return newFixture(t, shared.sandbox)
}

func ownFixture(t *testing.T, options Options) fixture {
	t.Helper()
	options.Progress = os.Stderr
	s, err := Start(t.Context(), options)
	assert.Must(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	return newFixture(t, s)
}

func newFixture(t *testing.T, s *Sandbox) fixture {
	t.Helper()
	namespace, err := s.NewNamespace(t.Context())
	assert.Must(t, err)
	return fixture{Sandbox: s, t: t, namespace: namespace}
}

// apply replaces NAMESPACE in the manifests.
func (f fixture) apply(manifests ...string) {
	f.t.Helper()
	text := strings.ReplaceAll(strings.Join(manifests, "\n---\n"), "NAMESPACE", f.namespace)
	assert.Must(f.t, f.Apply(f.t.Context(), f.namespace, text))
}

// awaitPod returns a pod once it passes a test.
func (f fixture) awaitPod(name string, ok func(*corev1.Pod) bool) (pod *corev1.Pod) {
	f.t.Helper()
	assert.Eventually(f.t, time.Minute, func() (err error) {
		if pod, err = f.Client.CoreV1().Pods(f.namespace).Get(f.t.Context(), name, metav1.GetOptions{}); err != nil {
			return err
		}
		return assert.ErrorUnless(ok(pod), "pod %s has status %+v", name, pod.Status)
	})
	return pod
}

func isRunning(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }

func isReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// send makes a number of requests to an address, with the namespace as host.
func (f fixture) send(address string, count int) load.Outcomes {
	f.t.Helper()
	generator, err := load.Start(f.t.Context(), address, load.Options{Host: f.namespace, Rate: 200, MaxRequests: count})
	assert.Must(f.t, err)
	return generator.Wait()
}

// awaitVersions returns once the proxy sends requests to each of the versions, and drops none.
func (f fixture) awaitVersions(versions ...string) {
	f.t.Helper()
	assert.Eventually(f.t, time.Minute, func() error {
		outcomes := f.send(f.ProxyAddress, 8)
		errs := []error{assert.ErrorUnless(len(outcomes.Dropped()) == 0, "dropped %v", outcomes.Dropped())}
		for _, version := range versions {
			errs = append(errs, assert.ErrorUnless(outcomes.Share(version) > 0, "none of %v reached %s",
				outcomes, version))
		}
		return errors.Join(errs...)
	})
}

// app is a Deployment and its Service.
func app(name, tag string, replicas int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: "app:%[2]s", ports: [{name: http, containerPort: 8080}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{name: http, port: 80, targetPort: http}]}
`, name, tag, replicas)
}

// routers split the namespace's host between the Services stable and canary.
var routers = map[string]func(stable, canary int) string{
	"IngressRoute": func(stable, canary int) string {
		return fmt.Sprintf(`
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: web}
spec: {weighted: {services: [{name: stable, port: 80, weight: %d}, {name: canary, port: 80, weight: %d}]}}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web}
spec: {routes: [{kind: Rule, match: 'Host("NAMESPACE")', services: [{kind: TraefikService, name: web}]}]}
`, stable, canary)
	},
	"HTTPRoute": func(stable, canary int) string {
		return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: %s, namespace: %s}]
  hostnames: [NAMESPACE]
  rules: [{backendRefs: [{name: stable, port: 80, weight: %d}, {name: canary, port: 80, weight: %d}]}]
`, GatewayName, GatewayNamespace, stable, canary)
	},
}
