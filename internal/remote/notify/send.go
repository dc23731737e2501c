package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	attemptTimeout = 5 * time.Second
	// maxPosts bounds the sockets. A post that finds no place soon gives its turn back, for other namespaces.
	maxPosts, placePatience = 1024, time.Second
	// lateAfter is the age at which an alert says when it happened.
	lateAfter = time.Minute
)

// Sender posts alerts, to each address one at a time and within its service's limits. It is safe for concurrent use.
type Sender struct {
	clients *httpclient.Clients
	lines   lines
	posts   *fair.Semaphore
}

// NewSender returns a sender that has posted nothing yet.
func NewSender(clients *httpclient.Clients) *Sender {
	return &Sender{clients: clients, posts: fair.NewSemaphore(maxPosts)}
}

// attempt waits for an alert's turn, and posts it once. The error wraps an *httpclient.Failure if the post failed.
func (s *Sender) attempt(ctx context.Context, alert Delivery, backoff time.Duration) error {
	d, turn, err := s.awaitTurn(ctx, alert)
	if err != nil {
		return err
	}
	var pause time.Duration
	defer func() { turn.posted(pause) }()
	header, err := s.post(ctx, d, dated(alert.Message))
	failure, _ := errors.AsType[*httpclient.Failure](err)
	if pause = formats[d.Type].pauseAfter(header, failure, backoff); err != nil {
		return fmt.Errorf("%s: %w", d, err)
	}
	return nil
}

// awaitTurn returns the destination as it is when the turn comes. An alert whose address has changed changes lines.
func (s *Sender) awaitTurn(ctx context.Context, alert Delivery) (Destination, turn, error) {
	d, err := alert.destination(ctx)
	for err == nil {
		var t turn
		if t, err = s.lines.enter(ctx, d, alert.Message.Severity); err != nil {
			break
		}
		if d, err = alert.destinationInTurn(ctx); err == nil && d.limited() == t.key {
			return d, t, nil
		}
		t.yield()
	}
	return Destination{}, turn{}, err
}

// dated keeps an alert that has waited, and may follow later ones, from being read as news.
func dated(m Message) Message {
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
	waiting, cancel := context.WithTimeout(ctx, placePatience)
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
	post = httpclient.Post{Timeout: attemptTimeout, Inspect: f.delivered}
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

// delivered looks behind a 2xx. A revoked webhook may redirect to a web page, which answers 200.
func (f format) delivered(method string, reply []byte) *httpclient.Failure {
	switch {
	case method != http.MethodPost:
		return &httpclient.Failure{Reason: "the request was redirected in a way that drops the message: check the address"}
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
