package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	attemptTimeout = 5 * time.Second
	// maxPosts bounds the sockets. A post that waits for slotTimeout gives its turn to other namespaces.
	maxPosts, slotTimeout = 1024, time.Second
	// lateAfter is the age at which an alert says when it happened.
	lateAfter = time.Minute
)

// Sender posts alerts, to each address one at a time and within its service's limits. It is safe for concurrent use.
type Sender struct {
	clients *httpclient.Clients
	queues  queues
	posts   *fair.Semaphore
}

// NewSender returns a sender that has posted nothing yet.
func NewSender(clients *httpclient.Clients) *Sender {
	return &Sender{clients, queues{byKey: map[Destination]*queue{}}, fair.NewSemaphore(maxPosts)}
}

// attempt waits for an alert's turn, and posts it once. The error wraps an *httpclient.Failure if the post failed.
func (s *Sender) attempt(ctx context.Context, alert Delivery, backoff time.Duration) error {
	d, turn, err := s.awaitTurn(ctx, alert)
	if err != nil {
		return err
	}
	var pause time.Duration
	defer func() { turn.finish(pause) }()
	header, err := s.post(ctx, d, withTimeIfLate(alert.Message))
	if pause = formats[d.Type].pauseAfter(header, err, backoff); err != nil {
		return fmt.Errorf("%s: %w", d, err)
	}
	return nil
}

// awaitTurn returns the destination as it is when the turn comes. An alert whose address has changed moves to that
// address's queue.
func (s *Sender) awaitTurn(ctx context.Context, alert Delivery) (Destination, turn, error) {
	d, err := alert.destination(ctx)
	for err == nil {
		var t turn
		if t, err = s.queues.acquire(ctx, d, alert.Message.Severity); err != nil {
			break
		}
		if d, err = alert.destinationWithTimeout(ctx); err == nil && d.rateLimitKey() == t.key {
			return d, t, nil
		}
		t.cancel()
	}
	return Destination{}, turn{}, err
}

// withTimeIfLate adds the time to an alert that has waited and may follow later ones, so that it is not read as news.
func withTimeIfLate(m Message) Message {
	if !m.Time.IsZero() && time.Since(m.Time) >= lateAfter {
		m.Fields = append([]Field{{"Happened at", m.Time.UTC().Format(time.DateTime) + " UTC"}}, m.Fields...)
	}
	return m
}

// post returns the header of the reply, if there was one.
func (s *Sender) post(ctx context.Context, d Destination, m Message) (header http.Header, err error) {
	post, err := s.prepare(d, m)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, slotTimeout)
	defer cancel()
	release, err := s.posts.Acquire(waiting)
	if err != nil {
		return nil, &httpclient.Failure{Reason: "too many other alerts are being posted", Transient: true}
	}
	defer release()
	post.OnReply = func(h http.Header) { header = h }
	err = post.Send(ctx)
	return header, err
}

func (s *Sender) prepare(d Destination, m Message) (post httpclient.Post, err error) {
	f := formats[d.Type]
	post = httpclient.Post{Timeout: attemptTimeout, Inspect: f.checkDelivered}
	if post.Client, err = s.clients.For(httpclient.Route{Address: d.Address, Proxy: d.Proxy}); err != nil {
		return post, err
	}
	if post.URL, err = httpclient.ParseURL(d.Address); err != nil {
		return post, err
	}
	if proxy, err := httpclient.ParseProxy(d.Proxy); err == nil {
		post.Secrets = httpclient.Credentials(proxy)
	}
	if f.address != nil {
		f.address(post.URL)
	}
	if f.bearer && d.Token != "" {
		post.Header = http.Header{"Authorization": {"Bearer " + d.Token}}
	}
	post.Body, err = encode(f.body(d, m))
	return post, err
}

// checkDelivered finds a failure behind a 2xx status. A revoked webhook may redirect to a web page, which answers 200.
func (f format) checkDelivered(method string, reply []byte) *httpclient.Failure {
	switch {
	case method != http.MethodPost:
		return &httpclient.Failure{
			Reason: "the request was redirected in a way that drops the message: check the address",
		}
	case f.inspect != nil:
		return f.inspect(reply)
	default:
		return nil
	}
}

// encode leaves <, > and & alone. Escaped, each would take six bytes of a service's limit.
func encode(body any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(body)
	return out.Bytes(), err
}

const (
	maxBackoff = time.Minute
	// attemptsBeforeWarning may fail before Delayed is called, since most failures pass within seconds.
	attemptsBeforeWarning = 3
)

// Delivery is one alert on its way to one destination.
type Delivery struct {
	Message Message
	// To is called before and after each wait in a queue, so that a Secret which is changed meanwhile is used.
	// An error ends the delivery, unless it is a transient *httpclient.Failure.
	To func(context.Context) (Destination, error)
	// Delayed is called once, with the latest error, if the first few attempts fail.
	Delayed func(error)
}

// Deliver tries until the alert is accepted or refused for good, or ctx ends.
// Its error is one line with no secret in it.
func (s *Sender) Deliver(ctx context.Context, d Delivery) error {
	backoff := time.Second
	for attempt := 1; ; attempt++ {
		err := s.attempt(ctx, d, backoff)
		failure := failureOf(err)
		if !failure.Transient {
			return err
		}
		if attempt == attemptsBeforeWarning {
			d.Delayed(err)
		}
		// After a rate limit the whole queue waits. The alert rejoins it at once, so that no less urgent one passes it.
		if !isRateLimited(failure) {
			select {
			case <-time.After(backoff):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

func (d Delivery) destination(ctx context.Context) (Destination, error) {
	to, err := d.To(ctx)
	if err != nil {
		return to, err
	}
	if err := to.Validate(); err != nil {
		return to, fmt.Errorf("%s: %w", to, err)
	}
	return to, nil
}

// destinationWithTimeout is for an alert that has its turn, since the whole queue waits for it.
func (d Delivery) destinationWithTimeout(ctx context.Context) (Destination, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	to, err := d.destination(ctx)
	if err != nil && ctx.Err() != nil {
		return to, &httpclient.Failure{Reason: "its address could not be read in time", Transient: true}
	}
	return to, err
}
