package isolate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// kubeletSysctls belong to the whole machine, and the kubelet sets any that it finds different. It is shown
// plain files that hold these values.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// Prepare makes the namespaces fit for a node with the given address and range of cluster IPs. From then on
// /run, /var/lib, /var/log and the temporary directory are empty, and in memory.
func Prepare(ctx context.Context, address netip.Addr, services netip.Prefix) error {
	if !Inside() {
		return errors.New("a real node would change this machine: start it from a program that isolate.Rerun started")
	}
	err := run(ctx,
		"mount --make-rshared /",
		"mount -t tmpfs -o mode=755 tmpfs /run",
		"mount -t tmpfs -o mode=755 tmpfs /var/lib",
		"mount -t tmpfs -o mode=755 tmpfs /var/log",
		"ip link set lo up",
		"ip link add node type bridge",
		fmt.Sprintf("ip address add %s/32 dev node", address),
		"ip link set node up",
		// A packet needs a route before kube-proxy's rules can redirect it.
		fmt.Sprintf("ip route add %s dev node", services),
	)
	if err != nil {
		return err
	}
	for name, value := range kubeletSysctls {
		standIn := filepath.Join("/run", filepath.Base(name))
		if err := os.WriteFile(standIn, []byte(value), 0o600); err != nil {
			return err
		}
		if err := run(ctx, "mount --bind "+standIn+" /proc/sys/"+name); err != nil {
			return err
		}
	}
	return os.Setenv("TMPDIR", "/run")
}

func run(ctx context.Context, lines ...string) error {
	for _, line := range lines {
		words := strings.Fields(line)
		if out, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", line, err, bytes.TrimSpace(out))
		}
	}
	return nil
}
