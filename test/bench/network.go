package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const insideEnv = "HALDANE_BENCH_INSIDE"

// enterPrivateNetwork runs this program again in a network namespace, since the peers listen on
// every address and cannot be told otherwise. outside is true if that has done all the work.
func enterPrivateNetwork(ctx context.Context) (outside bool, err error) {
	if os.Getenv(insideEnv) != "" {
		if out, err := exec.CommandContext(ctx, "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
			return false, fmt.Errorf("bringing loopback up: %w: %s: install iproute2", err, out)
		}
		return false, nil
	}
	// A first start installs whatever needs the network.
	s, err := sandbox.Start(ctx, sandbox.Options{Fleet: true, Progress: os.Stderr})
	if err != nil {
		return true, err
	}
	if err := s.Stop(); err != nil {
		return true, err
	}
	self, err := os.Executable()
	if err != nil {
		return true, err
	}
	cmd := exec.CommandContext(ctx, "unshare", append([]string{"--map-root-user", "--net", self}, os.Args[1:]...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideEnv+"=1"), os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return true, cmd.Run()
}
