package release

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// dashboard is a run of `kubectl haldane dashboard`.
type dashboard struct {
	t testing.TB
	// address is what it printed, of which root and key are the parts.
	address, root, key string
	stop               func()
}

// startDashboard runs it in this process until the test ends.
func (c *cluster) startDashboard(t testing.TB, flags ...string) *dashboard {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	var errOut bytes.Buffer
	code := make(chan int, 1)
	go func() {
		code <- cli.Run(ctx, append([]string{"dashboard", "--kubeconfig", c.Kubeconfig}, flags...),
			cli.Streams{Out: out, Err: &errOut})
		_ = out.Close()
	}()
	d := &dashboard{t: t, stop: sync.OnceFunc(func() {
		cancel()
		if code := <-code; code != cli.ExitOK {
			t.Errorf("the dashboard exited with %d: %s", code, &errOut)
		}
	})}
	t.Cleanup(d.stop)
	_, err := fmt.Fscanln(printed, &d.address)
	assert.Must(t, err)
	d.root, d.key, _ = strings.Cut(d.address, "#key=")
	return d
}

func (d *dashboard) request(method, path string, body []byte) *http.Response {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.root+"api/canaries"+path, bytes.NewReader(body))
	assert.Must(d.t, err)
	request.Header.Set("Authorization", "Bearer "+d.key)
	response, err := (&http.Client{Timeout: waitLimit}).Do(request)
	assert.Must(d.t, err)
	return response
}

// awaitFrame returns the first line of a stream that has all the parts.
func (d *dashboard) awaitFrame(path string, parts ...string) string {
	d.t.Helper()
	response := d.request(http.MethodGet, path, nil)
	defer func() { _ = response.Body.Close() }()
	for lines, last := bufio.NewReader(response.Body), ""; ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			d.t.Fatalf("no frame has %q: %v, after %s", parts, err, last)
		}
		if last = line; containsAll(line, parts...) {
			return line
		}
	}
}

// send returns the status and the text of the answer.
func (d *dashboard) send(path string, command v1beta1.Command) string {
	d.t.Helper()
	body, err := json.Marshal(command)
	assert.Must(d.t, err)
	response := d.request(http.MethodPost, path+"/commands", body)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	assert.Must(d.t, err)
	return response.Status + " " + string(text)
}

func TestTheDashboardActsWithTheUsersRightsOnWhatWasShown(t *testing.T) {
	a := newFastApp(t)
	a.analysis().ManualGates = &v1beta1.ManualGates{BeforeStart: true}
	a.install()
	const mayWatch = `{apiGroups: [flagger.app], resources: [canaries], verbs: [watch]}`
	path, here := "/"+a.namespace+"/web", "--namespace="+a.namespace
	viewer := a.startDashboard(t, here, a.addUser("viewer", mayWatch))
	approver := a.startDashboard(t, here, a.addUser("approver", mayWatch, mayCommand))
	a.startDashboard(t, here, a.addUser("lister")).awaitFrame("", `"trouble"`, "cannot watch")
	assert.Contains(t, a.pluginExits(cli.ExitError, "dashboard", "-A", "--as=viewer"), "cannot list",
		"at the cluster scope")
	viewer.awaitFrame("", `"user":"viewer"`, `"label":"Ready"`)

	a.push("2")
	a.awaitHold(1, v1beta1.HoldStart)
	shown := rollout.NewCommand(a.liveCanary(), v1beta1.VerbApprove)
	viewer.awaitFrame(path, "Needs approval", "viewer may not patch", `"before":"app:1","after":"app:2"`)
	assert.Contains(t, viewer.send(path, shown), "403 Forbidden", `User "viewer" cannot patch`)

	a.push("3")
	a.awaitHold(2, v1beta1.HoldStart)
	if frame := approver.awaitFrame(path, "Needs approval", `"after":"app:3"`); strings.Contains(frame, `"barred"`) {
		t.Errorf("a user who may patch is barred: %s", frame)
	}
	assert.Contains(t, approver.send(path, shown), "409 Conflict", "the Canary has moved on")
	assert.Equal(t, "the commands heard", len(a.liveCanary().Status.Commands), 0)
	assert.Contains(t, approver.send(path, rollout.NewCommand(a.liveCanary(), v1beta1.VerbApprove)), "200 OK",
		`"by":"approver"`)
	viewer.awaitFrame(path, `"label":"Promoted"`, `"before":"app:1","after":"app:3"`)

	assert.Must(t, a.canaries.FlaggerV1beta1().Canaries(a.namespace).Delete(t.Context(), a.name,
		metav1.DeleteOptions{}))
	viewer.awaitFrame(path, `"missing":true`)
}
