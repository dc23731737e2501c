package kube

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAnInformerStopsWhenItsSubscriptionIsDone(t *testing.T) {
	done, ended := make(chan struct{}), make(chan struct{})
	var once sync.Once
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		once.Do(func() {
			close(done)
			<-r.Context().Done()
			close(ended)
		})
	}))
	t.Cleanup(server.Close)
	api, err := client.New(&rest.Config{Host: server.URL})
	assert.Must(t, err)
	Informers(t.Context(), api)(Subscription{Resource: things.Resource, Done: done})
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Error("its request is still open")
	}
}
