package chart

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func script(cmd string) meta { return meta{"type": "bash", "cmd": cmd, "returnCmdOutput": "true"} }

func with(m meta, changes meta) meta {
	m = maps.Clone(m)
	maps.Copy(m, changes)
	return m
}

func TestLoadTesterRunsOnlyWhatACanaryCallsFor(t *testing.T) {
	t.Parallel()
	const shop = "confirmed-shop"
	in := installTester(t, "confirming", "canaries.hosts={*.tester.example}")
	marks := t.TempDir()
	mark := func(name string) meta { return script("touch " + filepath.Join(marks, name)) }
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("load went to %s", r.URL)
		}
	}))
	defer app.Close()
	load := meta{"type": "http", "url": app.URL, "duration": "10ms", "blocking": "true", "returnCmdOutput": "true"}
	smoke := script("echo smoke")
	hooks := []map[string]any{
		in.hook("pre-rollout", "/", smoke), in.hook("", "", load),
		in.hook("rollout", "/", script("echo why; exit 3")), in.hook("confirm-promotion", "/gate/check", mark("gate")),
		in.hook("post-rollout", "/", script("echo after")), in.hook("event", "/", script("echo event")),
		in.hook("confirm-rollout", "/", script("echo before")),
		{"name": "foreign", "url": "http://" + tester + ".other/", "metadata": mark("foreign")},
		{"name": "alias", "url": "https://EU.tester.example.:8443/run", "metadata": script("echo alias")},
	}
	canaries := map[string]testCanary{}
	ended := `{"phase": "Failed", "lastTransitionTime": "%s"}`
	for name, status := range map[string]string{
		"running": inRun(1), "resting": atRest, "announcing": announcing,
		"waiting": atStep(1, "ConfirmRollout"), "starting": atStep(1, "PreRollout"),
		"flagger-running": `{"phase": "Progressing"}`,
		"flagger-ended":   fmt.Sprintf(ended, time.Now().UTC().Format(time.RFC3339)),
		"flagger-resting": fmt.Sprintf(ended, "2020-01-01T00:00:00Z"),
	} {
		canaries[name] = newCanary(t, shop, name, hooks...)
		canaries[name].setStatus(t, status)
	}
	task := func(canary string, m meta, status int, text string) call {
		return call{path: "/", canary: testCanary{shop, canary}, metadata: m, status: status, text: text}
	}
	event := with(script("echo event"), meta{"eventMessage": "Promoted", "eventType": "Normal", "timestamp": "1"})
	const unknown, notDue = "no webhook with this path and exactly this metadata", "is not due"
	in.expect(t,
		task("starting", smoke, 200, "smoke"),
		task("running", load, 200, " 0 failed"),
		task("running", script("echo why; exit 3"), 500, "exit status 3: why"),
		task("running", script("echo alias"), 200, "alias"),
		task("waiting", script("echo before"), 200, "before"),
		task("announcing", script("echo after"), 200, "after"),
		task("announcing", event, 200, "event"),
		task("flagger-running", smoke, 200, "smoke"),
		task("flagger-ended", script("echo after"), 200, "after"),
		task("flagger-resting", script("echo before"), 200, "before"),
		task("flagger-resting", event, 200, "event"),

		task("running", mark("made-up"), 403, unknown),
		task("running", with(load, meta{"url": app.URL + "/elsewhere"}), 403, unknown),
		task("running", with(smoke, meta{"timestamp": "1"}), 403, unknown),
		task("running", meta{"cmd": smoke["cmd"]}, 403, unknown),
		task("running", mark("gate"), 403, unknown),
		task("announcing", with(event, mark("event")), 403, unknown),
		task("running", mark("foreign"), 403, "canaries.hosts"),
		task("absent", smoke, 403, "there is no Canary"),
		task("waiting", smoke, 403, notDue),
		task("running", smoke, 403, notDue),
		task("resting", smoke, 403, notDue),
		task("resting", event, 403, notDue),
		task("resting", script("echo before"), 403, notDue),
		task("running", script("echo after"), 403, notDue),
		task("flagger-resting", smoke, 403, notDue),
		task("flagger-resting", script("echo after"), 403, notDue),
	)
	in.expect(t, call{path: "/metrics", status: 200, text: `tasks_total{outcome="failed",type="bash"} 1`})

	// The worker's own port is as open as the server's where no NetworkPolicy is enforced.
	_, err := task("running", mark("direct"), 403, "only what its server hands out").send(t.Context(), in.worker)
	assert.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, in.worker.URL, nil)
	assert.Must(t, err)
	request.Header.Set("Haldane-Ticket", "made-up")
	response, err := http.DefaultClient.Do(request)
	assert.Must(t, err)
	assert.Must(t, response.Body.Close())
	assert.Equal(t, "the worker's answer to a ticket that was never issued", response.StatusCode, 403)

	left, err := os.ReadDir(marks)
	assert.Must(t, err)
	assert.Equal(t, "the number of refused commands that ran", len(left), 0)
}

func TestLoadTesterWorkerKeepsTheTimeLimit(t *testing.T) {
	t.Parallel()
	in := installTester(t, "limited", "cmd.timeout=500ms")
	endless := script("setsid tail -f /dev/null")
	web := newCanary(t, "limited-shop", "web", in.hook("rollout", "/", endless))
	web.setStatus(t, inRun(1))
	in.expect(t, call{path: "/", canary: web, metadata: endless, status: 500, text: "killed after 500ms"})
	in.expect(t, call{path: "/metrics", status: 200, text: `tasks_total{outcome="killed",type="bash"} 1`})
}

func TestLoadTesterKeepsPlacesForOtherNamespaces(t *testing.T) {
	t.Parallel()
	const greedy, modest, unserved = "greedy", "modest", "unserved"
	for _, name := range []string{greedy, modest} {
		assert.Must(t, cluster.Apply(t.Context(), name, ""))
	}
	in := installTester(t, "sharing", "cmd.maxTasks=4", "canaries.namespaces={"+greedy+","+modest+"}")
	endless := func(n int) meta { return meta{"cmd": fmt.Sprint("tail -f /dev/null # ", n)} }
	start := func(namespace string, n, status int, text string) {
		t.Helper()
		c := newCanary(t, namespace, fmt.Sprint("web-", n), in.hook("rollout", "/", endless(n)))
		c.setStatus(t, inRun(1))
		in.expect(t, call{path: "/", canary: c, metadata: endless(n), status: status, text: text})
	}
	start(greedy, 1, 202, "")
	start(greedy, 2, 202, "")
	start(greedy, 3, 429, "kept for others")
	start(modest, 1, 202, "")
	start(unserved, 1, 403, "canaries.namespaces")
	awaitAnswers(t, "system:serviceaccount:sharing:"+testerServer,
		map[string]bool{"list canaries.flagger.app " + unserved: false})
}

func TestLoadTesterSparesTheAPIServerAndFailsClosedWithoutIt(t *testing.T) {
	t.Parallel()
	in := installFor(t, "cut-off-shop")
	smoke := script("echo smoke")
	web := newCanary(t, "cut-off-shop", "web", in.hook("rollout", "/", smoke))
	web.setStatus(t, inRun(1))
	web.annotate(t, "gate", "open")
	task := call{path: "/", canary: web, metadata: smoke, status: 200}
	gate := call{path: "/gate/check", canary: web, status: 200}
	in.awaitStore(t, `"open":true`)

	before := in.api.requests.Load()
	flood := []call{task}
	for i := range 50 {
		nobody := testCanary{"cut-off-shop", fmt.Sprint("web-", i)}
		flood = append(flood, gate,
			call{path: "/", canary: nobody, metadata: smoke, status: 403},
			call{path: "/rollback/check", canary: web, revision: nobody.name, status: 403},
			call{path: "/gate/close", canary: web, status: 403},
			call{path: "/gate/open", canary: web, status: 403},
		)
	}
	in.expect(t, flood...)
	assert.Equal(t, "what the calls cost the API server", in.api.requests.Load()-before, 0)

	in.api.cut()
	in.await(t, call{path: "/gate/check", canary: web, status: 503, text: "API server"})
	in.expect(t, call{path: "/", canary: web, metadata: smoke, status: 503, text: "cannot read Canaries"})
	in.api.point(t, cluster.Config.Host)
	in.await(t, gate)
	in.expect(t, task)
}

func TestLoadTesterWithATokenKeepsItFromTasks(t *testing.T) {
	t.Parallel()
	const token = "open-sesame"
	in := installTester(t, "guarded", "token.value="+token, "canaries.confirm=false")
	nobody := testCanary{"anywhere", "web"}
	in.expect(t, call{path: "/gate/open", canary: nobody, status: 401})
	in.expect(t, call{path: "/gate/open", canary: nobody, token: token, status: 202})
	in.stopServer()
	in.startServer(t)
	in.expect(t, call{path: "/gate/check", canary: nobody, token: token, status: 200})

	task := call{path: "/", canary: nobody, metadata: script("env"), token: token, status: 200, text: "PATH="}
	env, err := task.send(t.Context(), in.server)
	assert.Must(t, err)
	assert.Equal(t, "whether the token reached the task", strings.Contains(env, token), false)

	in.worker.cut()
	task.status, task.text = 503, "check that its pod is ready"
	in.expect(t, task)
}
