package loadtester

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func bash(script string) string {
	return hook("web", metadata{"type": "bash", "cmd": script, "returnCmdOutput": "true"})
}

func TestBlockingTasksReportTheirOutcome(t *testing.T) {
	lt := launch(t)
	lt.expect(t, "/", bash("echo out; echo err >&2"), 200, "out\nerr\n")
	lt.expect(t, "/", bash("echo why; exit 3"), 500, "exit status 3: why")
	lt.expect(t, "/", bash("(for ((i = 0; i < 20000; i++)); do :; done; echo late) &"), 200, "late")
	if body := lt.expect(t, "/", hook("web", metadata{"type": "bash", "cmd": "echo for the log"}), 200,
		""); body != "" {
		t.Errorf("got output that was not asked for: %q", body)
	}
	assert.Eventually(t, longWait, func() error {
		return assert.ErrorUnless(strings.Contains(lt.logged(), "for the log"),
			"still waiting for the output in the log")
	})
}

func TestOnlyTheEndOfALongOutputIsKept(t *testing.T) {
	body := launch(t).expect(t, "/", bash("seq 1000000"), 200, "bytes dropped]")
	if len(body) > maxOutputBytes+100 || !strings.HasSuffix(body, "\n1000000\n") {
		t.Errorf("got %d bytes that end in %q", len(body), body[len(body)-20:])
	}
}

func TestHelmAndKubectlGetWordsAndNoShell(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"helm", "kubectl"} {
		assert.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf '[%s]' "+name+" \"$@\""),
			0o700))
	}
	lt := prepare().with("PATH=" + dir).start(t)
	for kind, program := range map[string]string{"helm": "helm", "helmv3": "helm", "kubectl": "kubectl"} {
		m := metadata{"type": kind, "cmd": " test\t'a b' $PATH;\n", "returnCmdOutput": "true"}
		lt.expect(t, "/", hook("web", m), 200, "["+program+"][test]['a][b'][$PATH;]")
	}
	lt.expect(t, "/", hook("web", metadata{"cmd": "true"}), 400, "has no sh")
}

func TestBackgroundOutputIsLoggedOnRequestOrFailure(t *testing.T) {
	lt := launch(t)
	lt.expect(t, "/", hook("web", metadata{"cmd": "echo quiet"}), 202, "")
	lt.expect(t, "/", hook("web", metadata{"cmd": "echo loud", "logCmdOutput": "true"}), 202, "")
	lt.expect(t, "/", hook("web", metadata{"cmd": "echo broken; false"}), 202, "")
	lt.awaitMetric(t, `tasks_total{outcome="succeeded",type="cmd"} 2`)
	lt.awaitMetric(t, `tasks_total{outcome="failed",type="cmd"} 1`)
	lt.stop(t)
	if log := lt.logged(); strings.Contains(log, "quiet") || !strings.Contains(log, "loud") ||
		!strings.Contains(log, "broken") {
		t.Error("want loud and broken in the log, and not quiet")
	}
}

func TestTasksAreBoundedAndNotDoubled(t *testing.T) {
	lt, p := launch(t, "-max-tasks=2"), newPulse(t)
	m := metadata{"cmd": "bash -c '" + p.command() + "'"}
	lt.expect(t, "/", hook("web", m), 202, "")
	first := p.awaitStart(t)
	lt.expect(t, "/", hook("web", m), 202, "")
	lt.expect(t, "/metrics", "", 200, "tasks_running 1\n")

	lt.expect(t, "/", hook("api", m), 202, "")
	p.awaitStart(t)
	lt.expect(t, "/", hook("web", m), 202, "")
	lt.expect(t, "/", hook("cart", m), 429, "-max-tasks")
	lt.expect(t, "/", bash("true"), 429, "-max-tasks")

	assert.Must(t, first.Close())
	lt.awaitMetric(t, "tasks_running 1")
	lt.expect(t, "/", hook("web", m), 202, "")
	p.awaitStart(t)
}

// stubborn puts the pulse in a grandchild that ignores SIGTERM.
func stubborn(p pulse) string { return `trap "" TERM; (` + p.command() + "; true) & wait" }

func TestABlockingTaskDiesWithItsCaller(t *testing.T) {
	lt, p := launch(t), newPulse(t)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go lt.send(ctx, "/", bash(stubborn(p)))
	process := p.awaitStart(t)
	hangUp()
	awaitDeath(t, process)
	lt.awaitMetric(t, `tasks_total{outcome="killed",type="bash"} 1`)
}

func TestTasksDieAtTheTimeLimit(t *testing.T) {
	lt, p := launch(t, "-timeout=200ms"), newPulse(t)
	lt.expect(t, "/", bash(stubborn(p)), 500, "killed after 200ms")
	lt.expect(t, "/", hook("web", metadata{"cmd": "bash -c '" + stubborn(p) + "'"}), 202, "")
	lt.awaitMetric(t, `tasks_total{outcome="killed",type="cmd"} 1`)
}

func TestTasksDieAtShutdown(t *testing.T) {
	lt, p := launch(t), newPulse(t)
	lt.expect(t, "/", hook("web", metadata{"cmd": "bash -c '" + stubborn(p) + "'"}), 202, "")
	background := p.awaitStart(t)
	replies := make(chan reply, 1)
	go func() { replies <- lt.send(t.Context(), "/", bash(stubborn(p))) }()
	blocking := p.awaitStart(t)

	lt.stop(t)
	awaitDeath(t, background)
	awaitDeath(t, blocking)
	if got := <-replies; got.status != 503 {
		t.Errorf("the caller got %v, want 503", got)
	}
}

func TestAFinishedTaskLeavesNothingBehind(t *testing.T) {
	lt, p := launch(t), newPulse(t)
	connect := strings.Replace(p.command(), "cat ", "exec 3", 1)
	lt.expect(t, "/", bash(connect+"; cat <&3 >/dev/null 2>&1 &"), 200, "")
	awaitDeath(t, p.awaitStart(t))
}
