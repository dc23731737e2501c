// Package isolate runs this program again in Linux namespaces of its own, where a kubelet can work without
// changing the machine. The network there has no link to the outside.
package isolate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/haldane-cd/haldane/test/framework/internal/process"
)

const insideEnv = "HALDANE_ISOLATED"

// Inside reports whether Rerun started this process.
func Inside() bool { return os.Getenv(insideEnv) != "" && os.Getpid() == 1 }

// Rerun starts this program again with the same arguments, and returns its exit status. The copy is the first
// process of its PID namespace, so whatever it starts ends when it does. It ends when we do.
func Rerun() (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	flags := []string{"--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc", self}
	cmd := exec.Command("unshare", append(flags, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), insideEnv+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = process.Attributes()

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(stop)
	runtime.LockOSThread() // the parent-death signal follows the thread
	defer runtime.UnlockOSThread()

	defer removeCgroupsSince(containerCgroups())
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case err = <-done:
	case sig := <-stop:
		_ = cmd.Process.Kill() // fails only if it has just exited
		<-done
		err = fmt.Errorf("stopped by a signal: %s", sig)
	}
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		status, err = exit.ExitCode(), nil
	}
	return status, err
}
