package loadtester

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	minRate, maxRate = 0.01, 1000
	maxConcurrency   = 200
)

// loadTask reads the metadata of a task of type http, and reports all that is wrong with it.
func loadTask(m metadata, limit time.Duration) (task, error) {
	l := load{body: m["body"]}
	t := task{identity: fmt.Sprintf("%q", m), logOutput: true}
	var errs [8]error
	l.request, errs[0] = loadRequest(m)
	l.rate, errs[1] = m.number("rate", 10, minRate, maxRate)
	l.duration, errs[2] = m.duration("duration", time.Minute, limit)
	l.concurrency, errs[3] = bounded(m, "concurrency", "a whole number", 10, 1, maxConcurrency, strconv.Atoi)
	l.requestTimeout, errs[4] = m.duration("requestTimeout", 10*time.Second, limit)
	l.keepAlive, errs[5] = m.boolean("keepAlive", true)
	l.maxFailurePercent, errs[6] = m.number("maxFailurePercent", 0, 0, 100)
	t.blocking, errs[7] = m.boolean("blocking", false)
	t.start = func(ctx context.Context) (work, error) {
		return func(output io.Writer) error { return l.run(ctx, output) }, nil
	}
	return t, errors.Join(errs[:]...)
}

// loadRequest builds the request to send. Its error ends up in an Event, and so quotes neither the URL nor a header.
func loadRequest(m metadata) (*http.Request, error) {
	request, err := http.NewRequest(strings.ToUpper(cmp.Or(m["method"], http.MethodGet)), m["url"], nil)
	if err != nil || request.URL.Hostname() == "" || (request.URL.Scheme != "http" && request.URL.Scheme != "https") {
		return nil, errors.New("metadata.url or metadata.method is wrong: give an http:// or https:// URL, " +
			"and a method such as GET")
	}
	for i, line := range strings.Split(m["headers"], "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("line %d of metadata.headers is wrong: write one `Name: value` on each line", i+1)
		}
		request.Header.Add(name, strings.TrimLeft(value, " \t"))
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	request.Header.Set("User-Agent", cmp.Or(request.Header.Get("User-Agent"), "haldane-loadtester"))
	return request, nil
}

// load is one request, sent again and again at a steady rate.
type load struct {
	request                  *http.Request
	body                     string
	rate                     float64
	concurrency              int
	duration, requestTimeout time.Duration
	keepAlive                bool
	maxFailurePercent        float64
}

// run sends at least one request, and lets those under way finish when the duration is over.
func (l load) run(ctx context.Context, output io.Writer) error {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		DisableKeepAlives: !l.keepAlive, MaxIdleConnsPerHost: l.concurrency, MaxConnsPerHost: l.concurrency,
	}
	defer transport.CloseIdleConnections()
	client := &http.Client{
		Transport: transport, Timeout: l.requestTimeout,
		// Load goes where the hook says, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var results loadResults
	var workers sync.WaitGroup
	due := make(chan struct{})
	for range l.concurrency {
		workers.Go(func() {
			for range due {
				if err := l.send(ctx, client); ctx.Err() == nil {
					results.add(err)
				}
			}
		})
	}
	l.schedule(ctx, due)
	workers.Wait()

	summary := fmt.Sprintf("%d sent, %d failed", results.sent, results.failed)
	if results.lastFailure != nil {
		summary += fmt.Sprintf(", the last with %v", results.lastFailure)
	}
	_, _ = fmt.Fprintln(output, summary) // output is in memory
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case float64(results.failed)*100 > l.maxFailurePercent*float64(results.sent):
		return fmt.Errorf("more than %v%% of requests failed", l.maxFailurePercent)
	}
	return nil
}

// schedule sends a value for each request that is due, then closes the channel. One that no worker is free for is
// dropped, so a target that recovers from a stall is not hit with the backlog.
func (l load) schedule(ctx context.Context, due chan<- struct{}) {
	defer close(due)
	ctx, cancel := context.WithTimeout(ctx, l.duration)
	defer cancel()
	ticker := time.NewTicker(time.Duration(float64(time.Second) / l.rate))
	defer ticker.Stop()
	due <- struct{}{}
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		select {
		case due <- struct{}{}:
		case <-ctx.Done():
			return
		}
	}
}

func (l load) send(ctx context.Context, client *http.Client) error {
	request := l.request.Clone(ctx)
	if l.body != "" {
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(l.body)), int64(len(l.body))
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // it is always a *url.Error, whose URL can hold credentials
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return err
}

// loadResults counts outcomes. Only add is safe for concurrent use.
type loadResults struct {
	mu           sync.Mutex
	sent, failed int
	lastFailure  error
}

func (r *loadResults) add(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent++
	if err != nil {
		r.failed, r.lastFailure = r.failed+1, err
	}
}
