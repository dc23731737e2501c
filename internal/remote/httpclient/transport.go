package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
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

func dialAny(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
}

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

// maxPEMBytes holds any public bundle of authorities, and bounds the work that one request can ask for.
const maxPEMBytes = 512 << 10

// TLS is what one route adds to the handshake, in PEM. The fields are named after the keys of a TLS Secret.
type TLS struct {
	// CA is trusted besides the system's authorities.
	CA []byte
	// Certificate and Key identify the client.
	Certificate, Key []byte
}

func (t TLS) hasClientCertificate() bool { return len(t.Certificate)+len(t.Key) > 0 }

func (t TLS) empty() bool { return len(t.CA) == 0 && !t.hasClientCertificate() }

// config builds the client's configuration. Its errors repeat nothing of the PEM data.
func (t TLS) config(skipVerify bool) (*tls.Config, error) {
	if len(t.CA)+len(t.Certificate)+len(t.Key) > maxPEMBytes {
		return nil, errors.New("ca.crt, tls.crt and tls.key are larger than 512 KiB: keep only the certificates that " +
			"are needed")
	}
	config := &tls.Config{InsecureSkipVerify: skipVerify} //nolint:gosec // Only where the user's spec asks for it.
	if len(t.CA) > 0 {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(t.CA) {
			return nil, errors.New("ca.crt holds no certificate: give it in PEM")
		}
	}
	if t.hasClientCertificate() {
		pair, err := tls.X509KeyPair(t.Certificate, t.Key)
		if err != nil {
			return nil, errors.New("tls.crt and tls.key are not a certificate and its key: give both, in PEM, " +
				"with no passphrase")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// withTLS returns a copy with transports of its own. They keep no connection, so that no other user's request travels
// on one that was opened with this certificate or this CA.
func (t policyTransport) withTLS(route Route) (policyTransport, error) {
	config, err := route.TLS.config(route.SkipVerify)
	if err != nil {
		return policyTransport{}, err
	}
	t.transports = transports{checked: newTransport(t.policy.dial, nil, false), unchecked: newTransport(dialAny,
		t.envProxy, false)}
	for _, transport := range []*http.Transport{t.checked, t.unchecked, t.routeProxy} {
		if transport != nil {
			transport.TLSClientConfig, transport.DisableKeepAlives = config.Clone(), true
		}
	}
	return t, nil
}

// stayOnHost is checkRedirect for a client with a certificate. It follows no redirect to another host, which could ask
// for that certificate.
func stayOnHost(req *http.Request, via []*http.Request) error {
	if req.URL.Host != via[0].URL.Host {
		return errors.New("a redirect to another host is not followed with a client certificate: " +
			"use that host as the address")
	}
	return checkRedirect(req, via)
}
