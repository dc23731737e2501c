package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"path"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"

	"github.com/haldane-cd/haldane/internal/fair"
)

// Collection is the objects of one type in a namespace, or in all if that is empty.
type Collection struct {
	schema.GroupVersionResource
	Kind, Namespace string
	// PerCanary is true of a collection that only one Canary watches.
	PerCanary bool
}

// Each lists a collection, and calls take with each object as it arrives. It returns the list's own metadata.
func (c *Client) Each(
	ctx context.Context, of Collection, options metav1.ListOptions, take func(*unstructured.Unstructured),
) (meta metav1.ListMeta, err error) {
	body, err := c.stream(ctx, of, options)
	if err != nil {
		return meta, err
	}
	defer func() { _ = body.Close() }()
	d := new(decoder).reset(body)
	item := func() error {
		fields, err := d.objectForCache()
		if err == nil {
			// Items of built-in lists have neither.
			fields["apiVersion"], fields["kind"] = of.GroupVersion().String(), of.Kind
			take(&unstructured.Unstructured{Object: fields})
		}
		return err
	}
	err = d.members(func(name string) error {
		switch {
		case name == "items" && d.json.PeekKind() == '[':
			return d.between('[', ']', item)
		case name == "metadata":
			fields, err := d.object()
			return errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &meta))
		default:
			return d.json.SkipValue()
		}
	})
	return meta, err
}

// reconnect retries after a connection that was cut. Most errors from Watch make an informer list everything again.
var reconnect = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 5}

// Watch is like the dynamic client's, except that it drops what managedFields says of list items.
func (c *Client) Watch(ctx context.Context, of Collection, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	var body io.ReadCloser
	err := retry.OnError(reconnect, func(err error) bool {
		return ctx.Err() == nil && (net.IsProbableEOF(err) || net.IsTimeout(err))
	}, func() (err error) {
		body, err = c.stream(ctx, of, options)
		return err
	})
	if body == nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(watchDecoder{new(decoder).reset(body), body}, reporter), nil
}

func (c *Client) stream(ctx context.Context, of Collection, options metav1.ListOptions) (io.ReadCloser, error) {
	root := path.Join("apis", of.Group)
	if of.Group == "" {
		root = "api"
	}
	b := priorityBucket // every pass waits for the caches, a rollback's too
	if of.PerCanary {
		b, ctx = perCanaryBucket, fair.WithNamespace(ctx, of.Namespace)
	}
	ctx = context.WithValue(context.WithValue(ctx, bucketKey{}, b), streamKey{}, true)
	ctx, cancel := connectWithin(ctx, connectTimeout)
	body, err := c.clientFor(of.Group).Get().AbsPath(root, of.Version).
		NamespaceIfScoped(of.Namespace, of.Namespace != "").Resource(of.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		MaxRetries(0).Stream(ctx) // the reflector paces its own retries, and must know of an outage
	if err != nil {
		if errors.Is(context.Cause(ctx), errNoConnection) {
			err = errNoConnection
		}
		cancel()
		return nil, err
	}
	return cancelOnClose{body, cancel}, nil
}

// connectTimeout ends a wait for a connection, whose packets an outage may be dropping while the kernel backs off.
// The next request dials anew. The dial itself goes on, so a connection that is only slow is used by a later one.
const connectTimeout = 2 * time.Second

// errNoConnection is a refusal to the reflector, which then goes on from where it was, and does not list again.
var errNoConnection = fmt.Errorf("no connection to the API server within %s: %w", connectTimeout, syscall.ECONNREFUSED)

// connectWithin returns a context that ends if its request has to wait that long for a connection.
func connectWithin(ctx context.Context, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(math.MaxInt64, func() { cancel(errNoConnection) })
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { timer.Reset(limit) },
		GotConn: func(httptrace.GotConnInfo) { timer.Stop() },
	}), func() { timer.Stop(); cancel(nil) }
}

// cancelOnClose is a body that ends its request's context.
type cancelOnClose struct {
	io.ReadCloser
	cancel func()
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}

// watchDecoder is a watch.Decoder.
type watchDecoder struct {
	*decoder
	body io.Closer
}

func (e watchDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var action string
	var object unstructured.Unstructured
	err := e.members(func(name string) (err error) {
		if name == "object" {
			object.Object, err = e.objectForCache()
			return err
		}
		value, err := e.value()
		if name == "type" {
			action, _ = value.(string)
		}
		return err
	})
	for errors.Unwrap(err) != nil { // the watcher tells a stream that was cut from a bad one by the bare error
		err = errors.Unwrap(err)
	}
	if net.IsHTTP2ConnectionLost(err) {
		err = io.EOF
	}
	return watch.EventType(action), &object, err
}

func (e watchDecoder) Close() { _ = e.body.Close() }
