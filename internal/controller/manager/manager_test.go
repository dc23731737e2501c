package manager

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"k8s.io/klog/v2"

	"github.com/haldane-cd/haldane/internal/logging"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// logged returns the entries that write makes at a level.
func logged(t *testing.T, level string, write func(*zap.Logger)) (entries []map[string]string) {
	t.Helper()
	var out strings.Builder
	log, err := newLogger(logging.Options{Level: level, Encoding: "json"}, &out)
	assert.Must(t, err)
	defer klog.ClearLogger()
	write(log)
	for line := range strings.Lines(out.String()) {
		var entry map[string]string
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		entries = append(entries, entry)
	}
	return entries
}

func TestLogKeys(t *testing.T) {
	entries := logged(t, "info", func(log *zap.Logger) {
		log.Info("fine")
		log.Error("broken")
		klog.Error("from client-go")
	})
	plain := []string{"caller", "level", "msg", "ts"}
	for i, want := range [][]string{plain, {"caller", "level", "msg", "stacktrace", "ts"}, plain} {
		assert.Equal(t, "the keys of "+entries[i]["msg"], slices.Sorted(maps.Keys(entries[i])), want)
	}
	if _, err := time.Parse("2006-01-02T15:04:05.000Z0700", entries[0]["ts"]); err != nil {
		t.Error(err)
	}
}

func TestLogLevels(t *testing.T) {
	for level, want := range map[string][]string{
		"debug":   {"debug", "info", "warn", "error"},
		"info":    {"info", "warn", "error"},
		"warn":    {"warn", "error"},
		"warning": {"warn", "error"},
		"error":   {"error"},
		"fatal":   nil,
		"panic":   nil,
		"chatty":  {"warn", "info", "warn", "error"}, // the first says that the level is unknown
	} {
		var got []string
		for _, entry := range logged(t, level,
			func(log *zap.Logger) { log.Debug("d"); log.Info("i"); log.Warn("w"); log.Error("e") }) {
			got = append(got, entry["level"])
		}
		assert.Equal(t, "levels logged at "+level, got, want)
	}
}

func TestABadCommandLineStopsTheStart(t *testing.T) {
	for args, want := range map[string]string{
		"-no-such-flag":                 "no-such-flag",
		"-allowed-hosts=10.0.0.0/99":    "allowed-hosts",
		"-msteams-url=hunter2":          "msteams",
		"-threadiness=many":             "threadiness",
		"-enable-leader-election false": "-flag=false",
		"-selector-labels=,":            "-selector-labels is empty",
		"-max-concurrent-releases=-1":   "0 for no limit",
		"-zap-encoding=xml":             "use json or console",
		"-port=0":                       "no-such-kubeconfig",
	} {
		// The missing file keeps a start that should have stopped from finding a cluster.
		err := start(t.Context(), slices.Concat([]string{"-kubeconfig", t.TempDir() + "/no-such-kubeconfig"},
			strings.Fields(args)),
			func(string) string { return "" }, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", args, err, want)
		}
	}
}

func TestVersionAndHelpNeedNoCluster(t *testing.T) {
	for flag, want := range map[string]string{"-version": "Haldane version ", "-help": "-mesh-provider"} {
		var out strings.Builder
		err := start(t.Context(), []string{"-kubeconfig", t.TempDir() + "/none", flag},
			func(string) string { return "" }, &out, &out)
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %v and %q, want %q", flag, err, out.String(), want)
		}
	}
}
