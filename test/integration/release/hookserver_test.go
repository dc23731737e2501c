package release

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// hookServer receives an app's webhooks. It approves everything but a rollback, until told otherwise.
type hookServer struct {
	app *app
	url string

	mu       sync.Mutex
	refusing map[v1beta1.HookType]bool
	received []hookCall
}

// hookCall is a request as a receiver decodes it.
type hookCall struct {
	Type                      v1beta1.HookType `json:"-"`
	Name, Namespace, Checksum string
	Phase                     v1beta1.CanaryPhase
	Metadata                  map[string]string
}

// receiveHooks adds a hook of each type to the Canary's manifest. Each is named after its type.
func (a *app) receiveHooks(types ...v1beta1.HookType) *hookServer {
	h := &hookServer{app: a, refusing: map[v1beta1.HookType]bool{v1beta1.RollbackHook: true}}
	server := httptest.NewServer(h)
	a.t.Cleanup(server.Close)
	for _, hook := range types {
		a.analysis().Webhooks = append(a.analysis().Webhooks, v1beta1.CanaryWebhook{
			Name: string(hook), Type: hook, URL: server.URL + "/" + string(hook),
			Metadata: map[string]string{"hook": string(hook)},
		})
	}
	h.url = server.URL
	return h
}

func (h *hookServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := hookCall{Type: v1beta1.HookType(strings.TrimPrefix(r.URL.Path, "/"))}
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.received = append(h.received, call); h.refusing[call.Type] {
		http.Error(w, "not now", http.StatusForbidden)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (h *hookServer) refuse(hook v1beta1.HookType)  { h.answer(hook, false) }
func (h *hookServer) approve(hook v1beta1.HookType) { h.answer(hook, true) }

func (h *hookServer) answer(hook v1beta1.HookType, approve bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusing[hook] = !approve
}

// calls returns the calls of the given types, in the order received.
func (h *hookServer) calls(types ...v1beta1.HookType) []hookCall {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.received), func(c hookCall) bool { return !slices.Contains(types, c.Type) })
}

// awaitCalls returns the calls of a type once there are at least n.
func (h *hookServer) awaitCalls(hook v1beta1.HookType, n int) (calls []hookCall) {
	h.app.t.Helper()
	assert.Eventually(h.app.t, waitLimit, func() error {
		calls = h.calls(hook)
		return assert.ErrorUnless(len(calls) >= n, "the %s hook has had %d calls, want %d", hook, len(calls), n)
	})
	return calls
}

// awaitAnnouncement returns the event hook's first call whose message contains text.
func (h *hookServer) awaitAnnouncement(text string) (found hookCall) {
	h.app.t.Helper()
	assert.Eventually(h.app.t, waitLimit, func() error {
		for _, found = range h.calls(v1beta1.EventHook) {
			if strings.Contains(found.Metadata["eventMessage"], text) {
				return nil
			}
		}
		return assert.ErrorUnless(false, "the event hook has not been told %q", text)
	})
	return found
}
