package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	// exchangeTimeout covers every page of a query. Hosted services are slower than a Prometheus next door.
	exchangeTimeout = 15 * time.Second
	maxRequests     = 50
)

// server is an HTTP API, as a template describes it.
type server struct {
	address    *url.URL
	headers    map[string][]string
	skipVerify bool
}

// newServer falls back on a vendor's address, if it is given one.
func newServer(config Config, fallback string) (server, error) {
	if config.Address == "" {
		if config.Address = fallback; fallback == "" {
			return server{}, errors.New("the provider has no address: give the URL that its API is under")
		}
	}
	address, err := httpclient.ParseURL(config.Address)
	if err != nil {
		return server{}, fmt.Errorf("the provider's address is %w", err)
	}
	return server{address: address, headers: config.Headers, skipVerify: config.InsecureSkipVerify}, nil
}

// exchange is the requests of one query. They share the limits of time and size.
type exchange struct {
	client  *http.Client
	address *url.URL
	header  http.Header
	secrets httpclient.Secrets
	// sign, if set, has the last word on each request.
	sign func(*http.Request) error
	// read takes in a body.
	read func(io.Reader) ([]byte, error)

	deadline        time.Time
	requests, bytes int
}

func newExchange(client *http.Client, address *url.URL) *exchange {
	return &exchange{client: client, address: address, header: http.Header{}, read: io.ReadAll, deadline: time.Now().Add(exchangeTimeout)}
}

// open makes no request.
func (s server) open(clients *httpclient.Clients, certificates httpclient.TLS) (*exchange, error) {
	client, err := clients.For(httpclient.Route{Address: s.address.String(), SkipVerify: s.skipVerify, TLS: certificates, AnyPath: true})
	if err != nil {
		return nil, err
	}
	e := newExchange(client, s.address)
	for name, values := range s.headers {
		for _, value := range values {
			e.header.Add(name, value)
		}
	}
	e.secrets = slices.Concat(httpclient.Credentials(s.address), httpclient.Path(s.address), httpclient.HeaderValues(s.headers))
	return e, nil
}

// openAuthorized is open for a server that takes a bearer token or a password.
func (s server) openAuthorized(clients *httpclient.Clients, query Query) (*exchange, error) {
	e, err := s.open(clients, query.certificates())
	if err != nil {
		return nil, err
	}
	return e, e.authorize(query)
}

func (e *exchange) authorize(query Query) error {
	err := authorize(e.header, query.Secret)
	e.secrets = append(e.secrets, httpclient.HeaderValues(http.Header{"Authorization": e.header["Authorization"]})...)
	return err
}

// credential sets a header whose value is prefix and then a secret.
func (e *exchange) credential(name, prefix, secret string) {
	e.header.Set(name, prefix+secret)
	e.secrets = append(e.secrets, secret)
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

func postJSON[T any](path string, params url.Values, body T) request {
	text, _ := json.Marshal(body) // Every caller passes strings and integers.
	return request{method: http.MethodPost, path: path, params: params, contentType: "application/json", body: text}
}

// send returns the body of a 2xx reply. Any other status is a statusError.
func (e *exchange) send(ctx context.Context, r request) ([]byte, error) {
	if e.requests++; e.requests > maxRequests {
		return nil, fmt.Errorf("the result has more than %d pages: aggregate the query to fewer series", maxRequests)
	}
	ctx, cancel := context.WithDeadlineCause(ctx, e.deadline, fmt.Errorf("no reply from %s within %s", e.address.Host, exchangeTimeout))
	defer cancel()
	req, err := e.build(ctx, r)
	if err != nil {
		return nil, err
	}
	answer, err := receive(e.client, req, e.secrets, e.read)
	if err != nil {
		return nil, err
	}
	if e.bytes += len(answer.body); e.bytes > maxReplyBytes {
		return nil, errTooLarge
	}
	if answer.status/100 != 2 {
		e.secrets = append(e.secrets, answer.bearer)
		return nil, statusError{status: answer.status, host: e.address.Host, reason: e.secrets.Quote(reasonOf(answer.body))}
	}
	return answer.body, nil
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
		err = e.sign(req)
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
		err = e.notAResult()
	}
	return decoded, err
}

func (e *exchange) notAResult() error {
	return fmt.Errorf("the reply from %s is not a query result: check the address", e.address.Host)
}

// failed reports an error that came in a 2xx reply.
func (e *exchange) failed(reason string) error {
	return fmt.Errorf("error from %s: %s", e.address.Host, e.secrets.Quote(reason))
}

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
