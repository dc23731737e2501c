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
		Proxy:               proxy,
		DialContext:         dial,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: skipVerify}, //nolint:gosec // Only where the user's spec asks for it.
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

func dialAny(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
}

// dial judges the very address that each socket is about to connect to, so a name cannot
// change its meaning between the check and the connection.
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
			return refusal{to, notAName}
		}
		return p.check(to, peer.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}

// guard applies the policy to every request of one Route, redirects included.
type guard struct {
	*Clients
	transports
	// trustedHost is the host and port of the route's address, if the operator gave that address.
	trustedHost string
	// own goes through the route's proxy. It is nil when the route has none.
	own *http.Transport
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	transport, err := g.choose(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // The contract of a RoundTripper.
		}
		return nil, err
	}
	return transport.RoundTrip(req)
}

func (g guard) choose(req *http.Request) (*http.Transport, error) {
	proxied := cmp.Or(g.own, g.open)
	if g.trustedHost != "" && req.URL.Host == g.trustedHost {
		return proxied, nil
	}
	if g.own == nil {
		if proxy, err := g.envProxy(req); err != nil || proxy == nil {
			return g.direct, err
		}
	}
	return proxied, g.checkBehindProxy(req.Context(), req.URL)
}

// checkBehindProxy judges a host that a proxy will dial, by every address that it has here.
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
		if err := c.policy.check(to, ip); err != nil {
			return err
		}
	}
	return nil
}
