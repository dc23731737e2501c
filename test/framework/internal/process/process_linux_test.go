package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

const parentEnv = "PROCESS_TEST_PARENT"

func start(t *testing.T, script string) *Process {
	t.Helper()
	p, err := Start(Spec{Path: "sh", Args: []string{"-c", script}, Log: filepath.Join(t.TempDir(), "log")})
	assert.Must(t, err)
	return p
}

func TestExplainQuotesTheEndOfTheLog(t *testing.T) {
	p := start(t, "echo first; seq 100; echo last >&2; exit 3")
	got := p.Explain(p.Wait()).Error()
	if !strings.HasPrefix(got, "sh: exit status 3") || !strings.HasSuffix(got, "last") ||
		strings.Contains(got, "first") {
		t.Errorf("got %s", got)
	}
}

func TestChildOutlivesThreads(t *testing.T) {
	p := start(t, "exec sleep 60")
	defer p.Kill()
	// A goroutine that ends while locked takes its thread with it, so this goes through every free thread.
	for range 200 {
		done := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			close(done)
		}()
		<-done
	}
	assert.Must(t, syscall.Kill(p.PID(), syscall.SIGTERM))
	if err := p.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("the child ended with %v, not by our signal", err)
	}
}

func TestChildDiesWithItsParent(t *testing.T) {
	if os.Getenv(parentEnv) != "" {
		fmt.Println(start(t, "exec sleep 60").PID())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		parent.Env = append(os.Environ(), parentEnv+"=1", "TMPDIR="+t.TempDir())
		_, stdinErr := parent.StdinPipe()
		stdout, stdoutErr := parent.StdoutPipe()
		assert.Must(t, errors.Join(stdinErr, stdoutErr, parent.Start()))
		var pid int
		if _, err := fmt.Fscan(bufio.NewReader(stdout), &pid); err != nil || !alive(pid) {
			t.Fatalf("no child is running: %v", err)
		}
		assert.Must(t, parent.Process.Signal(signal))
		_ = parent.Wait()
		assert.Eventually(t, 20*time.Second, func() error {
			return assert.ErrorUnless(!alive(pid), "the child survived after its parent was %s", signal)
		})
	}
}

// alive is false for a zombie, which has no working directory.
func alive(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	return err == nil
}
