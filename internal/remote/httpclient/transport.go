package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

const (
	connectTimeout = 30 * time.Second
	// lookupTimeout leaves time for the request where DNS is silent and only a proxy resolves names.
	lookupTimeout  = 2 * time.Second
	maxHeaderBytes = 256 << 10
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func newTransport(dial dialFunc, proxy proxyFunc, skipVerify bool) *http.Transport {
	return &http.Transport{
		Proxy:       proxy,
		DialContext: dial,
		//nolint:gosec // Only where the user's spec asks for it.
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: skipVerify},
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, a dead HTTP/2 connection would swallow every later request.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		MaxResponseHeaderBytes: maxHeaderBytes,
		MaxIdleConns:           100,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        90 * time.Second,
	}
}

var dialAny = (&net.Dialer{Timeout: connectTimeout}).DialContext

// dial checks the address that each socket is about to connect to, so that a name cannot resolve differently between
// the check and the connection.
func (p Policy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	to := newEndpoint(host, port)
	if err := p.checkHost(to); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		peer, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return refusedError{to, notAName}
		}
		return p.checkAddress(to, peer.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}

// policyTransport applies the policy to every request of one Route, redirects included.
type policyTransport struct {
	*Clients
	transports
	// trustedHost is the host and port of the route's address, if the operator gave that address.
	trustedHost string
	// routeProxy goes through the route's proxy. It is nil when the route has none.
	routeProxy *http.Transport
}

func (t policyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	transport, err := t.choose(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // The contract of a RoundTripper.
		}
		return nil, err
	}
	return transport.RoundTrip(req)
}

func (t policyTransport) choose(req *http.Request) (*http.Transport, error) {
	proxied := cmp.Or(t.routeProxy, t.unchecked)
	if t.trustedHost != "" && req.URL.Host == t.trustedHost {
		return proxied, nil
	}
	if t.routeProxy == nil {
		if proxy, err := t.envProxy(req); err != nil || proxy == nil {
			return t.checked, err
		}
	}
	return proxied, t.checkBehindProxy(req.Context(), req.URL)
}

// checkBehindProxy checks a host that a proxy will dial, by every address that it resolves to here.
func (c *Clients) checkBehindProxy(ctx context.Context, u *url.URL) error {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	to := newEndpoint(u.Hostname(), cmp.Or(u.Port(), port))
	if err := c.policy.checkHost(to); err != nil || !isName(to.host) {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := c.lookup(limited, "ip", u.Hostname())
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil || len(ips) == 0 {
		return c.policy.checkUnresolved(to)
	}
	for _, ip := range ips {
		if err := c.policy.checkAddress(to, ip); err != nil {
			return err
		}
	}
	return nil
}
