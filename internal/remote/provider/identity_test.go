package provider

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assert.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func untouched(t *testing.T) string {
	t.Helper()
	return serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a user's server was sent:\n%s", dump(r)) })
}

// cloudController has credentials for both clouds.
func cloudController(t *testing.T) *Identity {
	t.Helper()
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS",
		writeFile(t, googleKeyFile(serve(t, answer(`{"access_token": "controller-token", "expires_in": 3600}`)))))
	t.Setenv("AWS_ACCESS_KEY_ID", "controller-id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", planted)
	return identityAt(t, untouched(t))
}

// roundTrip stands in for the whole network, so that a vendor's address is seen and never dialled.
type roundTrip func(*http.Request) string

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(f(r)))}, nil
}

func TestTheControllersCredentialsGoOnlyToTheVendor(t *testing.T) {
	const (
		workspace = "https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-12ab"
		dualStack = "https://aps-workspaces.eu-west-1.api.aws/workspaces/ws-12ab"
		project   = "https://monitoring.googleapis.com/v1/projects/shop/location/global/prometheus"
	)
	identity := cloudController(t)
	for name, tc := range map[string]struct{ address, wantURL, wantAuthorization string }{
		"cloudwatch": {"https://user.test", "https://monitoring.eu-west-1.amazonaws.com/",
			"Credential=controller-id/"},
		"stackdriver": {"https://user.test", "https://monitoring.googleapis.com/v3/projects/shop/timeSeries:query",
			"Bearer controller-token"},
		"sigv4":      {workspace, workspace + "/api/v1/query?query=up%20%3E%200", "/eu-west-1/aps/aws4_request"},
		"sigv4 IPv6": {dualStack, dualStack + "/api/v1/query?query=", "/eu-west-1/aps/aws4_request"},
		"google":     {project, project + "/api/v1/query?query=up+%3E+0", "Bearer controller-token"},
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects()[strings.Fields(name)[0]]
			d.config.Address, d.config.Headers = tc.address, map[string][]string{
				"x-amz-target": {"Delete"}, "X-User": {"1"},
			}
			provider, query := d.at(t, "")
			// The certificate is no good, so the query works only if the template's TLS settings are left out.
			query.Identity, query.Secret = identity, secretOf(map[string]string{"project": "shop", "ca.crt": "junk"})
			series, err := provider.Query(t.Context(), anywhere().Wrapped(func(http.RoundTripper) http.RoundTripper {
				return roundTrip(func(r *http.Request) string {
					assert.Contains(t, r.Header.Get("Authorization"), tc.wantAuthorization)
					if !strings.HasPrefix(r.URL.String(), tc.wantURL) || r.Header.Get("X-User") != "" ||
						r.Header.Get("X-Amz-Target") == "Delete" {
						t.Errorf("got %s with %v", r.URL, r.Header)
					}
					return d.reply([]track{one("a", "1")}, "")
				})
			}), query)
			wantNumbers(t, series, err, 1)
		})
	}
}

func TestPrometheusLendsNoCredentialsToAUsersAddress(t *testing.T) {
	identity := cloudController(t)
	for _, name := range []string{"sigv4", "google"} {
		provider, query := dialects()[name].at(t, untouched(t))
		query.Identity, query.Secret = identity, secretOf(map[string]string{"other": "key"})
		_, err := provider.Query(t.Context(), anywhere(), query)
		wantError(t, err, "the controller's credentials go only to")
	}
	for address, auth := range map[string]string{
		"http://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1":                         "sigv4",
		"https://aps-workspaces.eu-west-1.amazonaws.com.user.test/workspaces/ws-1":              "sigv4",
		"https://aps-workspaces.eu-west-1.api.aws.user.test/workspaces/ws-1":                    "sigv4",
		"https://aps-workspaces.eu-west-1.on.aws/workspaces/ws-1":                               "sigv4",
		"https://aps-workspaces.s3-eu-west-1.amazonaws.com/workspaces/ws-1":                     "sigv4",
		"https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1/../../scrapers":         "sigv4",
		"https://monitoring.googleapis.com@user.test/v1/projects/a/location/global/prometheus":  "google",
		"https://monitoring.googleapis.com/v1/projects/../location/global/prometheus":           "google",
		"https://monitoring.googleapis.com/v1/projects/a/location/global/prometheus?callback=a": "google",
	} {
		_, err := New(Config{Type: Prometheus, Address: address, Auth: auth, Region: "eu-west-1"})
		wantError(t, err, "the controller's credentials go only to")
	}
}

func TestARegionOrProjectCannotChangeTheEndpoint(t *testing.T) {
	for _, region := range []string{"", "user.test/", "s3-eu-west-1", "eu-west-1.user.test#"} {
		_, err := New(Config{Type: "cloudwatch", Region: region})
		wantError(t, err, "not an AWS region")
	}
	for region, want := range map[string]string{
		"us-gov-west-1": "amazonaws.com", "cn-north-1": "amazonaws.com.cn", "eusc-de-east-1": "amazonaws.eu",
	} {
		if got := awsHost("monitoring", region); !awsRegion.MatchString(region) ||
			got != "monitoring."+region+"."+want {
			t.Errorf("%s is refused, or is at %s", region, got)
		}
	}
	provider, query := dialects()["stackdriver"].at(t, untouched(t))
	query.Secret["project"] = []byte("shop/alertPolicies?")
	_, err := provider.Query(t.Context(), anywhere(), query)
	wantError(t, err, "not a project's id")
}

func TestExternalMetricsAtAnAddressGetNoTokenOfTheControllers(t *testing.T) {
	provider, query := dialects()["external metrics at an address"].at(t,
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != "" {
				t.Errorf("the server was sent %q", got)
			}
			answer(externalMetricsPage([]track{one("a", "1")}, ""))(w, r)
		}))
	query.Secret, query.Identity = nil, identityAt(t, untouched(t))
	series, err := provider.Query(t.Context(), anywhere(), query)
	wantNumbers(t, series, err, 1)
}

func TestAUsersGoogleKeyCallsNothing(t *testing.T) {
	token, err := selfSignedToken([]byte(googleKeyFile(untouched(t))))
	assert.Must(t, err)
	parts := strings.Split(token, ".")
	claims, claimsErr := base64.RawURLEncoding.DecodeString(parts[1])
	signature, signatureErr := base64.RawURLEncoding.DecodeString(parts[2])
	hash := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	assert.Must(t, errors.Join(claimsErr, signatureErr, rsa.VerifyPKCS1v15(&googlePrivateKey().PublicKey, crypto.SHA256,
		hash[:], signature)))
	assert.Contains(t, string(claims), `"iss":"reader@shop.test"`, `"scope":"`+googleReadScope)
	for _, file := range []string{
		`{"type": "external_account", "token_url": %q, "credential_source": {"file": "` + writeFile(t, planted) + `"}}`,
		`{"type": "external_account", "credential_source": {"url": %q}}`,
		`{"type": "authorized_user", "token_uri": %q}`,
		`{"type": "impersonated_service_account", "service_account_impersonation_url": %q}`,
	} {
		_, err := selfSignedToken(fmt.Appendf(nil, file, untouched(t)))
		wantError(t, err, "not a service account's key")
	}
}

// The server signs again what reached it, so any change after signing shows.
func TestSignaturesCoverWhatIsSent(t *testing.T) {
	long := dialects()["sigv4"]
	long.text = strings.Repeat("1 + ", maxGetQuery) + "1"
	for _, tc := range []struct {
		dialect
		service string
	}{{dialects()["cloudwatch"], "monitoring"}, {dialects()["sigv4"], "aps"}, {long, "aps"}} {
		_, err := tc.ask(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			hash, again := sha256.Sum256(body), r.Clone(r.Context())
			at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
			err := sigv4.New().SignRequest(&sigv4.SignRequestInput{
				Request: again, PayloadHash: hash[:], Service: tc.service, Region: "eu-west-1", Time: at,
				Credentials: credentials.Credentials{
					AccessKeyID: "id-" + planted, SecretAccessKey: "key-" + planted, SessionToken: "token-" + planted,
				},
			})
			if got, want := r.Header.Get("Authorization"), again.Header.Get("Authorization"); err != nil ||
				got != want {
				t.Errorf("got %q, want %q (%v)", got, want, err)
			}
			answer(tc.reply(nil, ""))(w, r)
		})
		assert.Must(t, err)
	}
}

func TestCredentialsAreSharedAndRenewedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued atomic.Int64
		var down atomic.Bool
		tokens := credentialCache[int64]{fetch: func(context.Context) (int64, time.Time, error) {
			if time.Sleep(time.Second); down.Load() {
				return 0, time.Time{}, errors.New("the agent is down")
			}
			return issued.Add(1), time.Now().Add(time.Hour), nil
		}}
		wantAfter := func(wait time.Duration, want int64) {
			time.Sleep(wait)
			if got, err := tokens.get(t.Context()); got != want || err != nil {
				t.Errorf("after %s more: got token %d, %v; want %d", wait, got, err, want)
			}
		}
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() { wantAfter(0, 1) })
		}
		callers.Wait()
		wantAfter(57*time.Minute, 1)
		wantAfter(2*time.Minute, 2)
		down.Store(true)
		wantAfter(59*time.Minute, 2)
		time.Sleep(time.Minute)
		_, err := tokens.get(t.Context())
		wantError(t, err, "the agent is down")
	})
}

func TestWithNoIdentityAQuerySaysSo(t *testing.T) {
	provider, query := dialects()["keptn"].at(t, untouched(t))
	query.Identity = nil
	_, err := provider.Query(t.Context(), anywhere(), query)
	wantError(t, err, "only the controller can")
}
