// Package loadtester is a webhook receiver that makes load, runs tests and holds manual gates.
//
// In a cluster it is two processes in two pods. The server takes requests, checks them against Canaries and keeps the
// gates. The worker runs the tasks, which are any tenant's code, and so has none of the server's credentials. Run by
// hand with no flags, one process does both and checks nothing.
package loadtester

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"github.com/haldane-cd/haldane/internal/loadtester/process"
	"github.com/haldane-cd/haldane/internal/logging"
	"github.com/haldane-cd/haldane/internal/version"
)

const (
	// readTimeout limits the reading of a request, not the wait for its task.
	readTimeout = 30 * time.Second
	// idleTimeout is longer than the controller's, so that a hook's POST, which is not sent again, never meets a
	// closing connection.
	idleTimeout = 2 * time.Minute
	// shutdownGrace is how long the callers of killed tasks get to read their replies.
	shutdownGrace = 3 * time.Second
)

// Main is the whole process, and returns its exit code. SIGINT or SIGTERM ends it and all its tasks.
func Main() int {
	process.Supervise()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := start(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "haldane-loadtester:", err)
		return 1
	}
	return 0
}

func start(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) error {
	c, err := parse(args, getenv, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	}
	if err != nil {
		return err
	}
	release, commit := version.Get()
	if c.printVersion {
		_, err := fmt.Fprintf(stdout, "Haldane load tester version %s revision %s\n", release, commit)
		return err
	}
	log, err := logging.New(c.log, stderr)
	if err != nil {
		return err
	}
	log.Info("Starting the load tester", zap.String("version", release), zap.String("revision", commit))
	if runsTasks := c.workerURL == ""; runsTasks {
		if err := process.Prepare(); err != nil {
			return err
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if c.serverURL != "" {
		tasks := newRunner(limits{capacity: math.MaxInt}, log, nil) // the server limits and counts tasks
		wk := &worker{serverURL: c.serverURL, client: newPeerClient(), tasks: tasks}
		return serve(ctx, c, withProbes(registry, wk), tasks, log)
	}
	if !c.token.required() && !c.confirmHooks {
		log.Warn("Whoever reaches this port can run commands and open gates: set -confirm-hooks or -token-file")
	}
	s, err := newServer(ctx, c, log, registry)
	if err != nil {
		return err
	}
	return serve(ctx, c, withProbes(registry, s), s.tasks, log)
}

// withProbes answers /healthz and /metrics, to anyone, and passes the rest to next.
func withProbes(registry prometheus.Gatherer, next http.Handler) http.HandlerFunc {
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/healthz":
			ok.write(w)
		case "/metrics":
			metrics.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// serve returns once ctx has ended and no task is left.
func serve(ctx context.Context, c config, handler http.Handler, tasks *runner, log *zap.Logger) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(c.bindAddress, c.port))
	if err != nil {
		return fmt.Errorf("%w: choose another -port", err)
	}
	log.Info("Serving HTTP", zap.Stringer("address", listener.Addr()))
	server := &http.Server{Handler: handler, ReadTimeout: readTimeout, IdleTimeout: idleTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	tasks.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // the grace is over
	}
	log.Info("Stopped")
	return err
}
