package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// healthCheck is a metric that prometheus answers.
const healthCheck = `metrics: [{name: healthy, query: 'healthy{app="NAME"}', thresholdRange: {min: 1}}]`

// prometheus stands in for a real one, so that the time of the first failing answer is known.
type prometheus struct {
	url    string
	server *http.Server

	mu sync.Mutex
	// firstFailures holds, for each app that is to fail, when a query first got the failing answer, or zero.
	firstFailures map[string]time.Time
	// unanswered holds the apps whose queries get an error.
	unanswered sets.Set[string]
}

func servePrometheus(ctx context.Context) (*prometheus, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &prometheus{url: "http://" +
		listener.Addr().String(), firstFailures: map[string]time.Time{}, unanswered: sets.New[string]()}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }() // it returns when closed
	context.AfterFunc(ctx, func() { _ = p.server.Close() })
	return p, nil
}

func (p *prometheus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	app, value := strings.TrimSuffix(strings.TrimPrefix(r.FormValue("query"), `healthy{app="`), `"}`), 1
	p.mu.Lock()
	if at, failing := p.firstFailures[app]; failing {
		if value = 0; at.IsZero() {
			p.firstFailures[app] = time.Now()
		}
	}
	unanswered := p.unanswered.Has(app)
	p.mu.Unlock()
	if unanswered {
		http.Error(w, "overloaded", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w,
		`{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[%d,"%d"]}]}}`,
		time.Now().Unix(), value)
}

// closeIdleConnections closes the idle connections.
func (p *prometheus) closeIdleConnections() {
	p.server.SetKeepAlivesEnabled(false)
	p.server.SetKeepAlivesEnabled(true)
}

func (p *prometheus) failQueries(app string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unanswered.Insert(app)
}

func (p *prometheus) failChecks(app string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.firstFailures[app] = time.Time{}
}

func (p *prometheus) firstFailure(app string) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.firstFailures[app]
}
