package workload

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func podFrom(t *testing.T, owner, status string) Pod {
	t.Helper()
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, `
kind: Pod
metadata: {labels: {pod-template-hash: abc}, ownerReferences: [{controller: true, %s}]}
spec: {initContainers: [{name: migrate}, {name: proxy, restartPolicy: Always}]}
status: {startTime: "2026-01-01T00:00:00Z", %s}`, owner, status))
	u := &unstructured.Unstructured{}
	if err == nil {
		err = u.UnmarshalJSON(data)
	}
	assert.Must(t, err)
	pod := Pods.Trim(u)
	if pod.Err != nil {
		t.Fatal(pod.Err)
	}
	return pod.View
}

func TestAPodsStatusIsReadAsTheKubeletMeansIt(t *testing.T) {
	const (
		ready   = `{type: ContainersReady, status: "True", lastTransitionTime: "2026-01-01T00:00:09Z"}`
		unready = `conditions: [{type: ContainersReady, status: "False", lastTransitionTime: "2026-01-01T00:00:%s"}]`
		killed  = `{terminated: {reason: OOMKilled, exitCode: 137, finishedAt: "2026-01-01T00:00:30Z"}}`
	)
	type reading struct {
		disrupted, ready, hasBeenReady bool
		restarts                       int32
		exited                         string
	}
	for name, test := range map[string]struct {
		status string
		want   reading
	}{
		"starting":        {fmt.Sprintf(unready, "00Z"), reading{}},
		"no longer ready": {fmt.Sprintf(unready, "30Z"), reading{hasBeenReady: true}},
		"on a lost node": {
			`conditions: [{type: Ready, status: "False"}, ` + ready + `]`, reading{ready: true, hasBeenReady: true},
		},
		"drained": {`conditions: [{type: DisruptionTarget, status: "True"}]`, reading{disrupted: true}},
		"evicted": {`phase: Failed, reason: Evicted`, reading{disrupted: true}},
		"exited":  {`containerStatuses: [{name: app, state: ` + killed + `}]`, reading{restarts: 1, exited: "app"}},
		"backing off": {
			`containerStatuses: [{name: app, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}},
				lastState: ` + killed + `}]`, reading{restarts: 3, exited: "app"},
		},
		"a sidecar, but no other init container": {
			`initContainerStatuses: [{name: proxy, restartCount: 2, lastState: ` + killed + `},
				{name: migrate, restartCount: 5, state: ` + killed + `}]`, reading{restarts: 2, exited: "proxy"},
		},
	} {
		pod := podFrom(t, "kind: DaemonSet, name: web", test.status)
		s := pod.Status
		got := reading{pod.Disrupted, !s.ReadySince.IsZero(), s.HasBeenReady, s.Restarts, s.LastExit.Container}
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestRestartsAreKeptApartByContainer(t *testing.T) {
	pod := podFrom(t, "kind: DaemonSet, name: web", `containerStatuses: [{name: app, state: {terminated: {}}}],
		initContainerStatuses: [{name: migrate, restartCount: 5}, {name: proxy, restartCount: 2}]`)
	if got, want := pod.Status.ContainerRestarts, (rollout.ContainerRestarts{1, 2}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPodBelongsToItsWorkload(t *testing.T) {
	for owner, want := range map[string]string{
		"kind: ReplicaSet, name: web-abc": "web", "kind: DaemonSet, name: web": "web",
		"kind: StatefulSet, name: web": "web", "kind: Job, name: web": "",
	} {
		if got := podFrom(t, owner, "").Workload; got != want {
			t.Errorf("%s: got %q, want %q", owner, got, want)
		}
	}
}

// A debugging tool may make the Deployment the controller of its own copy of a pod.
func TestOnlyAKindThatMakesPodsItselfControlsItsOwn(t *testing.T) {
	for kind, want := range map[string]string{"DaemonSet": "web", "Deployment": "", "Service": ""} {
		if got := podFrom(t, "name: web, kind: "+kind, "").Workload; got != want {
			t.Errorf("a pod that a %s controls belongs to %q, want %q", kind, got, want)
		}
	}
}
