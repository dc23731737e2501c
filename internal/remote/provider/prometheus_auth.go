package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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

// newCloudPrometheus returns a Prometheus whose requests are signed for a cloud.
func newCloudPrometheus(s server) (Provider, error) {
	p := prometheus{server: s}
	switch p.Auth {
	case authGoogle:
		p.managed = googlePrometheus.MatchString(p.address.String())
	case authSigV4:
		if parts := awsWorkspace.FindStringSubmatch(p.address.String()); parts != nil {
			host, service, region := parts[1], parts[2], parts[3]
			p.managed, p.Region = isAWSHost(host, service, region), cmp.Or(p.Region, region)
		}
		if !awsRegion.MatchString(p.Region) {
			return nil, errNoRegion
		}
	default:
		return nil, fmt.Errorf("auth %q is not known: use %s or %s", p.Auth, authSigV4, authGoogle)
	}
	if !p.managed && !p.HasSecret {
		return nil, p.errNotManaged()
	}
	return p, nil
}

func (p prometheus) errNotManaged() error {
	const only = "the controller's credentials go only to "
	if p.Auth == authSigV4 {
		return errors.New(only + "https://aps-workspaces.REGION.amazonaws.com/workspaces/ID: use that address, " +
			"or a Secret that has aws_access_key_id and aws_secret_access_key")
	}
	return errors.New(only + googleMonitoring +
		"/v1/projects/ID/location/global/prometheus: use that address, or a Secret that has serviceAccountKey")
}

// connect starts an exchange for one request, with the credentials that the query calls for.
func (p prometheus) connect(ctx context.Context, clients *httpclient.Clients, query Query) (e *exchange, err error) {
	e = p.prepare()
	// The address is as it was configured, since the operator's trust goes by that text.
	route := httpclient.Route{Address: p.Address, SkipVerify: p.InsecureSkipVerify, TLS: query.certificates()}
	// With no keys of its own for this cloud, the query takes the controller's credentials.
	if p.Auth == authSigV4 && !query.hasAWSKeys() || p.Auth == authGoogle && !query.hasGoogleKey() {
		if !p.managed {
			return nil, p.errNotManaged()
		}
		route = httpclient.Route{Address: p.Address}
		maps.DeleteFunc(e.header, func(name string, _ []string) bool { return name != "Content-Type" })
	}
	switch p.Auth {
	case "":
		err = e.authorize(query)
	case authGoogle:
		err = e.authorizeGoogle(ctx, query)
	default:
		err = e.authorizeAWS(ctx, query, "aps", p.Region)
	}
	if err != nil {
		return nil, err
	}
	e.began, e.timeout = time.Now(), prometheusTimeout // The wait for credentials has its own limit.
	e.client, err = clients.For(route)
	return e, err
}
