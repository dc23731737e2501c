package node

import (
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
)

// lag delays the changes to one namespace's endpoints, and keeps their order.
type lag struct {
	by time.Duration

	mu sync.Mutex
	// last is closed once the latest change has been made.
	last chan struct{}
}

// LagEndpoints makes a namespace's EndpointSlices learn of each change to a pod so much later, from now on.
// It may be called once for a namespace.
func (n *Node) LagEndpoints(namespace string, by time.Duration) {
	l := &lag{by: by, last: make(chan struct{})}
	close(l.last)
	n.lags.put(cache.ObjectName{Namespace: namespace}, l)
}

// applyAfterLag makes a change to the endpoints of a namespace, after its lag if it has one.
func (n *Node) applyAfterLag(namespace string, change func()) {
	l, ok := n.lags.get(cache.ObjectName{Namespace: namespace})
	if !ok {
		change()
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	previous, done := l.last, make(chan struct{})
	l.last = done
	time.AfterFunc(l.by, func() {
		<-previous
		change()
		close(done)
	})
}
