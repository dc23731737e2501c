// Package serviceproxy lets a program outside the cluster ask the servers that the controller asks inside it.
//
// An address that names a Service goes through the API server's service proxy, unless the user has
// given another way to it. Any other address is dialled as it is, under the controller's default host policy.
package serviceproxy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// The flag through which a command takes the forwards of Clients. Errors name it.
const (
	ForwardFlag      = "prometheus"
	ForwardFlagUsage = "`[HOST=]URL` at which this machine reaches an address inside the cluster, " +
		"such as a port-forward. Without HOST it stands for all of them, and is sent no credential. May be repeated."
)

// Clients returns clients for metric providers, and makes no request. A Service's bare name is looked up in namespace,
// which is the controller's and may be empty. forwardFlags holds the values of ForwardFlag.
func Clients(cluster *rest.Config, namespace string, forwardFlags []string) (*httpclient.Clients, error) {
	forwards, err := parseForwards(forwardFlags)
	if err != nil {
		return nil, err
	}
	proxy, err := newServiceProxy(cluster)
	if err != nil {
		return nil, err
	}
	return httpclient.NewClients(httpclient.Policy{}).Wrapped(func(direct http.RoundTripper) http.RoundTripper {
		return transport{namespace: namespace, forwards: forwards, proxy: proxy, direct: direct}
	}), nil
}

// parseForwards returns each URL by its host, which is empty for the one that stands for all.
func parseForwards(values []string) (map[string]*url.URL, error) {
	forwards := map[string]*url.URL{}
	for _, value := range values {
		host, address, found := strings.Cut(value, "=")
		if !found || strings.Contains(host, "/") {
			host, address = "", value
		}
		to, err := httpclient.ParseURL(address)
		if err != nil {
			return nil, fmt.Errorf("--%s is %w, with or without HOST= in front", ForwardFlag, err)
		}
		forwards[strings.ToLower(host)] = to
	}
	return forwards, nil
}

type transport struct {
	namespace string
	forwards  map[string]*url.URL
	proxy     serviceProxy
	direct    http.RoundTripper
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	refuse := func(format string, args ...any) (*http.Response, error) {
		if req.Body != nil {
			_ = req.Body.Close() // The contract of a RoundTripper.
		}
		return nil, unreachablef(format, args...)
	}
	host := strings.ToLower(req.URL.Hostname())
	if to := cmp.Or(t.forwards[strings.ToLower(req.URL.Host)], t.forwards[host]); to != nil {
		return t.forward(to, req)
	}
	service, isService := ServiceOf(req.URL, t.namespace)
	switch {
	case !isService && !isLocal(host):
		return t.direct.RoundTrip(req)
	case hasCredentials(req.Header):
		return refuse("%s takes credentials, which are sent only where you say: forward a port to it, "+
			"and pass --%s %s=URL", host, ForwardFlag, host)
	case t.forwards[""] != nil:
		return t.forward(t.forwards[""], req)
	case !isService:
		return t.direct.RoundTrip(req)
	case service.Namespace == "":
		return refuse("%s is a Service in the controller's namespace, which is not known: pass --%s URL",
			host, ForwardFlag)
	default:
		return t.proxy.send(service, req)
	}
}

// forward keeps the path of the address, below that of the URL.
func (t transport) forward(to *url.URL, req *http.Request) (*http.Response, error) {
	moved := retarget(req, to, "")
	if password, ok := to.User.Password(); ok {
		moved.SetBasicAuth(to.User.Username(), password)
	}
	return t.direct.RoundTrip(moved)
}

// retarget aims a request below a base URL and a prefix, which no ".." in its path can leave.
func retarget(req *http.Request, base *url.URL, prefix string) *http.Request {
	moved := req.Clone(req.Context())
	moved.Host = ""
	moved.URL = &url.URL{
		Scheme: base.Scheme, Host: base.Host, RawQuery: req.URL.RawQuery,
		Path: path.Join("/", base.Path, prefix, path.Join("/", req.URL.Path)),
	}
	return moved
}

// plainHeaders are known to hold no credential, and to mean nothing to the API server.
var plainHeaders = []string{"Accept", "Accept-Encoding", "Content-Type", "User-Agent", "X-Scope-Orgid", "Thanos-Tenant"}

func hasCredentials(header http.Header) bool {
	for name := range header {
		if !slices.Contains(plainHeaders, http.CanonicalHeaderKey(name)) {
			return true
		}
	}
	return false
}

// unreachableMark is in every error that comes of being outside the cluster, and that the controller may not have.
const unreachableMark = "not reachable from here: "

// unreachablef returns an error that Unreachable finds.
func unreachablef(format string, args ...any) error {
	return fmt.Errorf(unreachableMark+format, args...)
}

// Unreachable finds, in the message of a failed query, why it was not sent.
func Unreachable(message string) (reason string, found bool) {
	_, reason, found = strings.Cut(message, unreachableMark)
	return reason, found
}

// The flag without which a command reads no Secret.
const (
	SecretsFlag      = "use-secrets"
	SecretsFlagUsage = "Read the Secret of each MetricTemplate, and send it from this machine to that " +
		"template's provider"
)

// Secrets returns a reader of Secrets that asks the API server once for each, however many queries need it.
// It never gives out a token for the cluster: whoever labelled that for sharing meant the controller.
func Secrets(client kubernetes.Interface) func(context.Context, types.NamespacedName) (map[string][]byte, error) {
	var mu sync.Mutex
	read := map[types.NamespacedName]*corev1.Secret{}
	return func(ctx context.Context, name types.NamespacedName) (map[string][]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if read[name] == nil {
			secret, err := client.CoreV1().Secrets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			switch {
			case err != nil:
				return nil, unreachablef("%v", err)
			case secret.Type == corev1.SecretTypeServiceAccountToken:
				return nil, unreachablef("Secret %s holds a service account's token, which is never sent from here",
					name)
			}
			read[name] = secret
		}
		return read[name].Data, nil
	}
}
