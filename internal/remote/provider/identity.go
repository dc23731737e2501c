package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

var errNoIdentity = errors.New("only the controller can make this query, " +
	"since it takes the controller's own credentials")

// NeedsController reports whether the message of a failed query says that no other program can make it.
func NeedsController(message string) bool { return strings.Contains(message, errNoIdentity.Error()) }

// Identity holds the controller's own credentials, for its API server and its cloud. A provider may use it only at an
// address that no template can choose, and with none of a template's headers or TLS settings. It is safe for concurrent
// use.
type Identity struct {
	apiServer *url.URL
	// authenticated carries the controller's credentials to the API server, and anonymous carries none.
	authenticated, anonymous *http.Client

	aws    credentialCache[credentials.Credentials]
	google credentialCache[string]
}

// NewIdentity builds the API clients, and makes no request. A cloud is first asked for credentials when a query needs
// them.
func NewIdentity(cluster *rest.Config) (*Identity, error) {
	apiServer, _, urlErr := rest.DefaultServerUrlFor(cluster)
	own, ownErr := apiClient(cluster)
	anonymous, anonymousErr := apiClient(rest.AnonymousClientConfig(cluster))
	if err := errors.Join(urlErr, ownErr, anonymousErr); err != nil {
		return nil, fmt.Errorf("making an API client for metric providers: %w", err)
	}
	return &Identity{
		apiServer: apiServer, authenticated: own, anonymous: anonymous,
		aws:    credentialCache[credentials.Credentials]{cloud: "AWS", fetch: defaultAWSCredentials},
		google: credentialCache[string]{cloud: "Google", fetch: defaultGoogleToken},
	}, nil
}

// apiClient returns a client for the API server. It follows no redirect, since its transport would put the credentials
// on that request too.
func apiClient(config *rest.Config) (*http.Client, error) {
	transport, err := rest.TransportFor(config)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}, err
}

// asController opens an exchange with the API server.
func (i *Identity) asController() (*exchange, error) {
	if i == nil {
		return nil, errNoIdentity
	}
	return newExchange(i.authenticated, i.apiServer), nil
}

// openCloud starts an exchange with a cloud's API, which takes either a user's keys or the controller's identity.
// It uses the template's address, headers and TLS settings only for a query that brings its own keys.
func openCloud(clients *httpclient.Clients, config Config, endpoint string, q Query, ownKeys bool) (*exchange, error) {
	certificates := q.certificates()
	if !ownKeys {
		config, certificates = Config{}, httpclient.TLS{}
	}
	s, err := newServer(config, endpoint)
	if err != nil {
		return nil, err
	}
	return s.open(clients, certificates)
}

// renewMargin is how long before expiry credentials are renewed. The clouds' agents have new ones a few minutes before.
const renewMargin = 2 * time.Minute

// credentialCache keeps a cloud's credentials until they are about to expire. Callers share one renewal.
type credentialCache[T any] struct {
	cloud string
	// fetch may return a zero expiry, to be called each time.
	fetch func(context.Context) (value T, expiry time.Time, err error)

	flight singleflight.Group
	mu     sync.Mutex
	value  T
	expiry time.Time
}

func (c *credentialCache[T]) cached() (value T, left time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, time.Until(c.expiry)
}

func (c *credentialCache[T]) get(ctx context.Context) (T, error) {
	if value, left := c.cached(); left > renewMargin {
		return value, nil
	}
	var err error
	select {
	case result := <-c.flight.DoChan("", func() (any, error) { return nil, c.renew(ctx) }):
		err = result.Err
	case <-time.After(exchangeTimeout): // Not every token source honours a context.
		err = fmt.Errorf("no reply within %s", exchangeTimeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	value, left := c.cached()
	if err != nil && left <= 0 {
		return value, fmt.Errorf("the controller has no %s credentials: give its service account some, "+
			"or put keys in a Secret: %w", c.cloud, err)
	}
	return value, nil
}

// renew fetches new credentials. It outlives the caller that started it, since others may be waiting.
func (c *credentialCache[T]) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exchangeTimeout)
	defer cancel()
	value, expiry, err := c.fetch(ctx)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.value, c.expiry = value, expiry
	}
	return err
}
