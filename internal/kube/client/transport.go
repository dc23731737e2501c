package client

import (
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/kube/worker"
)

// A connection whose other end has vanished gives no error, and its watches only fall silent. One that has been
// silent for pingAfter is pinged, and is closed if that has no answer within pingTimeout. client-go takes 45 s.
const pingAfter, pingTimeout = 2 * time.Second, 3 * time.Second

// DetectDeadConnections makes the clients of a config notice a dead connection within seconds.
func DetectDeadConnections(config *rest.Config) {
	if config.Dial == nil { // client-go shares its transport between the clients that have none
		config.Dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	config.Wrap(func(rt http.RoundTripper) http.RoundTripper {
		inner := rt
		for wrapper, ok := inner.(utilnet.RoundTripperWrapper); ok; wrapper, ok = inner.(utilnet.RoundTripperWrapper) {
			inner = wrapper.WrappedRoundTripper()
		}
		if base, ok := inner.(*http.Transport); ok {
			base.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout}
		}
		return rt
	})
}

// transport limits the requests under way, and tells a pass when one of its own waits for the API server.
type transport struct {
	next     http.RoundTripper
	inFlight *inFlightLimiter
}

func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if ctx.Value(streamKey{}) == nil {
		waiting := sync.OnceValue(func() func() { return worker.TrackRequest(ctx) })
		defer func() { waiting()() }()
		resource, namespace := parsePath(req.URL.Path)
		of := requestClass{resource: resource, write: req.Method != http.MethodGet, priority: HasPriority(ctx)}
		release, err := t.inFlight.acquire(ctx, of, namespace, func() { waiting() })
		defer release()
		if err != nil {
			if req.Body != nil {
				_ = req.Body.Close()
			}
			return nil, fmt.Errorf("the API server has yet to answer earlier requests for %s: "+
				"look for an admission webhook that hangs: %w", path.Base(resource), err)
		}
		waiting()
	}
	resp, err := t.next.RoundTrip(req)
	// client-go sleeps for as long as this says. A server that is starting asks for 5 s or more, and is ready sooner.
	if err == nil && resp.Header.Get("Retry-After") != "" {
		resp.Header.Set("Retry-After", "1")
	}
	return resp, err
}

// parsePath returns the path of a request's resource, with no namespace or name in it, and its namespace.
func parsePath(urlPath string) (resource, namespace string) {
	group, rest, namespaced := strings.Cut(urlPath, "/namespaces/")
	if !namespaced {
		return path.Dir(urlPath), ""
	}
	namespace, rest, _ = strings.Cut(rest, "/")
	resource, _, _ = strings.Cut(rest, "/")
	return path.Join(group, resource), namespace
}

// streamKey marks the context of a list or a watch for a cache.
type streamKey struct{}
