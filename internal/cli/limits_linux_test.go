package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// The kernel holds each run to these. CPU time, unlike the clock, does not depend on what else the machine does.
const (
	capKiB     = 768 << 10
	capSeconds = 20
)

const canaryHead = "apiVersion: flagger.app/v1beta1\nkind: Canary\nmetadata: {name: web}\n"

// plugin is the path of the real program. The race detector would not start under a cap on memory.
type plugin string

func buildPlugin(t *testing.T) plugin {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubectl-haldane")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", path,
		checkout.Path(t, "cmd/kubectl-haldane"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return plugin(path)
}

func (p plugin) want(t *testing.T, dir string, stdin io.Reader, args string, code int, text string) {
	t.Helper()
	script := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$0" %s`, capKiB, capSeconds, args)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script, string(p))
	cmd.Dir, cmd.Stdin = dir, stdin
	cmd.Env = []string{"GOMAXPROCS=2", "HOME=" + dir} // each thread's stack counts as data
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), text) {
		t.Errorf("%s: %s, want the code %d and %q:\n%.1000s", args, cmd.ProcessState, code, text, out)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	assert.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// numbered repeats a format, whose arguments are a number from 1 and the one before.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

// endless is a pipe whose writer never stops.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat("a: 1\n", len(p)/5+1)), nil
}

func TestInputUnderACapOnMemoryAndTime(t *testing.T) {
	p := buildPlugin(t)
	t.Run("files beyond a limit", p.refusesFiles)
	t.Run("pipes, devices and links", p.refusesWhatHasNoEnd)
	t.Run("a large chart", p.readsALargeChart)
	t.Run("a large repository", p.readsALargeRepository)
}

func (p plugin) refusesFiles(t *testing.T) {
	const (
		expanded = "in.yaml:1: with its aliases expanded, this document is over the limit of "
		deep     = "in.yaml:1: this document is over the limit of 100 levels of nesting: flatten it"
		many     = "the input is over the limit of 100000 documents: name only the manifests"
	)
	repeat := strings.Repeat
	anchor := "a: &a " + repeat("x", 1<<20) + "\nb:\n"
	for name, c := range map[string]struct{ text, want string }{
		"aliases":         {anchor + repeat("- *a\n", 3000), expanded + "16 MiB: use fewer aliases"},
		"aliases as keys": {anchor + repeat("- *a : 1\n", 3000), expanded + "16 MiB"},
		"nested aliases": {"a0: &a0 x\n" + numbered(60, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"),
			expanded + "500000 values"},
		"merge keys": {
			"a0: &a0 {x: 1}\n" + numbered(40, "a%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}\n"), expanded + "500000 values",
		},
		"an anchor in itself": {"a: &a {<<: *a}", deep},
		"deep JSON":           {repeat("[", 200_000) + repeat("]", 200_000), deep},
		"deep YAML":           {repeat("- ", 200_000), deep},
		"a large document": {"a: 1\n---\nb: " + repeat("x", 16<<20),
			"in.yaml:2: this document is over the limit of 16 MiB"},
		"a dense document": {"[" + repeat("0,", 7<<20) + "0]",
			"over the limit of 500000 values: put each object in a"},
		"escapes":             {repeat("---\na: "+repeat("<", 15<<20)+"\n", 4), "as JSON, this document is over"},
		"many documents":      {repeat("---\n", 4<<20), many},
		"many values of JSON": {repeat("1 ", 8<<20), many},
		"a long List":         {`{"kind": "AList", "items": [` + repeat("{},", 100_000) + "{}]}", many},
		"a Canary of any size": {canaryHead + "spec: {analysis: {stepWeights: [" + repeat("x,", 100_000) + "]}}",
			"5000 values"},
		"a long key": {canaryHead + "? " + repeat("a.", 1<<20) + "\n: 1",
			"over the limit of 1024 bytes: shorten it"},
		"findings that repeat a long name": {
			strings.Replace(canaryHead, "web", repeat("x", 1<<20), 1) + numbered(4000, "k%d: %d\n"),
			"the findings are over the limit of 8 MiB: give fewer files",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, filepath.Join(dir, "in.yaml"), c.text)
			p.want(t, dir, nil, "lint -f in.yaml", ExitError, c.want)
		})
	}
	tags := "\u0085%TAG !e! tag:" + repeat("x", 1<<20) + "\u0085---\u0085" + repeat("- !e!a 1\n", 3000)
	p.want(t, t.TempDir(), strings.NewReader(tags), "lint -f -", ExitFailed, "a %TAG directive is not supported")
	p.want(t, t.TempDir(), strings.NewReader(anchor+repeat("- *a\n", 3000)), "plan -f -", ExitError, "limit of 16 MiB")

	canary := canaryHead + "spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, " +
		"service: {port: 80}, analysis: {interval: 1m, threshold: 1, iterations: 1}}"
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a/canary.yaml"), canary)
	write(t, filepath.Join(dir, "b/rest.yaml"), "{kind: A, metadata: {namespace: "+repeat("x", 1<<20)+"}}\n"+
		numbered(3000, "---\n{kind: A, metadata: {name: a%[1]d}}\n"))
	p.want(t, dir, nil, "lint -f .", ExitOK, "1 Canary among 3002 objects")

	write(t, filepath.Join(dir, "a/testdata/points.json"), "["+repeat("0,", 1<<20)+"0]")
	p.want(t, dir, nil, "lint -f a", ExitOK, "over the limit of 500000 values, so it was passed over [PassedOver]")
	p.want(t, dir, nil, "lint -f a/testdata/points.json", ExitError, "over the limit of 500000 values")
}

func (p plugin) refusesWhatHasNoEnd(t *testing.T) {
	const tooMuch = ": the input is over the limit of 64 MiB: name only the manifests"
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, folder := range []string{"circle", "self", "pipe", "copies"} {
		write(t, at(folder+"/a.yaml"), "kind: A")
	}
	write(t, at("large"), strings.Repeat("#", 40<<20))
	silent, writer, err := os.Pipe()
	if err := errors.Join(err,
		os.Symlink("..", at("circle/up")), os.Symlink(".", at("circle/here.yaml")),
		os.Symlink("b.yaml", at("self/b.yaml")),
		syscall.Mkfifo(at("pipe/b.yaml"), 0o600),
		os.Symlink("../large", at("copies/b.yaml")), os.Symlink("../large", at("copies/c.yaml")),
	); err != nil {
		t.Fatal(err)
	}
	p.want(t, dir, endless{}, "lint -f -", ExitError, "<stdin>"+tooMuch)
	p.want(t, dir, nil, "lint -f /dev/zero", ExitError, "/dev/zero"+tooMuch)
	p.want(t, dir, nil, "lint -f copies", ExitError, "copies/c.yaml"+tooMuch)
	p.want(t, dir, nil, "lint -f circle", ExitOK, "1 object in 1 file")
	p.want(t, dir, nil, "lint -f self", ExitError, "self/b.yaml: too many levels of symbolic links")
	p.want(t, dir, nil, "lint -f pipe", ExitError, "pipe/b.yaml: it is a pipe, a socket or a device: move it")
	p.want(t, dir, silent, "lint -f - --timeout 1ms", ExitTimeout, "over the limit of 1ms: give fewer files, or raise")
	if err := errors.Join(silent.Close(), writer.Close()); err != nil {
		t.Error(err)
	}
}

// The chart is like a monitoring stack's: large CRDs, and dashboards in ConfigMaps.
func (p plugin) readsALargeChart(t *testing.T) {
	crd, err := os.ReadFile(checkout.Path(t, "artifacts/crds/flagger.app_canaries.yaml"))
	assert.Must(t, err)
	dashboard := "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: board}\ndata:\n  board.json: |\n    [" +
		numbered(10_000, `{"id": %d, "targets": [{"expr": "up", "step": %d}]},`) + "]\n"
	chart := strings.Repeat(dashboard, 6) + strings.Repeat("---\n"+string(crd), 3<<20/len(crd))
	p.want(t, t.TempDir(), strings.NewReader(chart), "lint -f -", ExitOK, "in 1 file: 0 errors")
}

func (p plugin) readsALargeRepository(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"app.yaml", "autoscaler.yaml", "canary.yaml", "route.yaml"} {
		text, err := os.ReadFile(checkout.Path(t, "artifacts/examples/keda/"+name))
		assert.Must(t, err)
		for i := range 500 {
			app, environment := fmt.Sprint("app", i/2), []string{"prod", "test"}[i%2]
			write(t, filepath.Join(dir, app, environment, name), strings.ReplaceAll(string(text), "web", app))
		}
	}
	p.want(t, dir, nil, "lint -f .", ExitOK, "500 Canaries among 2500 objects in 2000 files: 0 errors, 0 warnings")
}
