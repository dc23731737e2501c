// Package httpclient makes HTTP requests to addresses that users supply, keeps them to the hosts
// that the operator allows, and turns what comes back into text that is safe to put in an Event.
package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
)

const maxRedirects = 10

var errTooManyRedirects = fmt.Errorf("more than %d redirects", maxRedirects)

// Clients holds the connections that hooks, checks and alerts share. It is safe for concurrent use.
type Clients struct {
	policy                 Policy
	verifying, unverifying transports
	envProxy               proxyFunc
	lookup                 lookupFunc
	wrap                   func(http.RoundTripper) http.RoundTripper
}

// transports are kept apart, so that no checked request reuses a connection that was never checked.
type transports struct {
	// checked checks each address that it dials, and uses no proxy.
	checked *http.Transport
	// unchecked dials only the operator's own servers and proxies.
	unchecked *http.Transport
}

type (
	proxyFunc  func(*http.Request) (*url.URL, error)
	lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)
)

// NewClients returns clients that follow policy and the proxy environment variables.
func NewClients(policy Policy) *Clients {
	return newClients(policy, http.ProxyFromEnvironment, net.DefaultResolver.LookupNetIP)
}

func newClients(policy Policy, envProxy proxyFunc, lookup lookupFunc) *Clients {
	c := &Clients{policy: policy, envProxy: envProxy, lookup: lookup}
	c.verifying, c.unverifying = c.newTransports(false), c.newTransports(true)
	return c
}

func (c *Clients) newTransports(skipVerify bool) transports {
	return transports{
		checked: newTransport(c.policy.dial, nil, skipVerify), unchecked: newTransport(dialAny, c.envProxy, skipVerify),
	}
}

// Route says how to reach a server. Its URLs are as they were configured, since trust goes by the text.
type Route struct {
	Address string
	// Proxy, if set, replaces the proxy environment variables.
	Proxy      string
	SkipVerify bool
	TLS        TLS
	// AnyPath says that requests go to paths of a user's choosing, which trust in Address does not cover.
	AnyPath bool
}

// For returns a client for a route, cheaply. The client has no time limit: put one on the context.
func (c *Clients) For(route Route) (*http.Client, error) {
	address, err := ParseURL(route.Address)
	if err != nil {
		return nil, fmt.Errorf("the address is %w", err)
	}
	transport := policyTransport{Clients: c, transports: c.verifying}
	if route.SkipVerify {
		transport.transports = c.unverifying
	}
	if !route.AnyPath && containsURL(c.policy.trusted, route.Address) {
		transport.trustedHost = address.Host
	}
	if route.Proxy != "" {
		if transport.routeProxy, err = c.proxyTransport(route); err != nil {
			return nil, err
		}
	}
	if len(route.TLS.CA) > 0 || route.TLS.hasClientCertificate() {
		if err := transport.useTLS(route); err != nil {
			return nil, err
		}
	}
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	if route.TLS.hasClientCertificate() {
		client.CheckRedirect = stayOnHost
	}
	if c.wrap != nil {
		client.Transport = c.wrap(transport)
	}
	return client, nil
}

// Wrapped returns clients that send through the transport that wrap builds around the policy's.
func (c *Clients) Wrapped(wrap func(next http.RoundTripper) http.RoundTripper) *Clients {
	wrapped := *c
	wrapped.wrap = wrap
	return &wrapped
}

// proxyTransport returns a transport for a route's own proxy. It keeps no connection: HTTP/2 pools them by server
// alone, so on a shared transport one user's proxy would carry other users' requests.
func (c *Clients) proxyTransport(route Route) (*http.Transport, error) {
	proxy, err := ParseProxy(route.Proxy)
	if err != nil {
		return nil, fmt.Errorf("the proxy is %w", err)
	}
	dial := c.policy.dial
	if containsURL(c.policy.trustedProxies, route.Proxy) {
		dial = dialAny
	}
	transport := newTransport(dial, http.ProxyURL(proxy), route.SkipVerify)
	transport.DisableKeepAlives = true
	return transport, nil
}

// checkRedirect keeps credentials with the server that they were meant for. net/http would pass
// on custom headers, and the previous URL as the Referer. They stay off if the chain comes back,
// or the other server could aim them at any path of the first.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errTooManyRedirects
	}
	req.Header.Del("Referer")
	first := via[0].URL
	left := func(hop *http.Request) bool {
		return hop.URL.Host != first.Host || (first.Scheme == "https" && hop.URL.Scheme != "https")
	}
	if !left(req) && !slices.ContainsFunc(via, left) {
		return nil
	}
	for name := range req.Header {
		if name != "Content-Type" {
			delete(req.Header, name)
		}
	}
	return nil
}

// ParseURL accepts an absolute HTTP or HTTPS URL. Its error does not repeat the input.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("not a URL of the form http://host or https://host")
	}
	return u, nil
}

// ParseProxy accepts the URL of an HTTP, HTTPS or SOCKS proxy. Its error does not repeat the input.
func ParseProxy(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) || u.Hostname() == "" {
		return nil, errors.New("not a URL of the form http://host, https://host or socks5://host")
	}
	return u, nil
}

// Cause strips the URL that net/http puts in front of every error, and whatever wraps a refusal by the policy.
func Cause(err error) error {
	if refused, ok := errors.AsType[refusedError](err); ok {
		return refused
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
