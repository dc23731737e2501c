package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	authSigV4  = "sigv4"
	authGoogle = "google"
)

// The addresses of the clouds' managed Prometheus services. They match whole, so that a template can add no user info,
// path or parameter.
var (
	awsWorkspace = regexp.MustCompile(
		`^https://((aps-workspaces(?:-fips)?)\.([-a-z0-9]+)\.[-a-z.]+)/workspaces/ws-[-0-9a-f]+/?$`)
	googlePrometheus = regexp.MustCompile(`^https://monitoring\.googleapis\.com/v1/projects/` + googleProject +
		`/location/global/prometheus/?$`)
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
		return nil, auth.errNotManaged()
	}
	return auth, nil
}

func (a *cloudAuth) errNotManaged() error {
	const only = "the controller's credentials go only to "
	if a.kind == authSigV4 {
		return errors.New(only + "https://aps-workspaces.REGION.amazonaws.com/workspaces/ID: use that address, " +
			"or a Secret that has aws_access_key_id and aws_secret_access_key")
	}
	return errors.New(only + googleMonitoring +
		"/v1/projects/ID/location/global/prometheus: use that address, or a Secret that has serviceAccountKey")
}

// usesControllerCredentials reports whether the query has no keys of its own for this cloud.
func (a *cloudAuth) usesControllerCredentials(query Query) bool {
	return a.kind == authSigV4 && !query.hasAWSKeys() || a.kind == authGoogle && !query.hasGoogleKey()
}

// connect starts an exchange for one request, with the credentials that the query calls for.
func (p prometheus) connect(ctx context.Context, clients *httpclient.Clients, query Query) (e *exchange, err error) {
	e = p.prepare()
	route := httpclient.Route{Address: p.rawAddress, SkipVerify: p.skipVerify, TLS: query.certificates()}
	if p.cloud != nil && p.cloud.usesControllerCredentials(query) {
		if !p.cloud.managed {
			return nil, p.cloud.errNotManaged()
		}
		route = httpclient.Route{Address: p.rawAddress}
		maps.DeleteFunc(e.header, func(name string, _ []string) bool { return name != "Content-Type" })
	}
	switch {
	case p.cloud == nil:
		err = e.authorize(query)
	case p.cloud.kind == authGoogle:
		err = e.authorizeGoogle(ctx, query)
	default:
		err = e.authorizeAWS(ctx, query, "aps", p.cloud.region)
	}
	if err != nil {
		return nil, err
	}
	e.began, e.timeout = time.Now(), prometheusTimeout // The wait for credentials has its own limit.
	e.client, err = clients.For(route)
	return e, err
}
