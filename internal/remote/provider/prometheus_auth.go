package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	authSigV4  = "sigv4"
	authGoogle = "google"
)

// The addresses of the clouds' managed Prometheus services. They match whole, so that a template can add no user info, path or parameter.
var (
	awsWorkspace     = regexp.MustCompile(`^https://((aps-workspaces(?:-fips)?)\.([-a-z0-9]+)\.[-a-z.]+)/workspaces/ws-[-0-9a-f]+/?$`)
	googlePrometheus = regexp.MustCompile(`^https://monitoring\.googleapis\.com/v1/projects/` + googleProject + `/location/global/prometheus/?$`)
)

// cloudAuth is how a Prometheus in a cloud wants its requests signed.
type cloudAuth struct {
	kind, region string
	// managed is true if the address is the cloud's own service, to which the controller's credentials may go.
	managed bool
}

// newCloudAuth returns nil for a Prometheus that has no auth.
func newCloudAuth(config Config, address *url.URL) (*cloudAuth, error) {
	auth := &cloudAuth{kind: config.Auth, region: config.Region}
	switch config.Auth {
	case "":
		return nil, nil
	case authGoogle:
		auth.managed = googlePrometheus.MatchString(address.String())
	case authSigV4:
		if parts := awsWorkspace.FindStringSubmatch(address.String()); parts != nil {
			host, service, region := parts[1], parts[2], parts[3]
			auth.managed = isAWSHost(host, service, region)
			auth.region = cmp.Or(auth.region, region)
		}
		if !awsRegion.MatchString(auth.region) {
			return nil, errNoRegion
		}
	default:
		return nil, fmt.Errorf("auth %q is not known: use %s or %s", config.Auth, authSigV4, authGoogle)
	}
	if !auth.managed && !config.HasSecret {
		return nil, auth.refusal()
	}
	return auth, nil
}

func (a *cloudAuth) refusal() error {
	const only = "the controller's credentials go only to "
	if a.kind == authSigV4 {
		return errors.New(only + "https://aps-workspaces.REGION.amazonaws.com/workspaces/ID: use that address, " +
			"or a Secret that has aws_access_key_id and aws_secret_access_key")
	}
	return errors.New(only + googleMonitoring + "/v1/projects/ID/location/global/prometheus: use that address, or a Secret that has serviceAccountKey")
}

// lends says whether the query would be signed with the controller's credentials.
func (a *cloudAuth) lends(query Query) bool {
	return a.kind == authSigV4 && !query.hasAWSKeys() || a.kind == authGoogle && !query.hasGoogleKey()
}

func (a *cloudAuth) sign(req *http.Request, query Query) (httpclient.Secrets, error) {
	if a.kind == authGoogle {
		token, err := googleToken(req.Context(), query)
		req.Header.Set("Authorization", "Bearer "+token)
		return httpclient.Secrets{token}, err
	}
	signer, err := newAWSSigner(req.Context(), query, "aps", a.region)
	if err != nil {
		return nil, err
	}
	return signer.secrets(), signer.sign(req)
}

// secure puts the credentials on a request that is otherwise complete. It returns the client to send
// it with, and what must stay out of messages.
func (p prometheus) secure(clients *httpclient.Clients, req *http.Request, query Query) (_ *http.Client, secrets httpclient.Secrets, err error) {
	route := p.route
	route.TLS = query.certificates()
	if p.cloud != nil && p.cloud.lends(query) {
		if !p.cloud.managed {
			return nil, nil, p.cloud.refusal()
		}
		route = httpclient.Route{Address: route.Address}
		for name := range p.headers {
			if http.CanonicalHeaderKey(name) != "Content-Type" {
				req.Header.Del(name)
			}
		}
	}
	if p.cloud != nil {
		secrets, err = p.cloud.sign(req, query)
	} else {
		err = authorize(req.Header, query.Secret)
		secrets = httpclient.HeaderValues(http.Header{"Authorization": req.Header["Authorization"]})
	}
	if err != nil {
		return nil, nil, err
	}
	client, err := clients.For(route)
	return client, slices.Concat(secrets, httpclient.Credentials(p.address), httpclient.Path(p.address), httpclient.HeaderValues(p.headers)), err
}
