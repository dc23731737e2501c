// Package process runs programs that cannot outlive this one.
package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Spec says what to run.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment. Nil inherits ours.
	Env []string
	Dir string
	// Log is the file to which both output streams are appended.
	Log string
}

// Process is a program that was started.
type Process struct {
	spec Spec
	pid  int
	done chan struct{}
	err  error // set before done is closed
}

// Start runs a program in a process group of its own, so that Ctrl-C reaches only us. It dies when we do.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(spec.Path, spec.Args...)
	cmd.Env, cmd.Dir = spec.Env, spec.Dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = Attributes()

	p := &Process{spec: spec, done: make(chan struct{})}
	started := make(chan error)
	go p.supervise(cmd, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", p.Name(), err)
	}
	return p, nil
}

// supervise holds one OS thread for the child's whole life: the kernel sends the parent-death signal when the
// thread that forked ends, and Go ends threads whenever it likes.
func (p *Process) supervise(cmd *exec.Cmd, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		started <- err
		return
	}
	p.pid = cmd.Process.Pid
	started <- nil
	p.err = cmd.Wait()
	close(p.done)
}

// Name is the program's file name.
func (p *Process) Name() string { return filepath.Base(p.spec.Path) }

// PID is the process id.
func (p *Process) PID() int { return p.pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns once the process has exited, with an error unless its status was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the process and its children, and returns once it is gone.
func (p *Process) Kill() {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.pid, syscall.SIGKILL) // fails only if it has just exited
		<-p.done
	}
}

// Explain adds the program's name and the end of its log to an error.
func (p *Process) Explain(cause error) error {
	return fmt.Errorf("%s: %w; its log ends:\n%s", p.Name(), cause, tail(p.spec.Log))
}

func tail(path string) string {
	const maxBytes, maxLines = 8 << 10, 20
	f, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = f.Close() }()
	_, _ = f.Seek(-maxBytes, io.SeekEnd) // a shorter log is read from its start
	text, err := io.ReadAll(f)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return "    " + strings.Join(lines[max(0, len(lines)-maxLines):], "\n    ")
}
