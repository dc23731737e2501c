// Package load sends a steady, bounded stream of requests to a loopback address, and records what came of each.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haldane-cd/haldane/test/framework/node"
)

const (
	requestTimeout = 10 * time.Second
	// maxInFlight makes the rate fall when replies hang, rather than the process run out of sockets.
	maxInFlight = 256
)

// Options describe the load. It ends at whichever bound comes first.
type Options struct {
	// Host is the Host header, by which the proxy chooses a route.
	Host string
	// Path defaults to /.
	Path   string
	Header http.Header
	// Rate is in requests a second, and defaults to 50.
	Rate int
	// MaxRequests defaults to 100,000, and MaxDuration to 10 minutes.
	MaxRequests int
	MaxDuration time.Duration
}

// Generator is load that was started. Its methods may be called from any goroutine.
type Generator struct {
	client *http.Client
	cancel context.CancelFunc
	done   chan struct{}

	mu       sync.Mutex
	outcomes Outcomes
}

// Start sends GET requests to an address, written ip:port, until a bound is reached, the context ends or Stop
// is called. A slow reply does not delay the next request.
func Start(ctx context.Context, address string, options Options) (*Generator, error) {
	if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback ip:port: use the sandbox's ProxyAddress", address)
	}
	if options.Rate < 0 || options.MaxRequests < 0 || options.MaxDuration < 0 {
		return nil, errors.New("the rate and bounds of load cannot be negative: leave them 0 for the defaults")
	}
	request, err := newRequest(ctx, address, options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(options.MaxDuration, 10*time.Minute))
	g := &Generator{cancel: cancel, done: make(chan struct{}), client: &http.Client{
		Timeout:       requestTimeout,
		Transport:     &http.Transport{MaxIdleConnsPerHost: maxInFlight},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	go g.run(ctx, request, time.Second/time.Duration(cmp.Or(options.Rate, 50)), cmp.Or(options.MaxRequests, 100_000))
	return g, nil
}

func newRequest(ctx context.Context, address string, options Options) (*http.Request, error) {
	path := cmp.Or(options.Path, "/")
	if path[0] != '/' {
		return nil, fmt.Errorf("path %q is relative: begin it with a slash", path)
	}
	// The end of the load must not cut requests short, or they would count as dropped.
	request, err := http.NewRequestWithContext(context.WithoutCancel(ctx), http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Host = options.Host
	if options.Header != nil {
		request.Header = options.Header.Clone()
	}
	return request, nil
}

func (g *Generator) run(ctx context.Context, request *http.Request, gap time.Duration, count int) {
	defer close(g.done)
	defer g.cancel()
	defer g.client.CloseIdleConnections()
	var senders errgroup.Group
	senders.SetLimit(maxInFlight)
	defer func() { _ = senders.Wait() }()

	ticker := time.NewTicker(max(gap, time.Microsecond))
	defer ticker.Stop()
	for sent := 0; sent < count && ctx.Err() == nil; sent++ {
		senders.Go(func() error {
			g.record(g.send(request))
			return nil
		})
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (g *Generator) send(request *http.Request) Outcome {
	outcome := Outcome{Time: time.Now()}
	reply, err := g.client.Do(request.Clone(request.Context()))
	if err == nil {
		outcome.Status = reply.StatusCode
		outcome.Version = reply.Header.Get(node.VersionHeader)
		outcome.Pod = reply.Header.Get(node.PodHeader)
		outcome.Message = reply.Header.Get(node.MessageHeader)
		_, err = io.Copy(io.Discard, reply.Body)
		_ = reply.Body.Close()
	}
	outcome.Duration, outcome.Err = time.Since(outcome.Time), err
	return outcome
}

func (g *Generator) record(outcome Outcome) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outcomes = append(g.outcomes, outcome)
}

// Outcomes returns the requests that have ended so far, in the order that they ended. It is cheap to call
// often, because the result shares memory with the generator: do not change it.
func (g *Generator) Outcomes() Outcomes {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clip(g.outcomes)
}

// Wait returns every outcome, once the load has ended and the last request with it.
func (g *Generator) Wait() Outcomes {
	<-g.done
	return g.Outcomes()
}

// Stop ends the load, and waits. It may be called more than once.
func (g *Generator) Stop() Outcomes {
	g.cancel()
	return g.Wait()
}
