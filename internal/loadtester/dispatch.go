package loadtester

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// ticketHeader carries a ticket to the worker, and back to the server's assignmentPath.
	ticketHeader   = "Haldane-Ticket"
	assignmentPath = "/worker/order"
	// peerTimeout limits each wait for the other pod, short of the wait for a task.
	peerTimeout = 5 * time.Second
	// maxResultBytes allows for an output in which JSON escapes every byte.
	maxResultBytes = 8 * maxOutputBytes
)

// dispatcher hands tasks to the worker. It is safe for concurrent use.
type dispatcher struct {
	workerURL string
	client    *http.Client
	// assignments holds one for each ticket that has been sent and is not yet redeemed.
	assignments sync.Map
}

// newPeerClient returns a client for calls between the server and the worker. It uses no proxy, follows no redirect,
// and keeps no connection to a pod that may have been replaced.
func newPeerClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:           (&net.Dialer{Timeout: peerTimeout}).DialContext,
			ResponseHeaderTimeout: peerTimeout, DisableKeepAlives: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func sendTicket(ctx context.Context, client *http.Client, url, ticket string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(ticketHeader, ticket)
	return client.Do(request)
}

// start has the worker start a task, which it kills when ctx ends. While either pod is being replaced, a ticket can be
// lost. One that was not redeemed has started nothing, so another is safe to send.
func (d *dispatcher) start(ctx context.Context, a assignment) (work, error) {
	for deadline := time.Now().Add(cacheWait); ; {
		ticket := rand.Text()
		d.assignments.Store(ticket, a)
		do, err := d.sendToWorker(ctx, ticket)
		if _, unused := d.assignments.LoadAndDelete(ticket); err == nil || !unused || time.Now().After(deadline) {
			return do, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(cacheWait / 10):
		}
	}
}

func (d *dispatcher) sendToWorker(ctx context.Context, ticket string) (work, error) {
	const advice = "check that its pod is ready, and that the two pods may call each other"
	response, err := sendTicket(ctx, d.client, d.workerURL, ticket) //nolint:bodyclose // the work closes it
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable,
			"the load tester's worker does not answer: %s: %v", advice, err)
	}
	body := http.MaxBytesReader(nil, response.Body, maxResultBytes)
	if response.StatusCode == http.StatusOK {
		return func(output io.Writer) error { return awaitResult(body, output) }, nil
	}
	defer func() { _ = body.Close() }()
	reason, _ := io.ReadAll(body) // a part of it will do
	if response.StatusCode == http.StatusBadRequest {
		return nil, refuse(http.StatusBadRequest, "%s", reason)
	}
	return nil, refuse(http.StatusServiceUnavailable, "the load tester's worker took no task: %s: %s", advice, reason)
}

func awaitResult(body io.ReadCloser, output io.Writer) error {
	defer func() { _ = body.Close() }()
	var res result
	if err := json.NewDecoder(body).Decode(&res); err != nil {
		return killedError{fmt.Errorf("the load tester lost its worker, which may have run out of memory: %w", err)}
	}
	_, _ = io.WriteString(output, res.Output) // output is in memory
	switch {
	case res.Killed:
		return killedError{errors.New(res.Failure)}
	case res.Failure != "":
		return errors.New(res.Failure)
	}
	return nil
}

// serveAssignment redeems a ticket, once.
func (d *dispatcher) serveAssignment(w http.ResponseWriter, r *http.Request) {
	a, found := d.assignments.LoadAndDelete(r.Header.Get(ticketHeader))
	if !found {
		forbidden.write(w)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a) // a worker that has gone shows in its own reply
}
