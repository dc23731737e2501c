//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

const (
	webPayload = `{"name": "web", "namespace": "shop"}`
	testerURL  = "http://flagger-loadtester"
)

// callTester posts with no credentials from the worker's pod, as a task could, and returns the reply's body.
func (s *story) callTester(t *testing.T, url, payload string) (string, error) {
	t.Helper()
	return s.try(t, "", toolchain.Kubectl, "--namespace", testerNamespace, "exec", "deployment/flagger-loadtester",
		"--",
		"curl", "--silent", "--show-error", "--max-time", "30", "--data", payload, url)
}

// refuseUnknownCallers is called during a run that waits at its gate.
func (s *story) refuseUnknownCallers(t *testing.T) {
	t.Helper()
	const task = `{"name": "web", "namespace": "shop", "metadata": {"type": "bash", "cmd": "true"}}`
	for _, c := range []struct{ url, payload, want string }{
		{testerURL, task, "no webhook with this path and exactly this metadata"},
		{"http://127.0.0.1:8080/", task, "runs only what its server hands out"},
		{testerURL + "/gate/open", webPayload, "no webhook with this path"},
		{testerURL + "/gate/check", webPayload, "Forbidden"},
	} {
		got, err := s.callTester(t, c.url, c.payload)
		if assert.Must(t, err); !strings.Contains(got, c.want) {
			t.Errorf("%s answered %q, want %q", c.url, got, c.want)
		}
	}
}

// openGate opens the gate that the Canary asks before it promotes.
func (s *story) openGate(t *testing.T) {
	t.Helper()
	s.kubectl(t, appNamespace, "annotate", "canary", target, "--overwrite", "--field-manager=haldane-cli",
		fmt.Sprint("loadtester.haldane.dev/gate=open after run ", s.runs))
}

func (s *story) awaitGate(t *testing.T, want string) {
	t.Helper()
	await(t, "the gate to answer "+want, func() error {
		got, err := s.callTester(t, testerURL+"/gate/check", webPayload)
		if err == nil && got != want {
			err = fmt.Errorf("it answers %q", got)
		}
		return err
	})
}

// openGateAndReplaceServer removes the annotation too, so that the new pod has only the stored gate to go by.
func (s *story) openGateAndReplaceServer(t *testing.T) {
	t.Helper()
	s.awaitStatus(t, "the last run's hooks", func(status v1beta1.CanaryStatus) bool { return len(status.Outbox) == 0 })
	s.openGate(t)
	await(t, "the gate to be stored", func() error {
		stored := s.kubectl(t, testerNamespace,
			"get", "configmap/flagger-loadtester-switches", "--output=jsonpath={.data}")
		if !strings.Contains(stored, "open") {
			return fmt.Errorf("the store holds %s", stored)
		}
		return nil
	})
	s.kubectl(t, appNamespace, "annotate", "canary", target, "loadtester.haldane.dev/gate-")
	s.kubectl(t, testerNamespace, "delete", "pods", "--selector", "app=flagger-loadtester-server")
	s.awaitGate(t, "Approved")
}
