package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestRequestsThatHangTakeFewSeatsAndLeaveSomeForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, deployments := newInFlightLimiter(250), requestClass{resource: "deployments", write: true}
		ctx, cancel := context.WithCancel(t.Context())
		var seated, stuck atomic.Int64
		const namespaces, each = 10, 100
		for i := range namespaces * each {
			go func() {
				release, err := s.acquire(ctx, deployments, fmt.Sprint(i%namespaces), func() { stuck.Add(1) })
				defer release()
				if err == nil {
					seated.Add(1)
					<-ctx.Done()
				}
			}()
		}
		<-time.After(time.Second)
		want := int64(othersPerClass*minUnit + namespaces)
		if seated.Load() != want || stuck.Load() < namespaces*each-want {
			t.Errorf("%d are under way, want %d; %d of the rest know that they are stuck",
				seated.Load(), want, stuck.Load())
		}
		for of, namespace := range map[requestClass]string{
			deployments: "healthy", {resource: "routes", write: true}: "0", {"deployments", true, true}: "0",
		} {
			release, _ := s.acquire(ctx, of, namespace, func() { t.Errorf("%v in %s waits", of, namespace); cancel() })
			release()
		}
		cancel()
		if synctest.Wait(); len(s.classes[deployments].namespaces) > 0 {
			t.Error("namespaces with no request are remembered")
		}
	})
}

// lossyConn drops what it is to send once lost is set, as a network does that has lost its other end.
type lossyConn struct {
	net.Conn
	lost *atomic.Bool
}

func (c lossyConn) Write(data []byte) (int, error) {
	if c.lost.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestAWatchOutlastsAConnectionThatFallsSilent(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	var lost atomic.Bool
	client, err := New(&rest.Config{
		Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return lossyConn{conn, &lost}, err
		},
	})
	assert.Must(t, err)
	w, err := client.Watch(t.Context(), secrets, metav1.ListOptions{})
	assert.Must(t, err)
	lost.Store(true)
	select {
	case event, open := <-w.ResultChan():
		if open {
			t.Errorf("the watch gave %v, which would make its reflector list again", event)
		}
	case <-time.After(25 * time.Second):
		t.Fatal("the watch waits for client-go's own ping")
	}
	if _, err := client.Watch(t.Context(), secrets, metav1.ListOptions{}); !errors.Is(err, errNoConnection) {
		t.Errorf("a watch with no connection ended with %v", err)
	}
	lost.Store(false)
	if w, err = client.Watch(t.Context(), secrets, metav1.ListOptions{}); err != nil {
		t.Fatal(err)
	}
	w.Stop()
}
