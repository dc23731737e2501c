// Bench measures the controller with thousands of apps, beside any peer whose binary it is given.
// docs/performance.md has the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// settings are the flags.
type settings struct {
	haldane, flagger, argo string
	// scale multiplies every number of objects.
	scale float64
	// profiles is the folder for Haldane's profiles, if they are wanted.
	profiles string
}

// scaled returns a number of objects, at the chosen scale.
func (s settings) scaled(n int) int { return max(int(float64(n)*s.scale), 1) }

// suites holds what can be measured. Each starts clusters of its own, and prints a table.
var suites = map[string]func(context.Context, settings) error{
	"peers":      comparePeers,
	"bystanders": measureBystanders,
	"fleet":      measureFleet,
	"rollback":   measureRollbacks,
	"churn":      measureChurn,
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var s settings
	flag.StringVar(&s.haldane, "haldane", "bin/haldane", "`Path` of the controller.")
	flag.StringVar(&s.flagger, "flagger", "", "`Path` of a Flagger binary, to measure that too.")
	flag.StringVar(&s.argo, "argo", "", "`Path` of an Argo Rollouts controller, to measure that too.")
	flag.Float64Var(&s.scale, "scale", 1, "`Factor` for every number of objects.")
	flag.StringVar(&s.profiles, "profiles", "", "`Folder` for Haldane's CPU and heap profiles.")
	chosen := flag.String("suites", "peers",
		"What to measure, separated by commas: peers, bystanders, fleet, rollback, churn.")
	flag.Parse()
	if err := errors.Join(resolvePath(&s.haldane), resolvePath(&s.flagger), resolvePath(&s.argo)); err != nil {
		return err
	}
	names := strings.Split(*chosen, ",")
	for _, name := range names {
		if suites[name] == nil {
			return fmt.Errorf("there is no suite %q: see -help", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s.flagger+s.argo != "" {
		if outside, err := enterPrivateNetwork(ctx); outside || err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := suites[name](ctx, s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// resolvePath makes a path absolute, and fails now for a program that would fail much later.
func resolvePath(path *string) (err error) {
	if *path == "" {
		return nil
	}
	if *path, err = filepath.Abs(*path); err == nil {
		_, err = os.Stat(*path)
	}
	if err != nil {
		return fmt.Errorf("%w: give the path of a binary that you have built", err)
	}
	return nil
}
