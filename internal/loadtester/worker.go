package loadtester

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// worker runs tasks for a server, in a pod that holds none of the server's credentials.
//
// It trusts no caller. A request carries only a ticket, for which the worker asks the server at its own address.
// So neither side needs a secret, and there is none for a task to read.
type worker struct {
	serverURL string
	client    *http.Client
	tasks     *runner
}

// assignment is the task that the server gives for a ticket.
type assignment struct {
	Payload payload       `json:"payload"`
	Limit   time.Duration `json:"limit"`
}

// result is the body of the worker's reply. The header is sent as soon as the task has begun.
type result struct {
	Output  string `json:"output"`
	Failure string `json:"failure,omitempty"`
	Killed  bool   `json:"killed,omitempty"`
}

func (wk *worker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := wk.run(w, r); err != nil {
		errorReply(err).write(w)
	}
}

// run redeems the request's ticket and runs its task. It returns an error only if it has written no reply.
func (wk *worker) run(w http.ResponseWriter, r *http.Request) error {
	// Only a request that has been read to its end shows a caller that hangs up.
	_, _ = io.Copy(io.Discard, http.MaxBytesReader(w, r.Body, maxPayloadBytes))
	a, err := wk.redeem(r.Context(), r.Header.Get(ticketHeader))
	if err != nil {
		return err
	}
	t, err := newTask(a.Payload, a.Limit)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	t.blocking = true // the server waits for a background task too
	wait, err := wk.tasks.start(r.Context(), t)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).Flush() // if the server has gone, the task is killed
	var res result
	if res.Output, err = wait(); err != nil {
		res.Failure = err.Error()
		_, res.Killed = errors.AsType[killedError](err)
	}
	_ = json.NewEncoder(w).Encode(res) // likewise
	return nil
}

func (wk *worker) redeem(ctx context.Context, ticket string) (a assignment, err error) {
	errNoAssignment := refuse(http.StatusForbidden,
		"this is the load tester's worker, which runs only what its server hands out: call %s", wk.serverURL)
	if ticket == "" {
		return a, errNoAssignment
	}
	response, err := sendTicket(ctx, wk.client, wk.serverURL+assignmentPath, ticket)
	if err != nil {
		return a, refuse(http.StatusServiceUnavailable, "the worker cannot reach the server: %v", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return a, errNoAssignment
	}
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		return a, fmt.Errorf("the worker cannot read the server's order: %w", err)
	}
	return a, nil
}
