// Package dashboard serves the page of `kubectl haldane dashboard`, and the API behind it.
// That API is private to the page: both are in one binary, and change together.
package dashboard

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
)

//go:embed web
var web embed.FS

// requestTimeout bounds the reads behind one view of a release.
const requestTimeout = 10 * time.Second

// Options say what is shown, and with whose credentials.
type Options struct {
	Config *rest.Config
	// Context names the cluster on the page.
	Context string
	// Namespace is empty for all of them. Selector is one for labels.
	Namespace, Selector string
	// Port is 0 for any that is free.
	Port     uint16
	ReadOnly bool
}

// Server is a dashboard that is listening.
type Server struct {
	options  Options
	listener net.Listener
	key      string
	user     string
	dynamic  dynamic.Interface
	sender   command.Sender
	store    *store
}

// Listen makes sure that the user may list the Canaries, and takes a port on loopback. Call Serve next.
func Listen(ctx context.Context, o Options) (*Server, error) {
	client, err := rest.HTTPClientFor(o.Config)
	if err != nil {
		return nil, err
	}
	s := &Server{options: o, key: rand.Text(), store: newStore()}
	var errs [3]error
	s.dynamic, errs[0] = dynamic.NewForConfigAndClient(o.Config, client)
	s.sender.Kube, errs[1] = kubernetes.NewForConfigAndClient(o.Config, client)
	s.sender.Canaries, errs[2] = versioned.NewForConfigAndClient(o.Config, client)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	first := metav1.ListOptions{LabelSelector: o.Selector, Limit: 1}
	if _, err := s.client(canaryResource).List(ctx, first); err != nil {
		return nil, fmt.Errorf("listing Canaries: %w", err)
	}
	s.user = command.Whoami(ctx, s.sender.Kube)
	if s.listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(o.Port)))); err != nil {
		return nil, fmt.Errorf("%w: choose another --port, or leave it out", err)
	}
	return s, nil
}

// URL is the address to open. It holds the key, in the part that a browser sends to no server.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/#key=%s", s.listener.Addr(), s.key) }

// Serve watches the Canaries and their groups, and answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() { s.store.canaryFeed().watch(ctx, s.client(canaryResource), s.options.Selector) })
	watching.Go(func() { s.store.groupFeed().watch(ctx, s.client(groupResource), s.options.Selector) })

	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: requestTimeout, IdleTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // streams never end by themselves
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) client(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return s.dynamic.Resource(resource).Namespace(s.options.Namespace)
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", assets())
	mux.Handle("GET /api/canaries", s.requireKey(s.streamList))
	mux.Handle("GET /api/canaries/{namespace}/{name}", s.requireKey(s.streamRelease))
	mux.Handle("POST /api/canaries/{namespace}/{name}/commands", s.requireKey(s.sendCommand))
	mux.Handle("GET /api/groups/{namespace}/{name}", s.requireKey(s.streamGroup))
	mux.Handle("POST /api/groups/{namespace}/{name}/commands", s.requireKey(s.sendGroupCommand))
	return requireSameOrigin(mux)
}

// assets serves the page. It holds nothing from the cluster, and so needs no key.
func assets() http.Handler {
	files, _ := fs.Sub(web, "web") // the name is valid
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) == ".js" { // some Windows registries say text/plain, which no browser runs as a module
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		server.ServeHTTP(w, r)
	})
}
