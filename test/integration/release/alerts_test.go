package release

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// postRecorder keeps what is posted to each path, as the Authorization header and the body. It refuses /closed.
type postRecorder struct {
	url   string
	mu    sync.Mutex
	posts map[string][]string
}

func (a *app) startPostRecorder() *postRecorder {
	inbox := &postRecorder{posts: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the test's assertions
		inbox.mu.Lock()
		defer inbox.mu.Unlock()
		if inbox.posts[r.URL.Path] = append(inbox.posts[r.URL.Path],
			r.Header.Get("Authorization")+" "+string(body)); r.URL.Path == "/closed" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	a.t.Cleanup(server.Close)
	inbox.url = server.URL
	return inbox
}

func (i *postRecorder) at(path string) []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.posts[path])
}

func TestAlertsGoBySeverityAndHooksCarryHeadersFromASecret(t *testing.T) {
	a := newFastApp(t)
	inbox := a.startPostRecorder()
	for name, severity := range map[string]v1beta1.AlertSeverity{
		"all": "", "warn": v1beta1.SeverityWarn, "error": v1beta1.SeverityError, "closed": v1beta1.SeverityError,
	} {
		a.apply(
			fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %[1]s}, stringData: {address: "%[2]s/%[1]s"}}`,
				name, inbox.url),
			fmt.Sprintf(`{apiVersion: flagger.app/v1beta1, kind: AlertProvider, metadata: {name: %[1]s}, spec: {type: `+
				`msteams, secretRef: {name: %[1]s}}}`, name))
		a.analysis().Alerts = append(a.analysis().Alerts, v1beta1.CanaryAlert{
			Name: name, Severity: severity, ProviderRef: v1beta1.CrossNamespaceObjectReference{Name: name},
		})
	}
	a.analysis().Webhooks = []v1beta1.CanaryWebhook{
		{Name: "smoke", Type: v1beta1.PreRolloutHook, URL: inbox.url + "/smoke",
			HeadersSecretRef: &v1beta1.SecretReference{Name: "auth"}},
		{Name: "gate", Type: v1beta1.ConfirmPromotionHook, URL: inbox.url + "/closed", GateTimeout: "1s"},
		{Name: "first", Type: v1beta1.PostRolloutHook, URL: inbox.url + "/closed"},
		{Name: "second", Type: v1beta1.PostRolloutHook, URL: inbox.url + "/done"},
	}
	a.install(`{apiVersion: v1, kind: Secret, metadata: {name: auth, labels: {haldane.dev/webhook-headers: "true"}}, ` +
		`stringData: {Authorization: Bearer sesame}}`)

	a.push("2")
	run := a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitStatus("an empty outbox", func(s v1beta1.CanaryStatus) bool { return len(s.Outbox) == 0 })
	headlines := []string{"initialization completed", "New revision detected", "promotion is waiting for " +
		"approval", "No promotion approval within 1s"}
	for path, want := range map[string][]string{"/all": headlines, "/warn": headlines[2:], "/error": headlines[3:]} {
		posts := inbox.at(path)
		if len(posts) != len(want) {
			t.Fatalf("%s received %q, want %q", path, posts, want)
		}
		// The error may have overtaken an alert that was still on its way.
		if i := slices.IndexFunc(posts, func(p string) bool { return strings.Contains(p, headlines[3]) }); i >= 0 {
			posts = slices.Concat(posts[:i], posts[i+1:], posts[i:i+1])
		}
		for i := range want {
			assert.Contains(t, posts[i], want[i])
		}
	}
	assert.Contains(t, inbox.at("/error")[0], "app:2", run.Revision, "webhook gate")
	assert.Contains(t, strings.Join(inbox.at("/smoke"), ""), "Bearer sesame ", `"revision":"`+run.Revision+`"`,
		`"images":["app:2"]`)
	assert.Contains(t, strings.Join(inbox.at("/done"), ""), `"phase":"Failed"`, `"images":["app:2"]`)

	a.awaitEvent("Alert closed was not delivered")
	said := fmt.Sprint(a.statuses.all(), a.controller.Output())
	assert.Equal(t, "a secret in the status or the log",
		strings.Contains(said, "sesame") || strings.Contains(said, "/closed"), false)
}
