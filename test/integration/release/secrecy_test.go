package release

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// requestRecorder is a hook, a Prometheus and a chat service in one, and keeps every request whole.
// Under /echo it fails, and quotes the request in its reply. Under /drop it hangs up.
type requestRecorder struct {
	url string

	mu       sync.Mutex
	requests []string
}

func (a *app) startRequestRecorder(loopback string) *requestRecorder {
	a.t.Helper()
	listener, err := new(net.ListenConfig).Listen(a.t.Context(), "tcp", loopback+":0")
	assert.Must(a.t, err)
	w := &requestRecorder{}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: w, ReadHeaderTimeout: waitLimit}}
	server.Start()
	a.t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *requestRecorder) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	whole, _ := httputil.DumpRequest(r, true) // a request that breaks off is kept as far as it goes
	w.mu.Lock()
	w.requests = append(w.requests, string(whole))
	w.mu.Unlock()
	switch {
	case strings.HasPrefix(r.URL.Path, "/echo"):
		http.Error(reply, fmt.Sprintf("refused %s with %q", r.URL, r.Header["Authorization"]), http.StatusForbidden)
	case strings.HasPrefix(r.URL.Path, "/drop"):
		panic(http.ErrAbortHandler)
	case strings.HasSuffix(r.URL.Path, "/api/v1/query"):
		_, _ = io.WriteString(reply, `{"status": "success", "data": {"resultType": "scalar", "result": [0, "0"]}}`)
	default:
		_, _ = io.WriteString(reply, "ok")
	}
}

// matching returns the requests that contain every part.
func (w *requestRecorder) matching(parts ...string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.requests), func(request string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) })
	})
}

func (a *app) awaitRecorded(w *requestRecorder, parts ...string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit,
		func() error { return assert.ErrorUnless(len(w.matching(parts...)) > 0, "no request has %q", parts) })
}

// measureWith adds a metric, and returns the manifest of its template.
func (a *app) measureWith(name, providerFields string) string {
	a.analysis().Metrics = append(a.analysis().Metrics,
		v1beta1.CanaryMetric{Name: name, TemplateRef: &v1beta1.CrossNamespaceObjectReference{Name: name}})
	return fmt.Sprintf(`{apiVersion: flagger.app/v1beta1, kind: MetricTemplate, metadata: {name: %s},
  spec: {query: "vector(0)", provider: {type: prometheus, %s}}}`, name, providerFields)
}

// alertThrough adds an alert, and returns the manifest of its provider.
func (a *app) alertThrough(name, providerFields string) string {
	a.analysis().Alerts = append(a.analysis().Alerts,
		v1beta1.CanaryAlert{Name: name, ProviderRef: v1beta1.CrossNamespaceObjectReference{Name: name}})
	return fmt.Sprintf(`{apiVersion: flagger.app/v1beta1, kind: AlertProvider, metadata: {name: %s}, spec: {type: `+
		`slack, %s}}`, name, providerFields)
}

func (a *app) hookAt(name string, hook v1beta1.HookType, url string) *v1beta1.CanaryWebhook {
	a.analysis().Webhooks = append(a.analysis().Webhooks, v1beta1.CanaryWebhook{Name: name, Type: hook, URL: url})
	return &a.analysis().Webhooks[len(a.analysis().Webhooks)-1]
}

func opaqueSecret(name, labels, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {%s}}, stringData: {%s}}", name,
		labels, data)
}

func asJSON[T any](t testing.TB, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	assert.Must(t, err)
	return string(text)
}

func TestSecretsReachNothingThatOthersCanRead(t *testing.T) {
	// Every secret begins with the mark. Its length is a multiple of three, so their base64 begins alike too.
	const mark = "zq7xk9"
	a := newFastApp(t)
	remote, chat := a.startRequestRecorder("127.0.0.1"), a.startRequestRecorder("127.0.0.1")
	secretURL := func(behaviour string) string {
		return strings.Replace(remote.url, "//", "//robot:"+mark+"-password@", 1) + "/" + behaviour + "/" + mark +
			"-in-a-long-path?key=" + mark + "-query"
	}
	a.container().EnvFrom = []corev1.EnvFromSource{
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "env"}}},
	}
	manifests := []string{
		opaqueSecret("env", "", "PASSWORD: "+mark+"-env"),
		opaqueSecret("reader", "", "token: "+mark+"-token"),
		opaqueSecret("headers", `haldane.dev/webhook-headers: "true"`, "Authorization: Bearer "+mark+"-header"),
		opaqueSecret("garbled", "", fmt.Sprintf("address: %q, token: %q", "http://["+mark, mark+"\nline")),
		a.measureWith("garbled", fmt.Sprintf("address: %q, secretRef: {name: garbled}", remote.url)),
		a.alertThrough("garbled", "secretRef: {name: garbled}"),
		a.alertThrough("chat", fmt.Sprintf("address: %q", chat.url)),
	}
	a.hookAt("chat", v1beta1.EventHook, chat.url)
	a.hookAt("event", v1beta1.EventHook, secretURL("echo"))
	for _, name := range []string{"echo", "drop"} {
		a.hookAt(name, v1beta1.PostRolloutHook, secretURL(name)).HeadersSecretRef = &v1beta1.SecretReference{
			Name: "headers",
		}
		manifests = append(manifests,
			opaqueSecret(name, "", fmt.Sprintf("address: %q, token: %s-chat", secretURL(name), mark)),
			a.measureWith(name, fmt.Sprintf("address: %q, secretRef: {name: reader}", secretURL(name))),
			a.alertThrough(name, "secretRef: {name: "+name+"}"))
	}
	// An alert to /drop stays undelivered.
	a.analysis().Alerts[len(a.analysis().Alerts)-1].Severity = v1beta1.SeverityError
	a.install(manifests...)
	a.push("2")
	// A round that has failed does not wait for its slowest check, so errors only hold the run until each has been
	// told.
	for _, name := range []string{"echo", "drop"} {
		a.awaitEvent("Metric query failed for " + name)
	}
	a.patchObject(canaryKind, a.name, "spec: {analysis: {onError: fail}}")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	for _, name := range []string{"echo", "drop"} {
		a.awaitEvent("Post-rollout hook " + name + " failed")
		a.awaitEvent("Alert " + name + " was not delivered")
	}
	a.awaitEvent("Alert garbled was not delivered")
	a.awaitStatus("an outbox with only the alert to /drop", func(s v1beta1.CanaryStatus) bool {
		return len(s.Outbox) == 1 && s.Outbox[0].Severity == v1beta1.SeverityError && len(s.Outbox[0].SentTo) == 3
	})
	for _, sent := range []string{"-token", "-header", "-chat", "-query", "-in-a-long-path"} {
		a.awaitRecorded(remote, mark+sent)
	}

	events, err := a.Client.CoreV1().Events(a.namespace).List(t.Context(), metav1.ListOptions{})
	assert.Must(t, err)
	for place, text := range map[string]string{
		"the log": a.controller.Output(), "the metrics": a.awaitSeries(a.controller), "an Event": asJSON(t, events),
		"the status": asJSON(t, a.statuses.all()), "a revision": asJSON(t, a.generated(revisionKind)),
		"an alert": strings.Join(chat.matching(), "\n"),
	} {
		assert.Contains(t, text, a.namespace)
		for _, form := range []string{mark, base64.StdEncoding.EncodeToString([]byte(mark))} {
			if i := strings.Index(text, form); i >= 0 {
				t.Errorf("%s holds a secret: %s", place, text[max(0, i-200):min(len(text), i+100)])
			}
		}
	}
}

func TestNoTokenOfTheClusterGoesToAUsersServerWithoutConsent(t *testing.T) {
	const accountToken = "a-service-accounts-token"
	a := newFastApp(t)
	remote := a.startRequestRecorder("127.0.0.1")
	a.canary.Spec.MetricsServer = remote.url + "/inline"
	a.analysis().Metrics = []v1beta1.CanaryMetric{{Name: "inline", Query: "vector(0)"}}
	a.hookAt("hook", v1beta1.RolloutHook, remote.url+"/hook")
	a.install(
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}",
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
  metadata: {name: robot, annotations: {kubernetes.io/service-account.name: robot}},
    stringData: {token: %s, address: %q}}`, accountToken, remote.url),
		a.measureWith("plain", fmt.Sprintf("address: %q", remote.url+"/plain")),
		a.measureWith("robot", fmt.Sprintf("address: %q, secretRef: {name: robot}", remote.url)),
		a.alertThrough("plain", fmt.Sprintf("address: %q", remote.url+"/alert")),
		a.alertThrough("robot", "secretRef: {name: robot}"))
	a.push("2")
	a.awaitEvent("Metric template of robot needs Secret " + a.namespace + "/robot: the Secret " + a.namespace +
		"/robot holds a service account's token")
	a.awaitEvent("Alert robot was not delivered: the Secret " + a.namespace + "/robot holds a service account's token")
	for _, path := range []string{" /inline", " /hook", " /plain", " /alert"} {
		a.awaitRecorded(remote, path)
	}
	assert.Equal(t, "requests with credentials", remote.matching("Authorization"), []string{})

	a.patchObject(secretKind, "robot", `metadata: {labels: {haldane.dev/share-token: "true"}}`)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitRecorded(remote, "Bearer "+accountToken)
	assert.Equal(t, "requests with the controller's token", remote.matching(a.ControllerConfig.BearerToken), []string{})
}

// The status is written before every effect, so one that outgrew the API server's limit would stop a rollback.
func TestLongTextsLeaveTheStatusSmallEnoughToRollBack(t *testing.T) {
	a := newFastApp(t)
	remote := a.startRequestRecorder("127.0.0.1")
	long := strings.Repeat("é", 1500)
	a.analysis().Threshold = 1
	manifest := a.alertThrough("chat", fmt.Sprintf("address: %q", remote.url))
	for i := range 40 {
		a.analysis().Metrics = append(a.analysis().Metrics,
			v1beta1.CanaryMetric{Name: fmt.Sprint(i, long), Query: "vector(1)"})
		a.alertThrough(fmt.Sprint(i, long[:1200]), "") // its provider is missing, which is a problem
	}
	a.hookAt("events", v1beta1.EventHook, remote.url)
	a.install(manifest)
	a.push("2")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "failed checks threshold reached", "1.00 > 0")
	largest := 0
	for _, s := range a.statuses.all() {
		largest = max(largest, len(asJSON(t, s)))
	}
	if t.Logf("the largest status has %d bytes", largest); largest > 160<<10 {
		t.Error("that is over 160 KiB")
	}
}
