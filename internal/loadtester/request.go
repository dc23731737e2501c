package loadtester

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// route is what a path asks for. The zero value is a task.
type route struct {
	kind   switchKind
	action action
}

type action string

const (
	openSwitch  action = "open"
	closeSwitch action = "close"
	checkSwitch action = "check"
	// fixedReply is for the paths that read no payload.
	fixedReply action = "fixed"
)

func routeOf(path string) route {
	if slices.Contains([]string{"/healthz", "/metrics", "/gate/approve", "/gate/halt", assignmentPath}, path) {
		return route{action: fixedReply}
	}
	kind, verb, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	r := route{switchKind(kind), action(verb)}
	actions := []action{openSwitch, closeSwitch, checkSwitch}
	if slices.Contains(switchKinds, r.kind) && slices.Contains(actions, r.action) {
		return r
	}
	return route{}
}

const (
	maxPayloadBytes = 1 << 20
	// maxNameBytes is Kubernetes' limit. It bounds what a switch keeps in memory.
	maxNameBytes = 253
)

// canaryRef names the Canary on whose behalf a request is made.
type canaryRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

func (c canaryRef) String() string { return c.Namespace + "/" + c.Name }

// payload is the part of webhook.Payload that matters here.
type payload struct {
	canaryRef
	Checksum string   `json:"checksum"`
	Revision string   `json:"revision"`
	Metadata metadata `json:"metadata"`
}

// revision is empty in a request that a person wrote.
func (p payload) revision() string { return cmp.Or(p.Revision, p.Checksum) }

// readPayload decodes a request's body. It reads to the end, since only then does net/http notice a caller that hangs
// up.
func readPayload(w http.ResponseWriter, r *http.Request) (payload, error) {
	var p payload
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayloadBytes))
	if err == nil {
		err = json.Unmarshal(body, &p)
	}
	if err != nil {
		return p, fmt.Errorf("the body is not a webhook payload: %w", err)
	}
	if max(len(p.Name), len(p.Namespace), len(p.revision())) > maxNameBytes {
		return p, errors.New("the payload's name, namespace or revision is longer than Kubernetes allows")
	}
	return p, nil
}

type reply struct {
	status int
	body   string
}

var (
	ok        = reply{http.StatusOK, "OK"}
	approved  = reply{http.StatusOK, "Approved"}
	accepted  = reply{status: http.StatusAccepted}
	forbidden = reply{http.StatusForbidden, "Forbidden"}
)

func (r reply) write(w http.ResponseWriter) {
	// A command's output must not be taken for a page.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body) // nothing can be done for a caller that has gone
}

// statusError is an error that has an HTTP status of its own. Its text gives the cause and the fix.
type statusError reply

func (e statusError) Error() string { return e.body }

func refuse(status int, format string, args ...any) error {
	return statusError{status, fmt.Sprintf(format, args...)}
}

// errorReply returns the reply to an error: 500, unless it wraps a statusError.
func errorReply(err error) reply {
	known, _ := errors.AsType[statusError](err)
	return reply{cmp.Or(known.status, http.StatusInternalServerError), err.Error()}
}
