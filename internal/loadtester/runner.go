package loadtester

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
)

var (
	errBusy = refuse(http.StatusTooManyRequests,
		"the load tester runs as many tasks as it may: try again, or raise its -max-tasks")
	errOverShare = refuse(http.StatusTooManyRequests,
		"this namespace has its share of the load tester's tasks, and the rest are kept for others: "+
			"try again, or raise its -max-tasks")
	errShutdown   = refuse(http.StatusServiceUnavailable, "the load tester is shutting down")
	errCallerGone = errors.New("killed, since the caller hung up: the hook's timeout may be too short")
	errDuplicate  = errors.New("the same task is running")
)

// killedError is the error of a task that did not end by itself.
type killedError struct{ error }

func (e killedError) Unwrap() error { return e.error }

// limits say how many tasks may run, and for how long.
type limits struct {
	capacity int
	// fairShare admits a namespace's task only while it has fewer running than there are free slots. One namespace can
	// so take half, and each that follows takes half of what is left.
	fairShare bool
	// grace is added to each task's time limit, so that a worker kills it first and sends its output.
	grace time.Duration
}

// runner bounds the number and the life of tasks. It is safe for concurrent use.
type runner struct {
	limits
	log      *zap.Logger
	active   prometheus.Gauge
	finished *prometheus.CounterVec

	mu      sync.Mutex
	running map[*task]context.CancelCauseFunc
	stopped bool
	idle    sync.WaitGroup
}

// newRunner returns a runner with no tasks. It exports no series if registry is nil.
func newRunner(l limits, log *zap.Logger, registry prometheus.Registerer) *runner {
	metrics := promauto.With(registry)
	return &runner{
		limits: l, log: log, running: map[*task]context.CancelCauseFunc{},
		active: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "haldane_loadtester_tasks_running", Help: "Tasks under way.",
		}),
		finished: metrics.NewCounterVec(
			prometheus.CounterOpts{Name: "haldane_loadtester_tasks_total", Help: "Tasks that have ended."},
			[]string{"type", "outcome"}),
	}
}

// background starts t and does not wait for it, unless its Canary has the same task running.
func (r *runner) background(t task) error {
	wait, err := r.start(context.Background(), t)
	switch {
	case errors.Is(err, errDuplicate):
		return nil
	case err != nil:
		return err
	}
	go func() { _, _ = wait() }() // the outcome is logged and counted
	return nil
}

// start begins t, which is killed when caller ends. Unless there is an error, wait must be called.
func (r *runner) start(caller context.Context, t task) (wait func() (output string, err error), err error) {
	ctx, kill, err := r.admit(&t)
	if err != nil {
		return nil, err
	}
	forgetCaller := context.AfterFunc(caller, func() { kill(errCallerGone) })
	deadline := time.AfterFunc(t.limit+r.grace, func() {
		kill(fmt.Errorf("killed after %v, the load tester's -timeout", t.limit))
	})
	release := func() {
		forgetCaller()
		deadline.Stop()
		r.release(&t)
	}
	do, err := t.start(ctx)
	if err != nil {
		release()
		return nil, err
	}
	return func() (string, error) {
		defer release()
		return r.execute(ctx, t, do)
	}, nil
}

// stop kills every task, waits for them, and admits no more.
func (r *runner) stop() {
	r.mu.Lock()
	r.stopped = true
	for _, kill := range r.running {
		kill(errShutdown)
	}
	r.mu.Unlock()
	r.idle.Wait()
}

// admit takes a slot for t, which release gives back.
func (r *runner) admit(t *task) (context.Context, context.CancelCauseFunc, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil, nil, errShutdown
	}
	own := 0
	for other := range r.running {
		if t.duplicates(other) {
			return nil, nil, errDuplicate
		}
		if other.canary.Namespace == t.canary.Namespace {
			own++
		}
	}
	switch free := r.capacity - len(r.running); {
	case free <= 0:
		return nil, nil, errBusy
	case r.fairShare && own >= free:
		return nil, nil, errOverShare
	}
	ctx, kill := context.WithCancelCause(context.Background())
	r.running[t] = kill
	r.active.Inc()
	r.idle.Add(1)
	return ctx, kill, nil
}

func (r *runner) release(t *task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[t](nil)
	delete(r.running, t)
	r.active.Dec()
	r.idle.Done()
}

// execute does a task's work, and logs and counts its outcome. It logs no command line or URL, since these often hold
// credentials.
func (r *runner) execute(ctx context.Context, t task, do work) (string, error) {
	log := r.log.With(zap.Stringer("canary", t.canary), zap.String("type", t.kind))
	log.Debug("Task started")

	var output tailBuffer
	began := time.Now()
	err := do(&output)
	if err != nil && ctx.Err() != nil {
		err = killedError{context.Cause(ctx)}
	}
	outcome, level := "succeeded", zap.InfoLevel
	if _, is := errors.AsType[killedError](err); is {
		outcome, level = "killed", zap.WarnLevel
	} else if err != nil {
		outcome, level = "failed", zap.WarnLevel
	}
	if t.logOutput || err != nil {
		log = log.With(zap.Stringer("output", &output))
	}
	log.Log(level, "Task "+outcome, zap.Duration("took", time.Since(began)), zap.Error(err))
	r.finished.WithLabelValues(t.kind, outcome).Inc()
	return output.String(), err
}

const (
	maxOutputBytes = 32 << 10
	// eventBytes is about as much of a reply as fits in an Event.
	eventBytes = 400
)

// tailBuffer keeps the last maxOutputBytes written to it, since a verdict comes last.
type tailBuffer struct {
	kept  []byte
	total int64
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.total += int64(len(p))
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-maxOutputBytes):]
	return len(p), nil
}

func (t *tailBuffer) String() string {
	if dropped := t.total - int64(len(t.kept)); dropped > 0 {
		return fmt.Sprintf("[%d bytes dropped]\n%s", dropped, t.kept)
	}
	return string(t.kept)
}

// tailFirst puts the end of a long output before the whole, since an Event quotes only the start of a reply.
func tailFirst(output string) string {
	if len(output) <= eventBytes {
		return output
	}
	return "..." + strings.ToValidUTF8(output[len(output)-eventBytes:], "") + "\n\nOutput:\n" + output
}
