package provider

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func pemOf(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// mutualTLS starts a server that demands one client certificate, and returns a Secret that satisfies both sides.
func mutualTLS(t *testing.T, handler http.Handler) (address string, secret map[string][]byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	assert.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	assert.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	assert.Must(t, err)
	secret = map[string][]byte{"tls.crt": pemOf("CERTIFICATE", certificate), "tls.key": pemOf("PRIVATE KEY", key)}

	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM(secret["tls.crt"])
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	secret["ca.crt"] = pemOf("CERTIFICATE", server.Certificate().Raw)
	return server.URL, secret
}

func TestConformanceOfMutualTLS(t *testing.T) {
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		if d.inCluster {
			return
		}
		address, certificates := mutualTLS(t, answer(d.reply([]track{one("a", "1")}, "")))
		provider, query := d.at(t, address)
		maps.Copy(query.Secret, certificates)
		series, err := provider.Query(t.Context(), anywhere(), query)
		wantNumbers(t, series, err, 1)
	})
}

// The queries share their clients, so a connection that outlived the first would let the others through.
func TestCertificatesServeOnlyTheirOwnQuery(t *testing.T) {
	address, whole := mutualTLS(t, answer(prometheusPage([]track{one("a", "1")}, "")))
	provider, query := dialects()["prometheus"].at(t, address)
	clients := anywhere()
	query.Secret = whole
	series, err := provider.Query(t.Context(), clients, query)
	wantNumbers(t, series, err, 1)

	for want, secret := range map[string]map[string][]byte{
		"unknown authority":           nil,
		"":                            {"ca.crt": whole["ca.crt"]}, // The server's refusal has no one wording.
		"ca.crt holds no certificate": {"ca.crt": []byte(planted)},
		"give both":                   {"ca.crt": whole["ca.crt"], "tls.crt": whole["tls.crt"]},
	} {
		query.Secret = secret
		_, err := provider.Query(t.Context(), clients, query)
		wantError(t, err, want)
	}
}

func TestAClientCertificateFollowsNoRedirectToAnotherHost(t *testing.T) {
	address, secret := mutualTLS(t, http.RedirectHandler(untouched(t), http.StatusFound))
	provider, query := dialects()["prometheus"].at(t, address)
	query.Secret = secret
	_, err := provider.Query(t.Context(), anywhere(), query)
	wantError(t, err, "not followed with a client certificate")
}
