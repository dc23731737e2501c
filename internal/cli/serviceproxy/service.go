package serviceproxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
)

// maxStatusBytes is more than any refusal by the API server takes.
const maxStatusBytes = 16 << 10

// Service is the Service that an address names.
type Service struct {
	Namespace, Name string
	Scheme, Port    string
}

// ServiceOf reads a host as a pod in a namespace would: name, name.namespace, or name.namespace.svc
// with any cluster domain. A host of two labels is never taken for a public one, since a
// namespace can have the name of a top-level domain.
func ServiceOf(address *url.URL, namespace string) (Service, bool) {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	labels := strings.Split(host, ".")
	switch at := slices.Index(labels, "svc"); {
	case isLocal(host):
		return Service{}, false
	case at == 2 || at == 3: // the second has a pod's name in front
		labels = labels[at-2 : at]
	case len(labels) > 2:
		return Service{}, false
	}
	if slices.ContainsFunc(labels, func(label string) bool { return len(validation.IsDNS1123Label(label)) > 0 }) {
		return Service{}, false
	}
	port := "80"
	if address.Scheme == "https" {
		port = "443"
	}
	port = cmp.Or(address.Port(), port)
	return Service{Name: labels[0], Namespace: append(labels, namespace)[1], Scheme: address.Scheme, Port: port}, true
}

// isLocal reports whether a host may be one server in the cluster and another here.
func isLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (ip.IsLoopback() || ip.IsPrivate())
}

// serviceProxy sends requests through the API server, which keeps the user's credentials from the Service.
type serviceProxy struct {
	server    *url.URL
	transport http.RoundTripper
}

func newServiceProxy(cluster *rest.Config) (p serviceProxy, err error) {
	if p.server, _, err = rest.DefaultServerUrlFor(cluster); err == nil {
		p.transport, err = rest.TransportFor(cluster)
	}
	if err != nil {
		return p, fmt.Errorf("making a client for the service proxy: %w", err)
	}
	return p, nil
}

func (p serviceProxy) send(s Service, req *http.Request) (*http.Response, error) {
	prefix := fmt.Sprintf("api/v1/namespaces/%s/services/%s:%s:%s/proxy", s.Namespace, s.Scheme, s.Name, s.Port)
	resp, err := p.transport.RoundTrip(retarget(req, p.server, prefix))
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	defer func(body io.Closer) { _ = body.Close() }(resp.Body)
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxStatusBytes))
	if err != nil {
		return nil, err
	}
	var status metav1.Status
	fromAPIServer := json.Unmarshal(body, &status) == nil && status.Kind == "Status"
	switch name := "Service " + s.Namespace + "/" + s.Name; {
	case resp.StatusCode < http.StatusBadRequest:
		return nil, unreachablef("%s redirects, which is not followed through the API server: pass --%s URL", name,
			ForwardFlag)
	case !fromAPIServer:
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	case resp.StatusCode == http.StatusForbidden:
		return nil, unreachablef("you may not use services/proxy in namespace %s: get that right, or pass --%s URL",
			s.Namespace, ForwardFlag)
	case resp.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s not found: correct the address", name)
	// A firewall often stands between the control plane and pods.
	case strings.HasPrefix(status.Message, "error trying to reach service"):
		return nil, unreachablef("the API server cannot connect to %s: forward a port to it, and pass --%s URL", name,
			ForwardFlag)
	default:
		return nil, fmt.Errorf("%s: %s", name, status.Message)
	}
}
