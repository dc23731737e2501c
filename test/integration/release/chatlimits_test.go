package release

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// rateLimitedChat is a chat service that is over its rate limit until it is opened. Each path refuses as that
// service does.
type rateLimitedChat struct {
	app *app
	url string

	mu       sync.Mutex
	opened   bool
	accepted map[string][]string
}

func (a *app) startRateLimitedChat() *rateLimitedChat {
	c := &rateLimitedChat{app: a, accepted: map[string][]string{}}
	server := httptest.NewServer(c)
	a.t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *rateLimitedChat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short body fails the test's assertions
	c.mu.Lock()
	defer c.mu.Unlock()
	switch service := strings.TrimPrefix(r.URL.Path, "/"); {
	case service == "rocket" && strings.Contains(string(body), `"channel"`):
		http.Error(w, `{"success":false,"error":"overriding destination channel is disabled for this integration"}`,
			http.StatusBadRequest)
	case c.opened || service == "rocket":
		c.accepted[service] = append(c.accepted[service], string(body))
	case service == "msteams":
		_, _ = io.WriteString(w,
			"Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429")
	default:
		http.Error(w, `{"message":"You are being rate limited.","retry_after":0.5,"global":false}`,
			http.StatusTooManyRequests)
	}
}

func (c *rateLimitedChat) open() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opened = true
}

// provide adds an alert to the Canary, and returns the manifest of its provider.
func (c *rateLimitedChat) provide(service string) string {
	return strings.Replace(c.app.alertThrough(service, "address: '"+c.url+"/"+service+"'"), "type: slack",
		"type: "+service, 1)
}

// awaitAlerts waits until a service has accepted exactly these, in order.
func (c *rateLimitedChat) awaitAlerts(service string, headlines ...string) {
	c.app.t.Helper()
	assert.Eventually(c.app.t, waitLimit, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		got := c.accepted[service]
		return assert.ErrorUnless(slices.EqualFunc(got, headlines, strings.Contains), "%s accepted %q, want %q",
			service, got, headlines)
	})
}

const initializedAlert, startedAlert, rollbackAlert = "initialization completed", "New revision detected",
	"Rolling back manual"

// rollBackByHook installs the app, and takes it through a rollback to its post-rollout hook.
func (a *app) rollBackByHook(manifests ...string) {
	a.t.Helper()
	hooks := a.receiveHooks(v1beta1.RollbackHook, v1beta1.ConfirmPromotionHook, v1beta1.PostRolloutHook)
	a.analysis().Webhooks[1].MuteAlert = true
	a.install(manifests...)
	a.holdAtTopWeight(hooks)
	hooks.approve(v1beta1.RollbackHook)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	hooks.awaitCalls(v1beta1.PostRolloutHook, 1)
}

// testAlertsOutlastARateLimitAndARestart replaces the cluster's controller with one that has the given flags.
func testAlertsOutlastARateLimitAndARestart(a *app, flags ...string) {
	chat := a.startRateLimitedChat()
	a.rollBackByHook(chat.provide("rocket"), chat.provide("discord"))
	chat.awaitAlerts("rocket", initializedAlert, startedAlert, rollbackAlert)
	a.awaitEvent("Alert discord was not delivered yet, and will be tried again")
	assert.Eventually(a.t, waitLimit, func() error {
		owed := a.status().Outbox
		return assert.ErrorUnless(len(owed) == 3 && len(owed[2].SentTo) == 1, "the outbox holds %v", owed)
	})

	a.controller.Kill()
	restarted := a.runController(a.t, flags...)
	assert.Eventually(a.t, waitLimit, func() error { // only the error can have had three turns
		return assert.ErrorUnless(strings.Contains(restarted.Output(), "Alert discord was not delivered yet"),
			"no alert has been tried again")
	})
	chat.open()
	chat.awaitAlerts("discord", rollbackAlert, initializedAlert, startedAlert)
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(len(a.status().Outbox) == 0, "the outbox holds %v", a.status().Outbox)
	})
	chat.awaitAlerts("rocket", initializedAlert, startedAlert, rollbackAlert)
}

func TestAThrottledAlertKeepsNoDeletedCanaryAndStillArrives(t *testing.T) {
	t.Parallel()
	for name, revert := range map[string]*bool{"with a hand-back": nil, "with none": new(false)} {
		t.Run(name, func(t *testing.T) {
			a := newFastApp(t)
			chat := a.startRateLimitedChat()
			provider := chat.provide("msteams")
			a.canary.Spec.RevertOnDeletion, a.analysis().Alerts[0].Severity = revert, v1beta1.SeverityError
			a.rollBackByHook(provider)
			a.deleteCanary(metav1.DeletePropagationBackground)
			a.awaitNoObject(canaryKind, a.name)
			chat.open()
			chat.awaitAlerts("msteams", rollbackAlert)
		})
	}
}

func TestAWaitingAlertOutlastsTheReplacementOfItsProvider(t *testing.T) {
	a := newFastApp(t)
	chat := a.startRateLimitedChat()
	provider := chat.provide("discord")
	a.install(provider)
	a.awaitStatus("an alert that waits", func(s v1beta1.CanaryStatus) bool { return len(s.Outbox) == 1 })
	a.deleteObject(objectKind(v1beta1.SchemeGroupVersion.WithResource("alertproviders")), "discord")
	a.awaitProblem("InvalidAlert")
	a.apply(strings.Replace(provider, "/discord", "/rocket", 1))
	chat.awaitAlerts("rocket", initializedAlert)
}

func TestEachAlertForAMissingProviderIsCountedInAnEvent(t *testing.T) {
	a := newFastApp(t)
	a.alertThrough("absent", "")
	a.addSwitch(v1beta1.ConfirmPromotionHook)
	a.analysis().Webhooks[0].MuteAlert = true
	events := a.Client.CoreV1().Events(a.namespace)
	awaitCount := func(want int32) (name string) {
		t.Helper()
		assert.Eventually(a.t, waitLimit, func() error {
			list, err := events.List(t.Context(), metav1.ListOptions{FieldSelector: "type=Warning"})
			assert.Must(t, err)
			var counts []int32
			for _, e := range list.Items {
				if strings.HasPrefix(e.Message, "Alert absent was not delivered") {
					name, counts = e.Name, append(counts, e.Count)
				}
			}
			return assert.ErrorUnless(slices.Equal(counts, []int32{want}), "the counts are %v, want %d", counts, want)
		})
		return name
	}
	a.install()
	a.push("2")
	assert.Must(t, events.Delete(t.Context(), awaitCount(2), metav1.DeleteOptions{})) // as when it expires
	a.push("3")
	awaitCount(3)
}

func TestAWaitingAlertFollowsAnEditOfItsProvider(t *testing.T) {
	a := newFastApp(t)
	chat := a.startRateLimitedChat()
	provider := chat.provide("discord")
	a.install(provider)
	a.awaitEvent("Alert discord was not delivered yet")
	a.apply(strings.Replace(provider, "/discord", "/rocket", 1))
	chat.awaitAlerts("rocket", initializedAlert)
}
