// Package manager is the controller as a process: its flags, logs, HTTP routes and leader election.
package manager

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haldane-cd/haldane/internal/controller"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/version"
)

// Main is the whole process, and returns its exit code. The first SIGINT or SIGTERM stops it
// cleanly, and a second at once.
func Main() int {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stop()
		<-signals
		os.Exit(1)
	}()
	limitMemory()
	if os.Getenv("GOGC") == "" {
		paceCollector(ctx)
	}
	go returnMemory(ctx)
	if err := start(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "haldane:", err)
		return 1
	}
	return 0
}

// start runs the controller until ctx ends, and returns nil if it then stopped cleanly.
func start(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) error {
	c, err := parse(args, getenv, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	}
	if err != nil {
		return err
	}
	var commit string
	if c.Version, commit = version.Get(); c.printVersion {
		_, err := fmt.Fprintf(stdout, "Haldane version %s revision %s\n", c.Version, commit)
		return err
	}
	log, err := newLogger(c, stderr)
	if err != nil {
		return err
	}
	if c.abortRuns {
		return abortRuns(ctx, c, log)
	}
	if c.removeFinalizers {
		return removeFinalizers(ctx, c, log)
	}
	log.Info("Starting Haldane", zap.String("version", c.Version), zap.String("revision", commit), zap.String("provider", c.Provider))
	for _, message := range c.warnings {
		log.Warn(message)
	}
	if _, err := registry.Lookup(c.Provider); err != nil {
		log.Warn("Canaries must set spec.provider, since -mesh-provider cannot be used", zap.Error(err))
	}
	if err := run(ctx, c, log); err != nil && ctx.Err() == nil {
		return err
	}
	log.Info("Stopped")
	return nil
}

func run(ctx context.Context, c config, log *zap.Logger) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cluster, err := c.restConfig()
	if err != nil {
		return err
	}
	if err := preflight(ctx, c, cluster, log); err != nil {
		return err
	}
	if c.Sharing.ControllerNamespace == "" && c.inPod() {
		if c.Sharing.ControllerNamespace, err = podNamespace(); err != nil {
			return err
		}
	}
	if shared := c.Sharing.ControllerNamespace; shared != "" {
		log.Info("Every Canary may use the providers in namespace " + shared)
	}
	identity, err := newIdentity()
	if err != nil {
		return err
	}
	for {
		if err := runTerm(ctx, c, cluster, identity, log); !errors.Is(err, errOutage) {
			return err
		}
		log.Info("The API server is back, and the Lease is still ours: starting over")
	}
}

// runTerm runs a controller with caches of its own, until ctx or its term as leader ends.
func runTerm(ctx context.Context, c config, cluster *rest.Config, identity string, log *zap.Logger) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Everything but the Lease goes through connections that end with the term.
	t, fenced := &term{now: time.Now}, rest.CopyConfig(cluster)
	fenced.Dial = t.dial
	if c.Mesh, err = c.meshConfig(ctx, fenced); err != nil {
		return err
	}
	c.MeshApart = c.Mesh != nil && c.Mesh.Host != cluster.Host
	registry := prometheus.NewRegistry()
	ctrl, err := controller.New(ctx, fenced, c.Options, log, registry)
	if err != nil {
		return err
	}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), leaderGauge(ctrl))
	stopServing, err := serve(ctx, c, routes(ctrl, registry), log)
	if err != nil {
		return err
	}
	defer stopServing()
	if !c.leaderElection {
		ctrl.Run(ctx)
		return nil
	}
	l, err := newLock(c.lease(), identity, cluster, t)
	if err != nil {
		return err
	}
	if err = lead(ctx, l, ctrl, log); errors.Is(err, errLost) && stillHeld(ctx, l, log) {
		return errOutage
	}
	return err
}

func (c config) restConfig() (*rest.Config, error) {
	var cluster *rest.Config
	var err error
	if c.inPod() {
		cluster, err = rest.InClusterConfig()
	} else {
		cluster, err = clientcmd.BuildConfigFromFlags(c.master, c.kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("no cluster to talk to: %w: outside a pod, pass -kubeconfig", err)
	}
	cluster.QPS, cluster.Burst = float32(c.qps), c.burst
	cluster.UserAgent = kube.FieldManager + "/" + c.Version
	if c.Shard.Sharded() {
		cluster.UserAgent += " shard/" + c.Shard.Name
	}
	return cluster, nil
}
