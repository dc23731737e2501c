package httpclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const maxReplyBytes = 64 << 10

// Post is a JSON request that may be sent more than once.
type Post struct {
	Client *http.Client
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Secrets are kept out of errors, as are the header's values and all of the URL but its host.
	Secrets Secrets

	// Timeout limits each attempt, from the dial to the end of the reply.
	Timeout time.Duration
	Retries int
	// MaxPause limits the wait that a server can ask for.
	MaxPause time.Duration
	// After times the pause between attempts.
	After func(time.Duration) <-chan time.Time

	// Inspect, if set, may find a failure in a 2xx reply. A redirect can have changed the method.
	Inspect func(method string, body []byte) *Failure
	// OnReply, if set, is given the header of each reply.
	OnReply func(http.Header)
}

// Failure is why a Post failed, and whether a later one might not.
type Failure struct {
	Reason    string
	Transient bool
	// Status is the code of a reply that was no 2xx, and Body is the start of that reply, with no secret in it.
	// Inspect may give the code that a 2xx reply stands for.
	Status int
	Body   string

	retryAfter string
}

func (f *Failure) Error() string { return f.Reason }

// Send returns nil once an attempt is answered with any 2xx, and ctx.Err() as soon as ctx ends.
// Any other error is a *Failure of one short line that holds no secret.
func (p Post) Send(ctx context.Context) error {
	p.Secrets = slices.Concat(p.Secrets, URLSecrets(p.URL), HeaderValues(p.Header))
	for attempt := 1; ; attempt++ {
		failed := p.attempt(ctx)
		switch {
		case failed == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !failed.Transient || attempt > p.Retries:
			if attempt > 1 {
				failed.Reason += fmt.Sprintf(" (after %d attempts)", attempt)
			}
			return failed
		}
		select {
		case <-p.After(min(retryDelay(attempt, failed.retryAfter, time.Now()), p.MaxPause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p Post) attempt(ctx context.Context) *Failure {
	// net/http gives the cause as the request's error.
	tooSlow := fmt.Errorf("no reply from %s within %s", p.URL.Host, p.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, tooSlow)
	defer cancel()
	resp, err := p.do(ctx)
	if err != nil {
		return &Failure{Reason: p.Secrets.Quote(Cause(err).Error()), Transient: transientError(err)}
	}
	defer func() { _ = resp.Body.Close() }()
	if p.OnReply != nil {
		p.OnReply(resp.Header)
	}
	accepted := resp.StatusCode/100 == 2
	if accepted && resp.Request.Method != http.MethodPost && resp.Request.URL.Hostname() != p.URL.Hostname() {
		return &Failure{Reason: "the request was redirected to a page on another host, such as a sign-in page: " +
			"check the address and its credentials"}
	}
	if accepted && p.Inspect == nil {
		return nil
	}

	// The status is the verdict, so a body that breaks off is read as far as it goes.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if !accepted {
		return p.rejection(resp, body)
	}
	failed := p.Inspect(resp.Request.Method, body)
	if failed != nil {
		failed.Reason = p.Secrets.Quote(failed.Reason)
	}
	return failed
}

func (p Post) rejection(resp *http.Response, body []byte) *Failure {
	text := p.Secrets.Quote(string(body))
	failed := &Failure{Reason: text, Transient: transientStatus(resp.StatusCode), Status: resp.StatusCode, Body: text}
	switch {
	case failed.Reason == "":
		failed.Reason = fmt.Sprintf("status %d", resp.StatusCode)
	case failed.Transient:
		failed.Reason = fmt.Sprintf("status %d: %s", resp.StatusCode, failed.Reason)
	}
	if resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable {
		failed.retryAfter = resp.Header.Get("Retry-After")
	}
	return failed
}

func (p Post) do(ctx context.Context) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL.String(), bytes.NewReader(p.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, p.Header)
	req.Header.Set("Content-Type", "application/json")
	return p.Client.Do(req)
}

const maxBackoff = 30 * time.Second

func transientStatus(status int) bool {
	return status == http.StatusTooManyRequests || (status >= 500 && status != http.StatusNotImplemented)
}

func transientError(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, refused := errors.AsType[refusedError](err)
	return !badCertificate && !refused && !errors.Is(err, errTooManyRedirects)
}

// retryDelay is the wait after the given attempt, counted from 1. A Retry-After
// header, in seconds or as a date, wins over the doubling back-off.
func retryDelay(attempt int, retryAfter string, now time.Time) time.Duration {
	if asked, ok := RetryAfter(retryAfter, now); ok {
		return asked
	}
	return min(time.Second<<min(attempt-1, 5), maxBackoff)
}

// RetryAfter reads the value of that header, and reports whether it is valid.
func RetryAfter(value string, now time.Time) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(now), 0), true
	}
	return 0, false
}
