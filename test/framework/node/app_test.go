package node

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func podOf(images ...string) *corev1.Pod {
	pod := &corev1.Pod{}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: strconv.Itoa(i), Image: image})
	}
	return pod
}

func TestBehaviourComesFromTagsAndEnvironment(t *testing.T) {
	const usual = DefaultShutdownDelay
	for _, c := range []struct {
		pod  *corev1.Pod
		env  map[string]string
		want Behaviour
	}{
		{podOf("example.com:5000/app"), nil, Behaviour{Version: "latest", ShutdownDelay: usual}},
		{podOf("app:badger@sha256:00"), nil, Behaviour{Version: "badger", ShutdownDelay: usual}},
		{podOf("app:bad-2"), nil, Behaviour{Version: "bad-2", ErrorRate: 0.5, ShutdownDelay: usual}},
		{podOf("app:1", "sidecar:broken2"), nil, Behaviour{Version: "1", NeverReady: true, ShutdownDelay: usual}},
		{
			podOf("app:bad"),
			map[string]string{
				"ERROR_RATE": "0", "LATENCY": "1s", "STARTUP_DELAY": "2s", "SHUTDOWN_DELAY": "0", "MESSAGE": "hi",
			},
			Behaviour{Version: "bad", Message: "hi", Latency: time.Second, StartupDelay: 2 * time.Second},
		},
	} {
		if got, err := newBehaviour(c.pod, c.env); err != nil || got != c.want {
			t.Errorf("got %+v, %v, want %+v", got, err, c.want)
		}
	}
}

func TestBadKnobsAreNamed(t *testing.T) {
	for _, knob := range []string{
		"ERROR_RATE=50", "ERROR_RATE=NaN", "ERROR_RATE=half", "LATENCY=100", "SHUTDOWN_DELAY=-1s",
	} {
		name, value, _ := strings.Cut(knob, "=")
		if _, err := newBehaviour(podOf("app:1"), map[string]string{name: value}); err == nil ||
			!strings.Contains(err.Error(), name) {
			t.Errorf("%s gives %v", knob, err)
		}
	}
}

func TestErrorRateIsExact(t *testing.T) {
	for rate, want := range map[float64]int{0: 0, 0.01: 10, 0.5: 500, 1: 1000} {
		failed := 0
		for n := range int64(1000) {
			if (Behaviour{ErrorRate: rate}).fails(n + 1) {
				failed++
			}
		}
		if failed != want {
			t.Errorf("rate %g fails %d of 1000 requests, want %d", rate, failed, want)
		}
	}
}

func TestAPortThatCannotBeBoundIsMoved(t *testing.T) {
	// Sandboxes leave this address alone.
	address := netip.MustParseAddr("127.63.0.1")
	taken, err := net.Listen("tcp4", address.String()+":0")
	assert.Must(t, err)
	defer func() { _ = taken.Close() }()
	port := int32(netip.MustParseAddrPort(taken.Addr().String()).Port())

	pod := podOf("app:1")
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: port, Protocol: corev1.ProtocolTCP}}
	a := newApp(pod, address, Behaviour{Version: "1"})
	assert.Must(t, a.listen(pod))
	defer a.close()

	moved, _ := endpoint{served: a.ports}.resolve(corev1.ServicePort{
		Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(port),
	})
	client := http.Client{Timeout: 10 * time.Second}
	reply, err := client.Get(fmt.Sprintf("http://%s:%d", address, moved))
	assert.Must(t, err)
	defer func() { _ = reply.Body.Close() }()
	if got := reply.Header.Get(VersionHeader); got != "1" {
		t.Errorf("the published port is served by version %q", got)
	}
}
