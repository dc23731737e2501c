package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

func TestApplyRefusesBadInput(t *testing.T) {
	f := sharedFixture(t)
	for manifest, want := range map[string]string{
		object("ConfigMap", "a", "date: {}"):                                      ".date",
		object("ConfigMap", "a", "data: {k: a, k: b}"):                            `"k" already set`,
		object("Widget", "a", ""):                                                 "apply its CRD first",
		"# empty\n---\nmetadata: {name: a}":                                       "YAML document 2",
		strings.Replace(routers["HTTPRoute"](1, 1), "weight: 1", "weight: -1", 1): "weight",
	} {
		if err := f.Apply(t.Context(), f.namespace, manifest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want an error with %q", manifest, err, want)
		}
	}
}

func TestApplyWaitsForCRDsAndMakesTheNamespace(t *testing.T) {
	f := sharedFixture(t)
	crd := strings.ReplaceAll(fmt.Sprintf(schemalessCRD, "gadgets", "Gadget"), "traefik.io", "example.com")
	namespace := f.namespace + "-new"
	assert.Must(t, f.Apply(t.Context(), namespace,
		crd+"---\napiVersion: example.com/v1alpha1\nkind: Gadget\nmetadata: {name: one}"))

	out, err := f.KubectlCommand(t.Context(), t.TempDir(),
		"get", "gadgets,canaries,scaledobjects", "--namespace", namespace, "--output", "name").CombinedOutput()
	if got := strings.TrimSpace(string(out)); err != nil || got != "gadget.example.com/one" {
		t.Errorf("kubectl says %q, %v", got, err)
	}
}

// One control plane serves for all of these, in order, because each takes seconds of CPU to start.
func TestControlPlaneLife(t *testing.T) {
	t.Parallel()
	f := ownFixture(t, Options{ControlPlaneOnly: true})
	if pids := processesIn(f.Dir); len(pids) != 2 {
		t.Errorf("%d programs run, want etcd and the API server", len(pids))
	}
	f.apply(object("ConfigMap", "kept", ""))
	assert.Must(t, f.RestartAPIServer(t.Context()))
	_, err := f.Client.CoreV1().ConfigMaps(f.namespace).Get(t.Context(), "kept", metav1.GetOptions{})
	assert.Must(t, err)
	assert.Must(t, f.Err())

	f.checkRequestsAreListed()
	f.checkEarlyExitIsReported()

	if err := f.Stop(); err == nil {
		t.Error("Stop hides the early exit")
	}
	if pids := processesIn(f.Dir); len(pids) > 0 {
		t.Errorf("processes %v outlived Stop", pids)
	}
	if _, err := os.Stat(f.Dir); err == nil {
		t.Errorf("%s outlived Stop", f.Dir)
	}
}

func (f fixture) checkRequestsAreListed() {
	t, began := f.t, time.Now().Truncate(time.Microsecond)
	controller := kubernetes.NewForConfigOrDie(f.ControllerConfig).CoreV1()
	watch, err := controller.ConfigMaps(f.namespace).Watch(t.Context(), metav1.ListOptions{})
	assert.Must(t, err)
	watch.Stop()
	_, _ = controller.Pods(f.namespace).Patch(t.Context(), "none", types.MergePatchType, []byte("{}"),
		metav1.PatchOptions{}, "status")
	f.apply(object("ConfigMap", "by-admin", ""))
	assert.Must(t, controller.ConfigMaps(f.namespace).Delete(t.Context(), "kept", metav1.DeleteOptions{}))

	want := []string{
		"delete configmaps/ kept 200 true", "patch pods/status none 404 true", "watch configmaps/  200 false",
	}
	assert.Eventually(t, time.Minute, func() error {
		requests, err := f.Requests()
		assert.Must(t, err)
		var got []string
		for _, r := range requests {
			if r.Namespace != f.namespace || r.Time.Before(began) {
				t.Fatalf("unexpected request %v", r)
			}
			got = append(got, fmt.Sprintf("%s %s/%s %s %d %t", r.Verb, r.Resource, r.Subresource, r.Name, r.Code,
				r.IsWrite()))
		}
		slices.Sort(got)
		return assert.ErrorUnless(slices.Equal(got, want), "requests are %q, want %q", got, want)
	})
}

func (f fixture) checkEarlyExitIsReported() {
	f.programs.kill(toolchain.APIServer)
	broken := f.apiServer()
	broken.args = append(broken.args, "--no-such-flag")
	err := f.programs.run(f.t.Context(), broken)
	if err == nil || !strings.Contains(err.Error(), "kube-apiserver: exited early") ||
		!strings.Contains(err.Error(), "--no-such-flag") {
		f.t.Fatalf("got %v, want an early exit with the end of the log", err)
	}
	<-f.Done()
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil && len(processesIn(tmp+"/haldane-sandbox-")) == 0 {
			<-time.After(10 * time.Millisecond)
		}
		cancel()
	}()

	if s, err := Start(ctx, Options{}); !errors.Is(err, context.Canceled) {
		if err == nil {
			err = s.Stop()
		}
		t.Fatalf("got %v, want a cancelled start", err)
	}
	left, err := filepath.Glob(filepath.Join(tmp, dirPattern))
	assert.Must(t, err)
	if pids := processesIn(tmp); len(pids) > 0 || len(left) > 0 {
		t.Errorf("processes %v and directories %v are left", pids, left)
	}
}
