package loadtester

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	// becomeVariable makes the test binary the load tester, so that tests meet the real process.
	becomeVariable = "BECOME_LOADTESTER"
	longWait       = time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(becomeVariable) != "" {
		os.Exit(Main())
	}
	os.Exit(m.Run())
}

// tester is a load tester's process, on loopback.
type tester struct {
	cmd           *exec.Cmd
	url           string
	authorization string

	mu  sync.Mutex
	log bytes.Buffer
}

func prepare(args ...string) *tester {
	lt := &tester{cmd: exec.Command(os.Args[0], append([]string{"-bind-address=127.0.0.1", "-port=0"}, args...)...)}
	lt.cmd.Env = []string{
		becomeVariable + "=1", "PATH=" + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	lt.cmd.Stderr = lt
	return lt
}

func launch(t *testing.T, args ...string) *tester {
	t.Helper()
	return prepare(args...).start(t)
}

func (lt *tester) with(env ...string) *tester {
	lt.cmd.Env = append(lt.cmd.Env, env...)
	return lt
}

// start also checks, when the test ends, that the process stops cleanly.
func (lt *tester) start(t *testing.T) *tester {
	t.Helper()
	assert.Must(t, lt.cmd.Start())
	t.Cleanup(func() {
		if lt.stop(t); t.Failed() {
			t.Log(lt.logged())
		}
	})
	address := regexp.MustCompile(`"address":"(.+?)"`)
	assert.Eventually(t, longWait, func() error {
		return assert.ErrorUnless(address.MatchString(lt.logged()), "still waiting for the port")
	})
	lt.url = "http://" + address.FindStringSubmatch(lt.logged())[1]
	return lt
}

func (lt *tester) stop(t *testing.T) {
	t.Helper()
	if lt.cmd.ProcessState != nil {
		return
	}
	assert.Must(t, lt.cmd.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(longWait, func() { _ = lt.cmd.Process.Kill() }).Stop()
	if err := lt.cmd.Wait(); err != nil {
		t.Errorf("the load tester ended with %v", err)
	}
}

func (lt *tester) Write(p []byte) (int, error) {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	return lt.log.Write(p)
}

func (lt *tester) logged() string {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	return lt.log.String()
}

// send gives a failure to connect as a reply with no status.
func (lt *tester) send(ctx context.Context, path, body string) reply {
	ctx, cancel := context.WithTimeout(ctx, longWait)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, lt.url+path, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	request.Header.Set("Authorization", lt.authorization)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{response.StatusCode, string(text)}
}

// expect wants a reply with that status and with text in its body, and returns the body.
func (lt *tester) expect(t *testing.T, path, body string, status int, text string) string {
	t.Helper()
	got := lt.send(t.Context(), path, body)
	if got.status != status || !strings.Contains(got.body, text) {
		t.Fatalf("%s %.200s: got %d %.600q, want %d with %q", path, body, got.status, got.body, status, text)
	}
	return got.body
}

func (lt *tester) awaitMetric(t *testing.T, line string) {
	t.Helper()
	assert.Eventually(t, longWait, func() error {
		return assert.ErrorUnless(strings.Contains(lt.send(t.Context(), "/metrics", "").body,
			"\nhaldane_loadtester_"+line+"\n"), "still waiting for %s", line)
	})
}

// hook is the payload of a Canary in the namespace shop.
func hook(name string, m metadata) string {
	body, _ := json.Marshal(payload{canaryRef: canaryRef{name, "shop"}, Metadata: m}) // strings never fail
	return string(body)
}

// pulse shows whether a process lives, by a connection that only it holds.
type pulse struct{ listener *net.TCPListener }

func newPulse(t *testing.T) pulse {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	assert.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return pulse{listener}
}

// command is for bash. It runs until it is killed, or the test closes the connection.
func (p pulse) command() string {
	return fmt.Sprintf("cat </dev/tcp/%s", strings.Replace(p.listener.Addr().String(), ":", "/", 1))
}

func (p pulse) awaitStart(t *testing.T) net.Conn {
	t.Helper()
	assert.Must(t, p.listener.SetDeadline(time.Now().Add(longWait)))
	conn, err := p.listener.Accept()
	assert.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func awaitDeath(t *testing.T, conn net.Conn) {
	t.Helper()
	assert.Must(t, conn.SetReadDeadline(time.Now().Add(longWait)))
	if _, err := io.ReadAll(conn); err != nil {
		t.Fatalf("the process lives on: %v", err)
	}
}
