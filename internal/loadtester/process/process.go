// Package process runs a command so that nothing which it starts can outlive it.
//
// A process can leave its group and its session, but not its ancestry: an orphan goes to the nearest ancestor that
// is a subreaper. Each command therefore runs under a supervisor, which is this program started again, and which
// holds the orphans of that command alone. This process is a subreaper too, in case a command kills its supervisor.
package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// gracePeriod is how long a supervisor gets to end by itself, and how long output is read after that.
const gracePeriod = time.Second

// Run waits until the command has exited and nothing holds its output open, so `a & b` waits for both. Whatever it
// has left behind then, or when ctx ends, is killed before Run returns. Prepare must have been called. args begins
// with the program's name.
func Run(ctx context.Context, path string, args, env []string, output io.Writer) error {
	s, err := startSupervisor(path, args, env)
	if err != nil {
		return fmt.Errorf("starting the command's supervisor: %w", err)
	}
	defer s.close()
	cancelStop := context.AfterFunc(ctx, s.stop)
	_, _ = io.Copy(output, s.output) // only the exit status decides
	var result report
	reportErr := json.NewDecoder(s.report).Decode(&result)
	interrupted := !cancelStop()
	s.stop()
	switch {
	case interrupted:
		return ctx.Err()
	case reportErr != nil:
		return errors.New("killed, since the process that supervised it was killed")
	case result.Failure != "":
		return errors.New(result.Failure)
	}
	return nil
}

// supervisor is a running supervisor, as its parent sees it.
type supervisor struct {
	process        *os.Process
	output, report *os.File
	// stdin is never written. When it closes, which this process's death also causes, the supervisor ends.
	stdin *os.File
	// gone is closed once the supervisor and all below it are dead.
	gone chan struct{}
}

func startSupervisor(path string, args, env []string) (*supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &supervisor{gone: make(chan struct{})}
	var output, report, stdin *os.File
	var errs [3]error
	s.output, output, errs[0] = os.Pipe()
	s.report, report, errs[1] = os.Pipe()
	stdin, s.stdin, errs[2] = os.Pipe()
	defer closeAll(output, report, stdin) // the supervisor has its own copies
	cmd := &exec.Cmd{
		Path: self, Args: append([]string{supervisorName, path}, args...), Env: env,
		Stdin: stdin, ExtraFiles: []*os.File{output, report},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, // out of reach of a terminal's Ctrl-C
	}
	if err = errors.Join(errs[:]...); err == nil {
		err = children.start(cmd)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.process = cmd.Process
	go func() {
		defer close(s.gone)
		children.wait(cmd)
		children.killOrphans()
		// Another command may have been handed these pipes, and could hold them for ever.
		deadline := time.Now().Add(gracePeriod)
		_, _ = s.output.SetReadDeadline(deadline), s.report.SetReadDeadline(deadline)
	}()
	return s, nil
}

// stop returns once nothing of the command is left. It may be called more than once.
func (s *supervisor) stop() {
	closeAll(s.stdin)
	// A command can suspend its supervisor.
	defer time.AfterFunc(gracePeriod, func() { _ = s.process.Kill() }).Stop()
	<-s.gone
}

func (s *supervisor) close() { closeAll(s.output, s.report, s.stdin) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // fails only if it is nil or closed already
	}
}
