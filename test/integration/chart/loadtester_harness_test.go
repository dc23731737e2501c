package chart

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haldane-cd/haldane/internal/loadtester"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const testerRoleEnv = "BECOME_LOADTESTER"

func runLoadTesterIfChild() {
	if os.Getenv(testerRoleEnv) != "" {
		os.Exit(loadtester.Main())
	}
}

// relay stands where a Service would. It counts requests, and can be pointed elsewhere or nowhere.
type relay struct {
	*httptest.Server
	target   atomic.Pointer[url.URL]
	requests atomic.Int64
}

func newRelay(t *testing.T, transport http.RoundTripper) *relay {
	t.Helper()
	r := &relay{}
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		target := r.target.Load()
		if target == nil {
			http.Error(w, "no endpoints", http.StatusServiceUnavailable)
			return
		}
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = transport, -1, log.New(io.Discard, "", 0)
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *relay) point(t *testing.T, address string) {
	t.Helper()
	target, err := url.Parse(address)
	assert.Must(t, err)
	r.target.Store(target)
}

func (r *relay) cut() {
	r.target.Store(nil)
	r.CloseClientConnections()
}

// installation is the load tester's chart, installed, with a process for each of its two pods. They have the pods'
// arguments, and the server has a token of its service account.
type installation struct {
	home                string
	api, server, worker *relay
	kubeconfig          string
	stopServer          func()
	serverLog           func() string
}

// installFor is installTester for one namespace, so that the Canaries of other tests cause no writes.
func installFor(t *testing.T, shop string, values ...string) *installation {
	t.Helper()
	assert.Must(t, cluster.Apply(t.Context(), shop, ""))
	return installTester(t, shop+"-tester", append(values, "canaries.namespaces={"+shop+"}")...)
}

func installTester(t *testing.T, home string, values ...string) *installation {
	t.Helper()
	in := &installation{home: home, server: newRelay(t, nil), worker: newRelay(t, nil)}
	in.server.Start()
	in.worker.Start()
	in.helm(t, "install", values...)

	// The relay adds no credentials, so the API server judges the server's own.
	anonymous, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	assert.Must(t, err)
	in.api = newRelay(t, anonymous)
	in.api.StartTLS()
	in.api.point(t, cluster.Config.Host)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: in.api.Certificate().Raw})
	in.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	assert.Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			home: {Server: in.api.URL, CertificateAuthorityData: authority},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{home: {Token: tokenOf(t, home, testerServer)}},
		Contexts:       map[string]*clientcmdapi.Context{home: {Cluster: home, AuthInfo: home}},
		CurrentContext: home,
	}, in.kubeconfig))

	in.startPod(t, tester, in.worker, "-server-url="+in.server.URL)
	in.startServer(t)
	in.awaitStore(t, "{")
	return in
}

func (in *installation) helm(t *testing.T, verb string, values ...string) {
	t.Helper()
	assert.Must(t, cluster.Apply(t.Context(), in.home, ""))
	args := []string{verb, tester, source(t, "charts/loadtester"), "--namespace", in.home}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	helm(t, args...)
}

// awaitStore returns once the server has written the text to its ConfigMap, for which it must have read the Canaries.
func (in *installation) awaitStore(t *testing.T, text string) {
	t.Helper()
	assert.Eventually(t, 2*time.Minute, func() error {
		stored, err := cluster.Client.CoreV1().ConfigMaps(in.home).Get(
			t.Context(), tester+"-switches", metav1.GetOptions{})
		if err == nil && !strings.Contains(stored.Data["switches.json"], text) {
			err = fmt.Errorf("the ConfigMap %s lacks %s: %v", stored.Name, text, stored.Data)
		}
		return err
	})
}

func (in *installation) startServer(t *testing.T) {
	t.Helper()
	in.stopServer, in.serverLog = in.startPod(t, testerServer, in.server,
		"-worker-url="+in.worker.URL, "-kubeconfig="+in.kubeconfig)
}

// startPod returns a function that kills the process, as the loss of a node would, and one that reads its log.
func (in *installation) startPod(
	t *testing.T, name string, service *relay, flags ...string,
) (kill func(), logged func() string) {
	t.Helper()
	deployment, err := cluster.Client.AppsV1().Deployments(in.home).Get(t.Context(), name, metav1.GetOptions{})
	assert.Must(t, err)
	pod, dir := deployment.Spec.Template.Spec, t.TempDir()
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			secret, err := cluster.Client.CoreV1().Secrets(in.home).Get(
				t.Context(), volume.Secret.SecretName, metav1.GetOptions{})
			assert.Must(t, err)
			assert.Must(t, os.WriteFile(filepath.Join(dir, "token"), secret.Data[volume.Secret.Items[0].Key], 0o600))
			flags = append(flags, "-token-file="+filepath.Join(dir, "token"))
		}
	}
	output, err := os.Create(filepath.Join(dir, "log"))
	assert.Must(t, err)
	logged = func() string {
		text, _ := os.ReadFile(output.Name()) // the test made it
		return string(text)
	}
	loopback := []string{"-bind-address=127.0.0.1", "-port=0"}
	cmd := exec.Command(os.Args[0], slices.Concat(pod.Containers[0].Args, flags, loopback)...)
	cmd.Env = []string{testerRoleEnv + "=1", "PATH=" + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	cmd.Stderr = output
	assert.Must(t, cmd.Start())
	assert.Must(t, output.Close())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // if it has ended, its status says so
		_ = cmd.Wait()
		if cmd.ProcessState.Exited() {
			t.Errorf("%s ended by itself, with %v", name, cmd.ProcessState)
		}
		if t.Failed() {
			t.Log(logged())
		}
	})
	t.Cleanup(kill)
	address := regexp.MustCompile(`"address":"(.+?)"`)
	assert.Eventually(t, 2*time.Minute, func() error {
		if !address.MatchString(logged()) {
			return fmt.Errorf("%s is not serving: %s", name, logged())
		}
		return nil
	})
	service.point(t, "http://"+address.FindStringSubmatch(logged())[1])
	return kill, logged
}

func tokenOf(t *testing.T, namespace, account string) string {
	t.Helper()
	request, err := cluster.Client.CoreV1().ServiceAccounts(namespace).CreateToken(
		t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	assert.Must(t, err)
	return request.Status.Token
}

type meta = map[string]string

// testCanary is a Canary that no controller serves, so a test writes its status.
type testCanary struct{ namespace, name string }

// hook gives a webhook of that type for a path of this load tester.
func (in *installation) hook(hookType, path string, m meta) map[string]any {
	hook := map[string]any{"name": "test", "type": hookType, "url": "http://" + tester + "." + in.home + path}
	if m != nil {
		hook["metadata"] = m
	}
	return hook
}

func newCanary(t *testing.T, namespace, name string, hooks ...map[string]any) testCanary {
	t.Helper()
	list, err := json.Marshal(hooks)
	assert.Must(t, err)
	assert.Must(t, cluster.Apply(t.Context(), namespace, fmt.Sprintf(`
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: %s}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  service: {port: 80}
  analysis: {interval: 1m, threshold: 1, iterations: 1, webhooks: %s}`, name, list)))
	return testCanary{namespace, name}
}

// Statuses as Haldane writes them.
const (
	atRest     = `{"observedGeneration": 1, "phase": "Succeeded"}`
	announcing = `{"observedGeneration": 1, "phase": "Succeeded", "outbox": [
		{"id": "1", "hook": "post-rollout", "phase": "Succeeded", "time": "2026-01-01T00:00:00.000000Z"},
		{"id": "2", "hook": "event", "phase": "Succeeded", "time": "2026-01-01T00:00:00.000000Z"}]}`
)

func inRun(id int) string { return atStep(id, v1beta1.StepConfirmPromotion) }

func atStep(id int, step v1beta1.StepName) string {
	return fmt.Sprintf(`{"observedGeneration": 1, "phase": "Progressing", "run": {"id": %d, "revision": "a",
		"strategy": "blue-green", "step": {"name": %q}, "startedAt": "2026-01-01T00:00:%02[1]d.000000Z"}}`, id, step)
}

func (c testCanary) patch(t *testing.T, kind types.PatchType, patch string, subresource ...string) {
	t.Helper()
	client, err := versioned.NewForConfig(cluster.Config)
	assert.Must(t, err)
	_, err = client.FlaggerV1beta1().Canaries(c.namespace).Patch(
		t.Context(), c.name, kind, []byte(patch), metav1.PatchOptions{}, subresource...)
	assert.Must(t, err)
}

func (c testCanary) setStatus(t *testing.T, status string) {
	t.Helper()
	counters := `{"canaryWeight": 0, "failedChecks": 0, "iterations": 0, `
	c.patch(t, types.JSONPatchType,
		`[{"op": "add", "path": "/status", "value": `+counters+status[1:]+`}]`, "status")
}

func (c testCanary) get(t *testing.T) *v1beta1.Canary {
	t.Helper()
	client, err := versioned.NewForConfig(cluster.Config)
	assert.Must(t, err)
	canary, err := client.FlaggerV1beta1().Canaries(c.namespace).Get(t.Context(), c.name, metav1.GetOptions{})
	assert.Must(t, err)
	return canary
}

// stored is the start of the Canary's entry in the server's ConfigMap.
func (c testCanary) stored(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf(`%q:{"known":true`, c.get(t).UID)
}

func (c testCanary) unannotate(t *testing.T, kind string) {
	t.Helper()
	c.patch(t, types.MergePatchType, `{"metadata": {"annotations": {"loadtester.haldane.dev/`+kind+`": null}}}`)
}

func (c testCanary) annotate(t *testing.T, kind, value string) {
	t.Helper()
	c.patch(t, types.MergePatchType,
		fmt.Sprintf(`{"metadata": {"annotations": {"loadtester.haldane.dev/%s": %q}}}`, kind, value))
}

// call is a request, with the status and a part of the body that it should get.
type call struct {
	path            string
	canary          testCanary
	metadata        meta
	revision, token string
	status          int
	text            string
}

func (c call) send(ctx context.Context, to *relay) (body string, err error) {
	payload, err := json.Marshal(map[string]any{
		"name": c.canary.name, "namespace": c.canary.namespace, "checksum": c.revision, "metadata": c.metadata,
	})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL+c.path, strings.NewReader(string(payload)))
	if err != nil {
		return "", err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != c.status || !strings.Contains(string(text), c.text)) {
		err = fmt.Errorf("%s %s: got %d %q, want %d with %q", c.path, payload, response.StatusCode, text,
			c.status, c.text)
	}
	return string(text), err
}

// expect makes the calls at once, since each refusal takes seconds.
func (in *installation) expect(t *testing.T, calls ...call) {
	t.Helper()
	var all sync.WaitGroup
	for _, c := range calls {
		all.Go(func() {
			if _, err := c.send(t.Context(), in.server); err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); t.Failed() {
		t.FailNow()
	}
}

// await repeats a call whose answer depends on a change that the server's watch may not have brought yet.
func (in *installation) await(t *testing.T, c call) {
	t.Helper()
	assert.Eventually(t, 2*time.Minute, func() error {
		_, err := c.send(t.Context(), in.server)
		return err
	})
}
