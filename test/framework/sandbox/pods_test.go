package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
	"github.com/haldane-cd/haldane/test/framework/node"
)

// barePod has the label app=<name>, and takes more fields for its container and its spec.
func barePod(name, container, spec string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  containers:
  - name: app
    image: app:1
    ports: [{name: http, containerPort: 8080}, {name: admin, containerPort: 9000}]
    %[2]s
  %[3]s
`, name, container, spec)
}

func object(kind, name, body string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s", kind, name, body)
}

func waitsFor(text string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		statuses := pod.Status.ContainerStatuses
		return pod.Status.Phase == corev1.PodPending && len(statuses) > 0 &&
			strings.Contains(statuses[0].State.Waiting.Message, text)
	}
}

func (f fixture) call(pod *corev1.Pod) load.Outcome {
	f.t.Helper()
	return f.send(pod.Status.PodIP+":8080", 1)[0]
}

func (f fixture) deletePod(name string) {
	f.t.Helper()
	assert.Must(f.t, f.Client.CoreV1().Pods(f.namespace).Delete(f.t.Context(), name, metav1.DeleteOptions{}))
}

func (f fixture) awaitGone(name string) {
	f.t.Helper()
	assert.Eventually(f.t, time.Minute, func() error {
		_, err := f.Client.CoreV1().Pods(f.namespace).Get(f.t.Context(), name, metav1.GetOptions{})
		return assert.ErrorUnless(apierrors.IsNotFound(err), "pod %s is still there", name)
	})
}

func TestPodWaitsForItsConfigAndReadsItOnce(t *testing.T) {
	f := sharedFixture(t)
	f.apply(barePod("web", "env: [{name: MESSAGE, valueFrom: {configMapKeyRef: {name: words, key: greeting}}}]",
		"volumes: [{name: keys, secret: {secretName: keys}}, {name: extra, configMap: {name: extra, optional: true}}]"))
	f.awaitPod("web", waitsFor("Secret keys not found"))
	f.apply(object("Secret", "keys", ""))
	f.awaitPod("web", waitsFor("ConfigMap words not found"))
	f.apply(object("ConfigMap", "words", ""))
	f.awaitPod("web", waitsFor("ConfigMap words has no key greeting"))
	f.apply(object("ConfigMap", "words", "data: {greeting: hello}"))
	first := f.awaitPod("web", isReady)

	f.apply(object("ConfigMap", "words", "data: {greeting: goodbye}"),
		barePod("next", "env: [{name: MESSAGE, valueFrom: {configMapKeyRef: {name: words, key: greeting}}}]", ""))
	if got := f.call(f.awaitPod("next", isReady)).Message; got != "goodbye" {
		t.Errorf("a new pod says %q, want goodbye", got)
	}
	if got := f.call(first).Message; got != "hello" {
		t.Errorf("the old pod says %q, want hello", got)
	}
}

func TestEnvironmentSources(t *testing.T) {
	f := sharedFixture(t)
	f.apply(object("Secret", "s", "stringData: {MESSAGE: secret, SAGE: prefixed}"),
		object("ConfigMap", "c", "data: {MESSAGE: map}"))
	for i, c := range []struct{ container, want string }{
		{"envFrom: [{secretRef: {name: s}}, {configMapRef: {name: c}}]", "map"},
		{"envFrom: [{prefix: MES, secretRef: {name: s}}]", "prefixed"},
		{"envFrom: [{configMapRef: {name: c}}]\n    env: [{name: MESSAGE, value: literal}]", "literal"},
		{"env: [{name: MESSAGE, valueFrom: {secretKeyRef: {name: s, key: MESSAGE}}}]", "secret"},
		{"env: [{name: MESSAGE, valueFrom: {secretKeyRef: {name: none, key: k, optional: true}}}]", ""},
	} {
		name := fmt.Sprint("web", i)
		f.apply(barePod(name, c.container, ""))
		if got := f.call(f.awaitPod(name, isReady)); got.Message != c.want || got.Pod != name {
			t.Errorf("%s: got %v with message %q, want %q", c.container, got, got.Message, c.want)
		}
	}
}

func TestHooksAndStartUp(t *testing.T) {
	f := sharedFixture(t)
	f.Node.Behave(f.namespace, func(pod *corev1.Pod, b *node.Behaviour) { b.NeverReady = pod.Name == "stuck" })
	began := time.Now()
	f.apply(barePod("stuck", "", ""),
		barePod("slow", "env: [{name: STARTUP_DELAY, value: 500ms}, {name: LATENCY, value: 100ms}]", ""))

	slow := f.awaitPod("slow", isReady)
	if took := time.Since(began); took < 500*time.Millisecond {
		t.Errorf("the slow pod was ready after %s", took)
	}
	if got := f.call(slow); got.Dropped() || got.Duration < 100*time.Millisecond {
		t.Errorf("the slow pod gave %v after %s", got, got.Duration)
	}
	if stuck := f.awaitPod("stuck", isRunning); isReady(stuck) || f.call(stuck).Err == nil {
		t.Error("the stuck pod is ready, or accepts connections")
	}
}

func TestShutdown(t *testing.T) {
	f := sharedFixture(t)
	for name, delay := range map[string]time.Duration{"abrupt": 0, "polite": time.Second} {
		f.apply(barePod(name, fmt.Sprintf("env: [{name: SHUTDOWN_DELAY, value: %s}]", delay), ""))
		pod, began := f.awaitPod(name, isReady), time.Now()
		f.deletePod(name)
		f.awaitGone(name)
		if took := time.Since(began); took < delay {
			t.Errorf("%s was gone after %s, want at least %s", name, took, delay)
		}
		if got := f.call(pod); got.Err == nil {
			t.Errorf("%s is gone but answers: %v", name, got)
		}
	}
}

func TestEndpointsFollowPodsAndServices(t *testing.T) {
	f := sharedFixture(t)
	service := func(app string) string {
		return object("Service", "web", "spec: {selector: {app: "+app+"}, "+
			"ports: [{name: web, port: 80, targetPort: http}, {name: admin, port: 9000}, {name: none, port: 1, "+
			"targetPort: none}]}")
	}
	f.apply(service("a"))
	f.awaitSlices("[]")
	f.apply(barePod("a", "", ""), barePod("b", "env: [{name: SHUTDOWN_DELAY, value: 1h}]", ""))
	f.awaitSlices("[web=8080 admin=9000 a ready serving]")

	assert.Must(t, f.Node.SetReady(f.namespace, "a", false))
	f.awaitSlices("[web=8080 admin=9000 a]")
	f.awaitPod("a", func(pod *corev1.Pod) bool { return !isReady(pod) })
	assert.Must(t, f.Node.SetReady(f.namespace, "a", true))
	f.awaitSlices("[web=8080 admin=9000 a ready serving]")

	f.apply(service("b"))
	f.awaitSlices("[web=8080 admin=9000 b ready serving]")
	f.deletePod("b")
	f.awaitSlices("[web=8080 admin=9000 b serving terminating]")
	assert.Must(t, f.Client.CoreV1().Services(f.namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	f.awaitSlices("")
}

// awaitSlices compares the namespace's EndpointSlices, each written as its ports, pods and true conditions.
func (f fixture) awaitSlices(want string) {
	f.t.Helper()
	assert.Eventually(f.t, time.Minute, func() error {
		list, err := f.Client.DiscoveryV1().EndpointSlices(f.namespace).List(f.t.Context(), metav1.ListOptions{})
		assert.Must(f.t, err)
		var all []string
		for _, slice := range list.Items {
			all = append(all, fmt.Sprint(describeSlice(slice)))
		}
		slices.Sort(all)
		got := strings.Join(all, " ")
		return assert.ErrorUnless(got == want, "slices are %q, want %q", got, want)
	})
}

func describeSlice(slice discoveryv1.EndpointSlice) (words []string) {
	for _, port := range slice.Ports {
		words = append(words, fmt.Sprintf("%s=%d", *port.Name, *port.Port))
	}
	for _, e := range slice.Endpoints {
		words = append(words, e.TargetRef.Name)
		for i, holds := range []*bool{e.Conditions.Ready, e.Conditions.Serving, e.Conditions.Terminating} {
			if *holds {
				words = append(words, []string{"ready", "serving", "terminating"}[i])
			}
		}
	}
	return words
}

func TestOtherWorkloadsAndGarbageCollection(t *testing.T) {
	f := sharedFixture(t)
	for _, kind := range []string{"DaemonSet", "StatefulSet"} {
		f.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: web}
spec:
  selector: {matchLabels: {kind: %[1]s}}
  template:
    metadata: {labels: {kind: %[1]s}}
    spec: {containers: [{name: app, image: "app:1", env: [{name: SHUTDOWN_DELAY, value: "0"}]}]}
`, kind))
	}
	assert.Eventually(t, time.Minute, func() error {
		set, err := f.Client.AppsV1().DaemonSets(f.namespace).Get(t.Context(), "web", metav1.GetOptions{})
		assert.Must(t, err)
		return assert.ErrorUnless(set.Status.NumberAvailable == 1, "the DaemonSet has status %+v", set.Status)
	})
	f.awaitPod("web-0", isReady)
	assert.Must(t, f.Client.AppsV1().StatefulSets(f.namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	f.awaitGone("web-0")
}
