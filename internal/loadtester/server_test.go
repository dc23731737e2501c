package loadtester

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/webhook"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestRoutes(t *testing.T) {
	lt := launch(t, "-namespace-regexp=^shop")
	web, api := hook("web", nil), hook("api", nil)
	for _, step := range []struct {
		path, body string
		status     int
		text       string
	}{
		{"/healthz", "", 200, "OK"},
		{"/metrics", "", 200, "go_goroutines"},
		{"/gate/approve", "", 200, "OK"},
		{"/gate/halt", "", 403, "Forbidden"},

		{"/gate/check", web, 403, "Forbidden"},
		{"/gate/open", web, 202, ""},
		{"/gate/check", `{"name": "web", "namespace": "shop", "revision": "a"}`, 200, "Approved"},
		{"/gate/check", `{"name": "web", "namespace": "shop", "revision": "b"}`, 200, "Approved"},
		{"/gate/check", api, 403, "Forbidden"},
		{"/gate/check", `{"name": "web", "namespace": "shop2"}`, 403, "Forbidden"},
		{"/rollback/check", web, 403, "Forbidden"},
		{"/rollback/open", web, 202, ""},
		{"/gate/close", web, 202, ""},
		{"/gate/check", web, 403, "Forbidden"},
		{"/rollback/check", web, 200, "Approved"},
		{"/rollback/close", web, 202, ""},
		{"/rollback/check", web, 403, "Forbidden"},

		{"/rollback/open", `{"name": "web", "namespace": "shop", "checksum": "b"}`, 202, ""},
		{"/rollback/check", `{"name": "web", "namespace": "shop", "checksum": "a"}`, 403, "Forbidden"},
		{"/rollback/check", `{"name": "web", "namespace": "shop", "checksum": "b"}`, 200, "Approved"},

		{"/gate/open", `{"name": "web", "namespace": "bank"}`, 403, "Forbidden"},
		{"/", `{"namespace": "bank", "metadata": {"cmd": "true"}}`, 403, "Forbidden"},
		{"/gate/open", "{", 400, "not a webhook payload"},
		{"/gate/open", hook(strings.Repeat("w", maxNameBytes+1), nil), 400, "longer than"},
		{"/", web + strings.Repeat(" ", maxPayloadBytes), 400, "too large"},
		{"/", web, 400, "metadata not found in payload"},
		{"/", hook("web", metadata{"type": "cmd"}), 400, "metadata.cmd is missing"},
		{"/", hook("web", metadata{"type": "helm", "cmd": " "}), 400, "metadata.cmd is missing"},
		{"/", hook("web", metadata{"type": "zsh"}), 400, `"zsh" is unknown`},
		{"/", hook("web", metadata{"type": "concord"}), 400, "concord is not supported"},
		{"/", hook("web", metadata{"type": "ngrinder"}), 400, "ngrinder is not supported"},
		{"//any/path", hook("web", metadata{"type": "bash", "cmd": "true"}), 200, ""},
	} {
		lt.expect(t, step.path, step.body, step.status, step.text)
	}
}

func TestARollbackSwitchServesOneRun(t *testing.T) {
	began := time.Now()
	type check struct {
		revision string
		after    time.Duration
		open     bool
	}
	for name, checks := range map[string][]check{
		"a lost reply is repeated":    {{"a", 0, true}, {"a", repeatWindow, true}},
		"the next revision closes it": {{"a", 0, true}, {"b", 0, false}, {"a", 0, false}},
		"the same revision, much later": {{"a", 0, true}, {"a", repeatWindow / 2, true},
			{"a", repeatWindow + 1, false}},
		"a look by hand takes nothing": {{"", 0, true}, {"a", time.Hour, true}, {"", time.Hour, true},
			{"a", time.Hour, true}},
	} {
		at := switchState{Open: true}
		for i, c := range checks {
			var got bool
			if at, got = at.claim(c.revision, began.Add(c.after)); got != c.open {
				t.Errorf("%s: check %d found it open: %v", name, i, got)
			}
		}
	}
}

func TestOpenSwitchesAreBounded(t *testing.T) {
	all, open := switchesByKey{}, switches{Gate: switchState{Open: true}}
	for i := range maxSwitches {
		assert.Must(t, all.set(strconv.Itoa(i), open))
	}
	if all.set("web", open) == nil {
		t.Error("one more was opened")
	}
	assert.Must(t, all.set("0", open))
	assert.Must(t, all.set("0", switches{}))
	assert.Must(t, all.set("web", open))
}

func TestTheTokenGuardsAllButProbes(t *testing.T) {
	lt := prepare().with(tokenVariable + "=sesame").start(t)
	task := hook("web", metadata{"type": "bash", "cmd": "env", "returnCmdOutput": "true"})
	for _, lt.authorization = range []string{"", "Bearer", "Bearer sesam", "Bearer sesame1", "sesame", "Basic sesame"} {
		for _, path := range []string{"/", "/gate/approve", "/gate/open", "/rollback/open"} {
			lt.expect(t, path, task, 401, "headersSecretRef")
		}
		lt.expect(t, "/healthz", "", 200, "OK")
		lt.expect(t, "/metrics", "", 200, "tasks_running 0")
	}
	lt.authorization = "bearer sesame"
	lt.expect(t, "/gate/check", task, 403, "Forbidden")
	if env := lt.expect(t, "/", task, 200, "PATH="); strings.Contains(env+lt.logged(), "sesame") {
		t.Errorf("the token reached a command or the log: %s", env)
	}
}

func TestATokenFileIsReadAfresh(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	assert.Must(t, os.WriteFile(file, []byte("old\n"), 0o600))
	lt := launch(t, "-token-file="+file)
	lt.authorization = "Bearer old"
	lt.expect(t, "/gate/approve", "", 200, "OK")

	assert.Must(t, os.WriteFile(file, []byte("Bearer new"), 0o600))
	lt.expect(t, "/gate/approve", "", 401, "wrong")
	lt.authorization = "Bearer new"
	lt.expect(t, "/gate/approve", "", 200, "OK")

	assert.Must(t, os.WriteFile(file, nil, 0o600))
	lt.authorization = "Bearer "
	lt.expect(t, "/gate/approve", "", 503, "cannot read its token")
}

func TestBadSettingsStopTheStart(t *testing.T) {
	for _, c := range []struct{ arg, token, want string }{
		{"-namespace-regexp=(", "", "-namespace-regexp is wrong"},
		{"-timeout=0", "", "-timeout must"},
		{"-max-tasks=0", "", "-max-tasks must"},
		{"serve", "", "unexpected argument"},
		{"-token-file=" + filepath.Join(t.TempDir(), "absent"), "", "cannot read -token-file"},
		{"-token-file=token", "sesame", "remove one"},
		{"-port=0", "Bearer ", "the token is empty"},
		{"-confirm-hooks -hook-hosts=tester", "", "need -worker-url"},
		{"-switches-configmap=test/switches", "", "need -worker-url"},
		{"-switches-configmap=switches", "", "namespace/name"},
		{"-confirm-hooks -worker-url=http://worker", "", "needs -hook-hosts"},
		{"-canary-namespaces=shop", "", "without -confirm-hooks"},
		{"-hook-hosts=[", "", "syntax error"},
		{"-worker-url=worker", "", "http://"},
		{"-server-url=http://server", "sesame", "makes this a worker"},
	} {
		_, err := parse(strings.Fields(c.arg), func(string) string { return c.token }, io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.arg, err, c.want)
		}
	}
}

func TestTheControllersClientIsServed(t *testing.T) {
	lt := prepare().with(tokenVariable + "=sesame").start(t)
	lt.authorization = "Bearer sesame"
	header, err := webhook.Headers(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{webhook.HeadersLabel: "true"}},
		Data:       map[string][]byte{"Authorization": []byte(lt.authorization)},
	})
	assert.Must(t, err)
	client := webhook.NewClient(httpclient.NewClients(httpclient.Policy{}))
	call := func(path, revision string, m metadata, header http.Header, failure string) {
		t.Helper()
		p := webhook.Payload{
			Name: "web", Namespace: "shop", Phase: "Progressing", Checksum: revision, Revision: revision,
			Images: []string{"web:2"},
		}
		err := client.Call(t.Context(), v1beta1.CanaryWebhook{URL: lt.url + path, Metadata: m}, p, header)
		if (err == nil) != (failure == "") || (err != nil && !strings.Contains(err.Error(), failure)) {
			t.Errorf("%s %v: got %v, want %q", path, m, err, failure)
		}
	}

	call("/", "a", metadata{"cmd": "true"}, nil, "token is missing or wrong")
	call("/", "a", metadata{"cmd": "false"}, header, "")
	call("/", "a", metadata{"type": "bash", "cmd": "echo version 2 | grep 2"}, header, "")
	call("/", "a", metadata{"type": "bash", "cmd": "seq 100000; echo the cart is empty; exit 3"}, header,
		"100000 the cart is empty")

	call("/rollback/check", "a", nil, header, "Forbidden")
	lt.expect(t, "/rollback/open", hook("web", nil), 202, "")
	call("/rollback/check", "a", nil, header, "")
	call("/rollback/check", "b", nil, header, "Forbidden")
}
