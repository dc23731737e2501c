package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"
)

const auditFile = "audit.jsonl"

const auditedUsers = `users: [` + controllerUser + `, "` + accountUser + `"]`

// auditPolicy logs each request once: a watch when it opens, and anything else when it has been answered.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, ` + auditedUsers + `, verbs: [watch], omitStages: [ResponseComplete]}
- {level: Metadata, ` + auditedUsers + `, omitStages: [ResponseStarted]}
- {level: None}
`

// Request is one call to the API server.
type Request struct {
	// Time is when the API server received it.
	Time time.Time
	// Verb is get, list, watch, create, update, patch (which includes apply), delete or deletecollection.
	Verb string
	// Group, Resource and the rest are empty for a call that names no resource, such as discovery.
	Group, Resource, Subresource string
	Namespace, Name              string
	URI                          string
	Code                         int
	// Message is the error, if there was one.
	Message   string
	UserAgent string
}

// IsWrite reports whether the request asked for a change, whatever came of it.
func (r Request) IsWrite() bool {
	isQuestion := r.Resource == "selfsubjectaccessreviews"
	return !isQuestion && slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// lackedRight matches the refusals of RBAC and of the check on owner references. Quotas and policies answer 403 too.
var lackedRight = regexp.MustCompile(`User ".*" cannot |cannot set (blockOwnerDeletion|an ownerRef)`)

// Denials returns an error that lists the requests which the controller lacked the right to make, if there were any.
func (s *Sandbox) Denials() error {
	requests, err := s.Requests()
	errs := []error{err}
	for _, r := range requests {
		if r.Code == http.StatusForbidden && lackedRight.MatchString(r.Message) {
			errs = append(errs, fmt.Errorf("%s: %s", r, r.Message))
		}
	}
	return errors.Join(errs...)
}

// String describes the request in one line.
func (r Request) String() string {
	return fmt.Sprintf("%s %s %s %d", r.Time.Format("15:04:05.000"), r.Verb, r.URI, r.Code)
}

// Requests lists every call made with ControllerConfig or ControllerKubeconfig, in the order answered.
// The API server logs a call just after answering it, so the newest can be a moment late.
func (s *Sandbox) Requests() ([]Request, error) {
	requests, err := s.audit.read(s.path(auditFile))
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	return requests, nil
}

// auditLog remembers what it has parsed, so that tests can poll it cheaply.
type auditLog struct {
	mu       sync.Mutex
	offset   int64
	requests []Request
}

func (a *auditLog) read(path string) ([]Request, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if _, err := f.Seek(a.offset, io.SeekStart); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // a half-written line is read again next time
			return slices.Clone(a.requests), nil
		}
		if err != nil {
			return nil, err
		}
		request, err := parseAuditEvent(line)
		if err != nil {
			return nil, err
		}
		a.requests = append(a.requests, request)
		a.offset += int64(len(line))
	}
}

func parseAuditEvent(line []byte) (Request, error) {
	var event struct {
		RequestReceivedTimestamp time.Time
		Verb, RequestURI         string
		UserAgent                string
		ObjectRef                struct{ APIGroup, Resource, Subresource, Namespace, Name string }
		ResponseStatus           struct {
			Code    int
			Message string
		}
	}
	err := json.Unmarshal(line, &event)
	ref := event.ObjectRef
	return Request{
		Time: event.RequestReceivedTimestamp, Verb: event.Verb,
		Group: ref.APIGroup, Resource: ref.Resource, Subresource: ref.Subresource,
		Namespace: ref.Namespace, Name: ref.Name,
		URI: event.RequestURI, Code: event.ResponseStatus.Code, Message: event.ResponseStatus.Message,
		UserAgent: event.UserAgent,
	}, err
}
