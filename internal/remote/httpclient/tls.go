package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
)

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

// config builds the client's configuration. Its errors repeat nothing of the PEM data.
func (t TLS) config(skipVerify bool) (*tls.Config, error) {
	if len(t.CA)+len(t.Certificate)+len(t.Key) > maxPEMBytes {
		return nil, errors.New("ca.crt, tls.crt and tls.key are larger than 512 KiB: " +
			"keep only the certificates that are needed")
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

// useTLS gives t transports of its own. They keep no connection, so that no other user's request travels on one that
// was opened with this certificate or this CA.
func (t *policyTransport) useTLS(route Route) error {
	config, err := route.TLS.config(route.SkipVerify)
	if err != nil {
		return err
	}
	t.transports = t.newTransports(false)
	for _, transport := range []*http.Transport{t.checked, t.unchecked, t.routeProxy} {
		if transport != nil {
			transport.TLSClientConfig, transport.DisableKeepAlives = config.Clone(), true
		}
	}
	return nil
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
