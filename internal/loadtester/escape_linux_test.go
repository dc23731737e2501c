package loadtester

import (
	"context"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// escaped returns a command that leaves a pulse behind. The connection is made first, so it is known to have been
// made however soon the process is killed.
func escaped(p pulse, how string) string {
	return strings.Replace(p.command(), "cat ", "exec 5", 1) + "; " + how
}

var escapes = map[string]string{
	"setsid":               "setsid cat <&5 & wait",
	"a double fork":        "(setsid cat <&5 >/dev/null 2>&1 &); cat <&5",
	"timeout":              "timeout 1h cat <&5; true",
	"job control":          "set -m; cat <&5 & wait",
	"a stopped supervisor": "setsid cat <&5 & kill -STOP $PPID; wait",
}

func TestNoProcessOutlivesTheTimeLimit(t *testing.T) {
	t.Parallel()
	lt := launch(t, "-timeout=3s")
	var processes []net.Conn
	for _, how := range escapes {
		p := newPulse(t)
		lt.expect(t, "/", hook("web", metadata{"cmd": "exec bash -c '" + escaped(p, how) + "'"}), 202, "")
		processes = append(processes, p.awaitStart(t))
	}
	lt.awaitMetric(t, `tasks_total{outcome="killed",type="cmd"} `+strconv.Itoa(len(escapes)))
	for _, process := range processes {
		awaitDeath(t, process)
	}
}

func TestADaemonEndsWithItsTaskAndNoOther(t *testing.T) {
	t.Parallel()
	lt, other, own := launch(t), newPulse(t), newPulse(t)
	// This task's daemon is an orphan too, but its task goes on.
	replies := make(chan reply, 1)
	go func() { replies <- lt.send(t.Context(), "/", bash("(setsid bash -c '"+other.command()+"' &)")) }()
	survivor := other.awaitStart(t)

	lt.expect(t, "/", bash(escaped(own, "setsid cat <&5 >/dev/null 2>&1 &")), 200, "")
	awaitDeath(t, own.awaitStart(t))

	_, err := survivor.Write([]byte("still here"))
	assert.Must(t, err)
	assert.Must(t, survivor.Close())
	if got := <-replies; got != (reply{200, "still here"}) {
		t.Errorf("the other task ended with %v", got)
	}
}

func TestATaskThatKillsItsSupervisorIsKilled(t *testing.T) {
	t.Parallel()
	lt, p := launch(t), newPulse(t)
	lt.expect(t, "/", bash(escaped(p, "setsid cat <&5 & kill -KILL $PPID; wait")), 500, "supervised it was killed")
	awaitDeath(t, p.awaitStart(t))
	lt.expect(t, "/", bash(`trap "" TERM; kill 0; echo spared`), 200, "spared")
}

func TestTasksEndWhenTheLoadTesterIsKilled(t *testing.T) {
	t.Parallel()
	lt, p := launch(t), newPulse(t)
	lt.expect(t, "/", hook("web", metadata{"cmd": "setsid bash -c '" + p.command() + "'"}), 202, "")
	process := p.awaitStart(t)
	assert.Must(t, lt.cmd.Process.Kill())
	_ = lt.cmd.Wait() // it was killed
	awaitDeath(t, process)
}

func TestAsPID1ItCannotBeStoppedAndLeavesNoZombie(t *testing.T) {
	t.Parallel()
	container := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	const mount = "mount -t proc proc /proc"
	probe := exec.Command("sh", "-c", mount)
	probe.SysProcAttr = container
	if out, err := probe.CombinedOutput(); err != nil {
		t.Fatalf("cannot make a PID namespace: %v: %s: allow unprivileged user namespaces, or pass -skip PID1", err,
			out)
	}
	lt, p := prepare(), newPulse(t)
	lt.cmd.Path, lt.cmd.Args = probe.Path, append([]string{"sh", "-c", mount + ` && exec "$0" "$@"`}, lt.cmd.Args...)
	lt.cmd.SysProcAttr = container
	lt.start(t)

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go lt.send(ctx, "/", bash("kill -STOP 1 $PPID; kill -KILL 1; setsid bash -c '"+p.command()+"'"))
	process := p.awaitStart(t)
	hangUp()
	awaitDeath(t, process)

	orphan := strings.TrimSpace(lt.expect(t, "/", bash("tail -f /dev/null >/dev/null 2>&1 & echo $!"), 200, ""))
	lt.expect(t, "/", bash("kill -0 "+orphan), 500, "No such process") // the null signal finds a zombie too
	for range 20 {
		lt.expect(t, "/", bash("true & exit 7"), 500, "exit status 7")
	}
}
