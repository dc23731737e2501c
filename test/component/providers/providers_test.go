//go:build debian

// Package providers tests metric providers against the real servers that Debian packages.
package providers

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// The tests ask as of a moment in the past, so the time that they take changes nothing.
// The revision's traffic began in minute 5, and minute 10 is not over.
var (
	minuteZero = time.Now().Truncate(time.Minute).Add(-time.Hour)
	since      = minuteZero.Add(5*time.Minute + 10*time.Second)
	now        = minuteZero.Add(10*time.Minute + 30*time.Second)
)

// errorCounts has a pod that is up to date, one that is late, and one of an earlier revision.
var errorCounts = []struct {
	pod           string
	minute, count int
}{{"a", 8, 1}, {"a", 9, 2}, {"a", 10, 50}, {"b", 7, 0}, {"old", 3, 99}, {"old", 5, 98}}

func secondsAt(minute int) int64 { return minuteZero.Unix() + int64(minute)*60 }

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.Must(t, err)
	assert.Must(t, listener.Close())
	return listener.Addr().String()
}

// start runs a server until the test ends, and returns once it listens.
func start(t *testing.T, address string, env []string, program string, args ...string) {
	t.Helper()
	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), program, args...)
	server.Env, server.Stdout, server.Stderr = env, &log, &log
	assert.Must(t, server.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait() // It is killed.
	}()
	t.Cleanup(func() {
		if <-ended; t.Failed() {
			t.Log(&log)
		}
	})
	assert.Eventually(t, 2*time.Minute, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			assert.Must(t, conn.Close())
			return nil
		}
		select {
		case <-ended:
			t.Fatal("the server exited")
		default:
		}
		return fmt.Errorf("the server does not listen: %w", err)
	})
}

// expect compares the sorted values of each query with the text beside it, or looks for that text in its error.
func expect(t *testing.T, config provider.Config, secret map[string][]byte, queries map[string]string) {
	t.Helper()
	source, err := provider.New(config)
	assert.Must(t, err)
	for text, want := range queries {
		series, err := source.Query(t.Context(), httpclient.NewClients(httpclient.Policy{}),
			provider.Query{Text: text, Window: time.Minute, Since: since, Now: now, Secret: secret})
		var values []float64
		for _, s := range series {
			values = append(values, s.Value)
		}
		slices.Sort(values)
		if err == nil && fmt.Sprint(values) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v and error %v, want %s", text, values, err, want)
		}
	}
}

func TestGraphite(t *testing.T) {
	t.Parallel()
	manage, err := toolchain.Path(t.Context(), toolchain.Graphite, os.Stderr)
	assert.Must(t, err)
	address := freeAddress(t)
	_, port, _ := strings.Cut(address, ":")
	args := []string{"testdata/serve_graphite.py", port, t.TempDir()}
	for _, e := range errorCounts {
		args = append(args, fmt.Sprintf("web.%s.errors:%d:%d", e.pod, secondsAt(e.minute), e.count))
	}
	libraries := filepath.Join(filepath.Dir(manage), "../usr/lib/python3/dist-packages")
	start(t, address, []string{"PYTHONPATH=" + libraries}, "/usr/bin/python3", args...)

	expect(t, provider.Config{Type: "graphite", Address: "http://" + address}, nil, map[string]string{
		"target=web.*.errors":                                                     "[NaN 0 2]",
		"target=web.old.errors&from=-2h":                                          "[NaN]",
		"target=web.a.errors&target=web.b.errors":                                 "[0 2]",
		"target=web.a.errors&format=png&noNullPoints":                             "[2]",
		"target=movingMax(web.a.errors, '2min')":                                  "[1]",
		"target=movingMax(web.a.errors, '10min')":                                 "[NaN]",
		"target=transformNull(web.a.errors)":                                      "[2]",
		"target=no.such.series":                                                   "[]",
		"target=divideSeries(web.a.errors, web.b.errors)":                         "[NaN]",
		"target=summarize(\n  sumSeries(web.{a,b}.errors),\n  '1min', 'sum'\n)\n": "[2]",
		"target=alias(web.a.errors, '" + strings.Repeat("long", 2000) + "')":      "[2]",
		"target=noSuchFunction(web.a.errors)":                                     "status 400",
	})
}

func post(t *testing.T, address, body string) {
	t.Helper()
	resp, err := http.Post(address, "text/plain", strings.NewReader(body))
	assert.Must(t, err)
	reply, err := io.ReadAll(resp.Body) // InfluxDB sends its status line before it has run the query
	assert.Must(t, err)
	assert.Must(t, resp.Body.Close())
	if resp.StatusCode/100 != 2 {
		t.Fatalf("%s: %s: %s", address, resp.Status, reply)
	}
}

// Debian's InfluxDB is older than Flux, so this is InfluxQL alone.
func TestInfluxDB(t *testing.T) {
	t.Parallel()
	influxd, err := toolchain.Path(t.Context(), toolchain.InfluxDB, os.Stderr)
	assert.Must(t, err)
	address, dir := freeAddress(t), t.TempDir()
	config := filepath.Join(dir, "influxdb.conf")
	assert.Must(t, os.WriteFile(config, fmt.Appendf(nil, `reporting-enabled = false
bind-address = "127.0.0.1:0"
meta = {dir = "%[1]s/meta"}
data = {dir = "%[1]s/data", wal-dir = "%[1]s/wal"}
monitor = {store-enabled = false}
http = {bind-address = %[2]q, auth-enabled = true}
`, dir, address), 0o600))
	start(t, address, []string{"HOME=" + dir}, influxd, "-config", config)

	post(t, "http://"+address+"/query?q="+
		url.QueryEscape("CREATE USER reader WITH PASSWORD 'hunter2' WITH ALL PRIVILEGES"), "")
	post(t, "http://reader:hunter2@"+address+"/query?q=CREATE+DATABASE+shop", "")
	for _, e := range errorCounts {
		post(t, "http://reader:hunter2@"+address+"/write?db=shop&precision=s",
			fmt.Sprintf("errors,pod=%s n=%di %d", e.pod, e.count, secondsAt(e.minute)))
	}

	shop := provider.Config{Type: "influxdb", Address: "http://" + address + "?db=shop"}
	recent := fmt.Sprintf(" FROM errors WHERE time >= %ds AND time <= %ds", secondsAt(0), now.Unix())
	expect(t, shop, map[string][]byte{"username": []byte("reader"), "password": []byte("hunter2")}, map[string]string{
		"SELECT sum(n)" + recent + " GROUP BY time(1m), pod": "[NaN 0 2]",
		"select last(n) from errors group by pod":            "[NaN 0 50]",
		"SELECT count(n) FROM errors":                        "[NaN]",
		"SELECT max(n) FROM errors WHERE time > now() - 30d": "[50]",
		"SELECT sum(n) FROM nothing":                         "[]",
		"SELECT min(n), max(n) FROM errors":                  "select one",
		"SELECT sum(n FROM errors":                           "error parsing query",
		"SELECT sum(n) FROM absent..errors":                  "database not found",
	})
	expect(t, shop, map[string][]byte{"username": []byte("reader"), "password": []byte("wrong")},
		map[string]string{"SELECT n FROM errors": "status 401"})
}
