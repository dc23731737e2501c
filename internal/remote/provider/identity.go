package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/rest"
)

var errNoIdentity = errors.New("only the controller can make this query, since it takes the controller's own credentials")

// Identity is who the controller is to its API server and to its cloud. A provider may use it only at
// an address that no template can choose, and with none of a template's headers or TLS settings.
// It is safe for concurrent use.
type Identity struct {
	apiServer *url.URL
	// own carries the controller's credentials to the API server, and anonymous carries none.
	own, anonymous *http.Client

	aws    renewed[credentials.Credentials]
	google renewed[string]
}

// NewIdentity makes no request. A cloud is first asked for credentials when a query needs them.
func NewIdentity(cluster *rest.Config) (*Identity, error) {
	apiServer, _, urlErr := rest.DefaultServerUrlFor(cluster)
	own, ownErr := apiClient(cluster)
	anonymous, anonymousErr := apiClient(rest.AnonymousClientConfig(cluster))
	if err := errors.Join(urlErr, ownErr, anonymousErr); err != nil {
		return nil, fmt.Errorf("making an API client for metric providers: %w", err)
	}
	return &Identity{
		apiServer: apiServer, own: own, anonymous: anonymous,
		aws:    renewed[credentials.Credentials]{cloud: "AWS", obtain: defaultAWSCredentials},
		google: renewed[string]{cloud: "Google", obtain: defaultGoogleToken},
	}, nil
}

// apiClient follows no redirect, since its transport would put the credentials on that request too.
func apiClient(config *rest.Config) (*http.Client, error) {
	transport, err := rest.TransportFor(config)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, err
}

// asController opens an exchange with the API server.
func (i *Identity) asController() (*exchange, error) {
	if i == nil {
		return nil, errNoIdentity
	}
	return newExchange(i.own, i.apiServer), nil
}

// asBearer opens an exchange with the API server in which a user's token stands alone.
func (i *Identity) asBearer(token string) (*exchange, error) {
	e, err := i.asController()
	if err == nil {
		e.client = i.anonymous
		e.credential("Authorization", "Bearer ", token)
	}
	return e, err
}

// renewMargin is under the few minutes before expiry at which the clouds' agents have new credentials.
const renewMargin = 2 * time.Minute

// renewed keeps a cloud's credentials until they are about to expire. Callers share one renewal.
type renewed[T any] struct {
	cloud string
	// obtain may return a zero expiry, to be asked each time.
	obtain func(context.Context) (value T, expiry time.Time, err error)

	flight singleflight.Group
	mu     sync.Mutex
	value  T
	expiry time.Time
}

func (r *renewed[T]) held() (value T, left time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.value, time.Until(r.expiry)
}

func (r *renewed[T]) get(ctx context.Context) (T, error) {
	if value, left := r.held(); left > renewMargin {
		return value, nil
	}
	var err error
	select {
	case result := <-r.flight.DoChan("", func() (any, error) { return nil, r.renew(ctx) }):
		err = result.Err
	case <-time.After(exchangeTimeout): // Not every token source heeds a context.
		err = fmt.Errorf("no reply within %s", exchangeTimeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	value, left := r.held()
	if err != nil && left <= 0 {
		return value, fmt.Errorf("the controller has no %s credentials: give its service account some, or put keys in a Secret: %w", r.cloud, err)
	}
	return value, nil
}

// renew outlives the caller that started it, since others may be waiting.
func (r *renewed[T]) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exchangeTimeout)
	defer cancel()
	value, expiry, err := r.obtain(ctx)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.value, r.expiry = value, expiry
	}
	return err
}
