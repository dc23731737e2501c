// Package client is the controller's client for an API server. It is client-go's dynamic client, with
// JSON read in one pass, lists that are never held whole, and rate limits that a rollback bypasses.
// bench_test.go compares the two.
package client

import (
	"bytes"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Client is a dynamic.Interface. As in Flagger, the config's rate limit applies by itself to each
// of three families: built-in kinds, Canaries, and the kinds of routers and scalers.
type Client struct{ builtin, canaries, vendors rest.Interface }

// New returns a client whose families share their connections.
func New(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer{config.NegotiatedSerializer}
	DetectDeadConnections(config)
	limits := newInFlightLimiter(config.Burst)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next, limits} })
	connections, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{}
	for _, family := range []*rest.Interface{&c.builtin, &c.canaries, &c.vendors} {
		SetRateLimiter(config)
		if *family, err = rest.UnversionedRESTClientForConfigAndClient(config, connections); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Resource returns the client for one type.
func (c *Client) Resource(r schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return dynamic.New(c.clientFor(r.Group)).Resource(r)
}

func (c *Client) clientFor(group string) rest.Interface {
	switch {
	case group == v1beta1.SchemeGroupVersion.Group:
		return c.canaries
	case strings.Contains(strings.TrimSuffix(group, ".k8s.io"), "."):
		return c.vendors
	default:
		return c.builtin
	}
}

// serializer reads replies with our decoder, and leaves errors and requests to client-go's.
type serializer struct{ runtime.NegotiatedSerializer }

func (s serializer) DecoderToVersion(d runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return replyDecoder{s.NegotiatedSerializer.DecoderToVersion(d, version)}
}

type replyDecoder struct{ runtime.Decoder }

func (r replyDecoder) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	u, ok := into.(*unstructured.Unstructured)
	if !ok {
		return r.Decoder.Decode(data, defaults, into)
	}
	var err error
	u.Object, err = Fields(data)
	return u, new(u.GroupVersionKind()), err
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Fields returns a JSON object as an unstructured object holds it.
func Fields(data []byte) (map[string]any, error) {
	d := decoders.Get().(*decoder) //nolint:forcetypeassert // the pool holds nothing else
	defer decoders.Put(d)
	return d.reset(bytes.NewBuffer(data)).object()
}
