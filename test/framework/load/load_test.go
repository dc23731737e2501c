package load

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

func serve(t *testing.T, handler http.HandlerFunc, options Options) *Generator {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	g, err := Start(t.Context(), server.Listener.Addr().String(), options)
	assert.Must(t, err)
	return g
}

func TestDropsAreToldFromAppErrors(t *testing.T) {
	var received atomic.Int32
	outcomes := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // or the client would retry the aborted request
		n := received.Add(1) % 4
		if n < 2 {
			w.Header().Set(node.PodHeader, "web-1")
			w.Header().Set(node.VersionHeader, r.Host+r.URL.Path+r.Header.Get("Group"))
		}
		if n == 3 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader([]int{200, 500, 502}[n])
	}, Options{Host: "shop", Path: "/cart/", Header: http.Header{"Group": {"beta"}}, Rate: 1000, MaxRequests: 8}).Wait()

	if len(outcomes) != 8 || len(outcomes.Dropped()) != 4 || len(outcomes.AppErrors()) != 2 ||
		outcomes.Share("shop/cart/beta") != 0.5 {
		t.Errorf("got %v", outcomes)
	}
	if at := outcomes[3].Time; len(outcomes.Since(at))+len(outcomes.Before(at)) != 8 ||
		len(outcomes.Since(time.Now())) != 0 {
		t.Errorf("Since and Before do not divide %v", outcomes)
	}
}

func TestTheEndOfLoadLetsRequestsFinish(t *testing.T) {
	arrived, release := make(chan struct{}, 1), make(chan struct{})
	g := serve(t, func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}, Options{MaxRequests: 1})
	<-arrived
	g.cancel()
	close(release)
	if outcomes := g.Stop(); len(outcomes) != 1 || outcomes[0].Dropped() {
		t.Errorf("got %v", outcomes)
	}
}

func TestLoadIsBoundedInTime(t *testing.T) {
	g := serve(t, func(http.ResponseWriter, *http.Request) {}, Options{Rate: 1, MaxDuration: 200 * time.Millisecond})
	if outcomes := g.Wait(); len(outcomes) > 1 {
		t.Errorf("got %v", outcomes)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, options := range []Options{{Rate: -1}, {Path: "cart"}} {
		if _, err := Start(t.Context(), server.Listener.Addr().String(), options); err == nil {
			t.Errorf("%+v is accepted", options)
		}
	}
	if _, err := Start(t.Context(), "", Options{}); err == nil {
		t.Error("an empty address is accepted")
	}
}
