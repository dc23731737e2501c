// Demo releases a good and a bad version of a KEDA-scaled app on the sandbox, and shows what happens.
// It exits 0 only if the first was promoted, the second was rolled back, and no request was dropped.
//
// With -manual it releases nothing, and keeps the cluster up for a person to try.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/haldane-cd/haldane/test/framework/haldane"
)

// exitInterrupted is what a shell reports for Ctrl-C.
const exitInterrupted = 130

type options struct {
	keda, manual bool
	good, bad    string
	limit        time.Duration
}

func main() {
	haldane.RunIfChild()
	var o options
	flag.BoolVar(&o.keda, "keda", false, "Run the real KEDA operator too.")
	flag.BoolVar(&o.manual, "manual", false, "Release nothing, and print what to type instead.")
	flag.StringVar(&o.good, "good", "2", "Image `tag` that must be promoted.")
	flag.StringVar(&o.bad, "bad", "bad", "Image `tag` that must be rolled back.")
	flag.DurationVar(&o.limit, "limit", time.Hour, "How long -manual keeps the cluster and its load up.")
	flag.Parse()
	if err := o.validate(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(2)
	}
	os.Exit(run(o))
}

func (o options) validate(args []string) error {
	switch {
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: -help lists the flags", args[0])
	case o.limit <= 0:
		return errors.New("-limit must be above zero, such as 30m")
	case o.good == "" || o.bad == "" || o.good == o.bad:
		return errors.New("-good and -bad must be two different tags")
	}
	return nil
}

func run(o options) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	go whenOrphaned(stop)

	out := newScreen(os.Stdout)
	err := play(ctx, out, o)
	out.show(nil)
	switch {
	case ctx.Err() != nil:
		out.print("", "Interrupted. The cluster is gone.")
		if o.manual {
			return 0 // this is how it is meant to end
		}
		return exitInterrupted
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		return 1
	}
	return 0
}

func play(ctx context.Context, out *screen, o options) (err error) {
	introduce(out, o.keda)
	d, err := start(ctx, out, o.keda)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.stop()) }()

	if o.manual {
		return d.manual(ctx, o.limit)
	}
	return d.tour(ctx, o.good, o.bad)
}

// whenOrphaned calls stop once our parent has gone, since a make that is killed passes no signal on.
func whenOrphaned(stop func()) {
	parent := os.Getppid()
	for range time.Tick(refresh) {
		if os.Getppid() != parent {
			stop()
			return
		}
	}
}

func introduce(out *screen, keda bool) {
	out.print(
		bold("Haldane: canary releases of a KEDA-scaled app, under load"),
		"",
		green("  Real       ")+"Haldane, the Kubernetes control plane, Traefik, Prometheus and",
		"             every request, all on this machine's loopback addresses",
		yellow("  Simulated  ")+"The node: a pod is a small HTTP server, and no container runs",
	)
	if keda {
		out.print(
			green("  KEDA       ")+"The real operator runs, but not its metrics adapter, so its HPAs",
			"             keep pods within their bounds and do not scale on load",
		)
		return
	}
	out.print(
		yellow("  KEDA       ")+"No operator runs, so ScaledObjects are stored and nothing acts",
		"             on them. Add KEDA=1 to the make command to run the real one",
	)
}
