package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	// exchangeTimeout covers every page of a query. Hosted services are slower than a Prometheus next door.
	exchangeTimeout = 15 * time.Second
	maxRequests     = 50
	maxReplyBytes   = 4 << 20
	// maxGetQuery stays well under the 8 KiB that common proxies allow a request line.
	maxGetQuery = 4 << 10
)

var errTooLarge = fmt.Errorf("the reply is larger than %d MiB: aggregate the query to fewer series", maxReplyBytes>>20)

// server is an HTTP API, as a template describes it.
type server struct {
	Config
	address *url.URL
}

// newServer uses fallback, a vendor's address, if the template has none. An empty fallback makes the address required.
func newServer(config Config, fallback string) (server, error) {
	if config.Address == "" && fallback == "" {
		return server{}, errors.New("the provider has no address: give the URL that its API is under")
	}
	address, err := httpclient.ParseURL(cmp.Or(config.Address, fallback))
	if err != nil {
		return server{}, fmt.Errorf("the provider's address is %w", err)
	}
	return server{config, address}, nil
}

// newAtAddress builds a provider that needs nothing but the template's address.
func newAtAddress[P interface {
	~struct{ server }
	Provider
}](config Config) (Provider, error) {
	s, err := newServer(config, "")
	return P{s}, err
}

// exchange is the requests of one query. They share the limits of time and size.
type exchange struct {
	client  *http.Client
	address *url.URL
	header  http.Header
	secrets httpclient.Secrets
	// sign, if set, is called on each request just before it is sent.
	sign func(req *http.Request, body []byte) error
	// read reads a reply's body.
	read func(io.Reader) ([]byte, error)

	began           time.Time
	timeout         time.Duration
	requests, bytes int
}

func newExchange(client *http.Client, address *url.URL) *exchange {
	return &exchange{
		client: client, address: address, header: http.Header{}, read: io.ReadAll,
		began: time.Now(), timeout: exchangeTimeout,
	}
}

// prepare returns an exchange that has the template's headers, and no client yet.
func (s server) prepare() *exchange {
	e := newExchange(nil, s.address)
	for name, values := range s.Headers {
		for _, value := range values {
			e.header.Add(name, value)
		}
	}
	e.secrets = append(httpclient.URLSecrets(s.address), httpclient.HeaderValues(s.Headers)...)
	return e
}

// open starts an exchange with the server. It makes no request.
func (s server) open(clients *httpclient.Clients, certificates httpclient.TLS) (e *exchange, err error) {
	e = s.prepare()
	e.client, err = clients.For(httpclient.Route{
		Address: s.address.String(), SkipVerify: s.InsecureSkipVerify, TLS: certificates, AnyPath: true,
	})
	return e, err
}

// openAuthorized is open, and then authorize, for a server that takes a bearer token or a password.
func (s server) openAuthorized(clients *httpclient.Clients, query Query) (*exchange, error) {
	e, err := s.open(clients, query.certificates())
	if err != nil {
		return nil, err
	}
	return e, e.authorize(query)
}

// request is one call. Its path and parameters are added to those of the address.
type request struct {
	method, path string
	params       url.Values
	contentType  string
	body         []byte
}

func get(path string, params url.Values) request {
	return request{method: http.MethodGet, path: path, params: params}
}

func postJSON(path string, params url.Values, body any) request {
	text, _ := json.Marshal(body) // Every caller passes strings and integers.
	return request{method: http.MethodPost, path: path, params: params, contentType: "application/json", body: text}
}

func postForm(path string, params, form url.Values) request {
	const contentType = "application/x-www-form-urlencoded"
	return request{http.MethodPost, path, params, contentType, []byte(form.Encode())}
}

// send returns the body of a 2xx reply. Any other status is a statusError.
func (e *exchange) send(ctx context.Context, r request) ([]byte, error) {
	status, body, err := e.do(ctx, r)
	if err == nil && status/100 != 2 {
		return nil, e.errStatus(status, reasonOf(body))
	}
	return body, err
}

// do returns a reply of any status, within the exchange's limits of time and size.
func (e *exchange) do(ctx context.Context, r request) (status int, body []byte, err error) {
	if e.requests++; e.requests > maxRequests {
		return 0, nil, fmt.Errorf("the result has more than %d pages: aggregate the query to fewer series", maxRequests)
	}
	tooSlow := fmt.Errorf("no reply from %s within %s", e.address.Host, e.timeout)
	ctx, cancel := context.WithDeadlineCause(ctx, e.began.Add(e.timeout), tooSlow)
	defer cancel()
	req, err := e.build(ctx, r)
	if err != nil {
		return 0, nil, err
	}
	resp, err := e.client.Do(req)
	if err != nil {
		return 0, nil, errors.New(e.secrets.Quote(httpclient.Cause(err).Error()))
	}
	defer func() { _ = resp.Body.Close() }()
	if body, err = e.read(io.LimitReader(resp.Body, maxReplyBytes+1)); err != nil {
		return 0, nil, fmt.Errorf("the reply was cut short: %s", e.secrets.Quote(err.Error()))
	}
	if e.bytes += len(body); e.bytes > maxReplyBytes {
		return 0, nil, errTooLarge
	}
	if resp.StatusCode/100 != 2 && resp.Request != nil { // A transport may have added a token that the body repeats.
		_, token, _ := strings.Cut(resp.Request.Header.Get("Authorization"), "Bearer ")
		e.secrets = append(e.secrets, token)
	}
	return resp.StatusCode, body, nil
}

func (e *exchange) build(ctx context.Context, r request) (*http.Request, error) {
	endpoint := *e.address
	if r.path != "" {
		endpoint = *e.address.JoinPath(r.path)
	}
	if len(r.params) > 0 {
		params := endpoint.Query()
		maps.Copy(params, r.params)
		endpoint.RawQuery = params.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, endpoint.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, errors.New(e.secrets.Quote(httpclient.Cause(err).Error()))
	}
	req.Header = e.header.Clone()
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	if e.sign != nil {
		err = e.sign(req, r.body)
	}
	return req, err
}

// call sends a request, and decodes its reply as JSON.
func call[T any](ctx context.Context, e *exchange, r request) (decoded T, err error) {
	body, err := e.send(ctx, r)
	if err != nil {
		return decoded, err
	}
	if err = json.Unmarshal(body, &decoded); err != nil && !errors.Is(err, errNotANumber) {
		err = e.errNotAResult()
	}
	return decoded, err
}

// checkReply judges a 2xx reply by the error that it states, if any, and by whether it has the fields of a result.
func (e *exchange) checkReply(statedError string, isResult bool) error {
	switch {
	case statedError != "":
		return e.errInReply(statedError)
	case !isResult:
		return e.errNotAResult()
	}
	return nil
}

func (e *exchange) errNotAResult() error {
	return fmt.Errorf("the reply from %s is not a query result: check the address", e.address.Host)
}

// errInReply reports an error that came in a 2xx reply.
func (e *exchange) errInReply(reason string) error {
	return fmt.Errorf("error from %s: %s", e.address.Host, e.secrets.Quote(reason))
}

func (e *exchange) errStatus(status int, reason string) error {
	return statusError{status: status, host: e.address.Host, reason: e.secrets.Quote(reason)}
}

// quoteError makes a library's error one short line, for a cause that holds no credential.
func quoteError(err error) string { return httpclient.Secrets(nil).Quote(err.Error()) }

// statusError is a reply other than 2xx.
type statusError struct {
	status       int
	host, reason string
}

func (s statusError) Error() string {
	text := fmt.Sprintf("status %d from %s: %s", s.status, s.host, s.reason)
	switch s.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + " (check the credentials and their rights)"
	case http.StatusTooManyRequests:
		return text + " (ask less often, or raise the rate limit)"
	default:
		return text
	}
}

// reasonOf takes the message out of a Kubernetes Status. Any other body is its own reason.
func reasonOf(body []byte) string {
	var status struct{ Kind, Message string }
	if json.Unmarshal(body, &status) == nil && status.Kind == "Status" && status.Message != "" {
		return status.Message
	}
	return string(body)
}

func hasStatus(err error, statuses ...int) bool {
	failed, ok := errors.AsType[statusError](err)
	return ok && slices.Contains(statuses, failed.status)
}
