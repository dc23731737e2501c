package release

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// heldBody delivers nothing while its lock is held.
type heldBody struct {
	io.ReadCloser
	hold *sync.RWMutex
}

func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.hold.RLock()
	defer b.hold.RUnlock()
	return n, err
}

// stallable returns a kubeconfig for the controller, and a way to stall its watches of some resources until resume.
func (c *cluster) stallable(t *testing.T, resources ...string) (kubeconfig string, stall func() (resume func())) {
	t.Helper()
	address, err := url.Parse(c.ControllerConfig.Host)
	assert.Must(t, err)
	var hold sync.RWMutex
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // every watch ends by being cancelled
	proxy.Transport, err = rest.TransportFor(c.ControllerConfig)
	assert.Must(t, err)
	proxy.ModifyResponse = func(r *http.Response) error {
		if u := r.Request.URL; u.Query().Has("watch") && slices.Contains(resources, path.Base(u.Path)) {
			r.Body = heldBody{r.Body, &hold}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	assert.Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
		Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	}, kubeconfig))
	return kubeconfig, func() func() {
		hold.Lock()
		resume := sync.OnceFunc(hold.Unlock)
		t.Cleanup(resume)
		return resume
	}
}

func TestAStaleCachePromotesNothingThatTheUserHasChanged(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{})
	kubeconfig, stall := c.stallable(t,
		"deployments", "daemonsets", "statefulsets", "configmaps", "pods", "endpointslices")
	c.runController(t, "-kubeconfig", kubeconfig)
	var apps []*app
	var approvals []func()
	add := func(provider, kind string) *app {
		a := newAppOn(t, c).makeFast()
		a.canary.Spec.Provider, a.canary.Spec.TargetRef.Kind = provider, kind
		apps, approvals = append(apps, a), append(approvals, a.stayAtHalf())
		if provider == "kubernetes" && kind != "StatefulSet" {
			a.useBlueGreen(1)
		}
		return a
	}
	split, blueGreen := add("traefik", "Deployment"), add("kubernetes", "Deployment")
	pushedBack, configured := add("kubernetes", "Deployment"), add("kubernetes", "Deployment")
	daemons, stateful := add("kubernetes", "DaemonSet"), &statefulApp{add("kubernetes", "StatefulSet"), "replicas: 2"}
	configured.readSettings()
	configured.apply(settingsWithMessage("old"))
	push := func(tag string) {
		for _, a := range []*app{split, blueGreen, pushedBack, configured} {
			a.push(tag)
		}
		daemons.apply(webDaemonSet(tag))
		stateful.push(tag)
	}
	push("1")
	for _, a := range apps {
		a.applyObject(a.canary)
	}
	for _, a := range apps {
		a.awaitPhase(v1beta1.PhaseInitialized)
	}
	push("2")
	for _, a := range apps {
		a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	}

	resume := stall()
	split.push("1")
	blueGreen.push("1")
	stateful.push("1")
	configured.apply(settingsWithMessage("new"))
	daemons.apply(webDaemonSet("3"), webDaemonSet("2"))
	pushedBack.push("3")
	assert.Eventually(pushedBack.t, waitLimit, func() error {
		runs3 := func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image == "app:3" }
		return assert.ErrorUnless(slices.ContainsFunc(pushedBack.livePods("app=web"), runs3), "no pod runs app:3")
	})
	pushedBack.push("2")
	for _, approve := range approvals {
		approve()
	}
	for a, want := range map[*app]string{
		split: "the template of Deployment", blueGreen: "the template of Deployment", configured: "ConfigMap",
		stateful.app: "the template of StatefulSet", pushedBack: "changed back", daemons: "changed back",
	} {
		reason := a.awaitRun(1, v1beta1.OutcomeWithdrawn).Reason
		assert.Must(t, assert.ErrorUnless(strings.Contains(reason, want), "the reason is %q, want it to have %q",
			reason, want))
	}

	resume()
	pushedBack.awaitPrimary("2", 1)
	for _, a := range []*app{split, blueGreen, stateful.app} {
		s := a.awaitStatus("rest", func(s v1beta1.CanaryStatus) bool { return s.Run == nil && s.Drain == nil })
		assert.Equal(t, "the revision before the promoted one", s.PreviousRevision, "")
	}
}
