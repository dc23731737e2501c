package manager

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"k8s.io/klog/v2"
)

// logged returns the entries that write makes at a level.
func logged(t *testing.T, level string, write func(*zap.Logger)) (entries []map[string]string) {
	t.Helper()
	var out strings.Builder
	log, err := newLogger(config{logLevel: level, logEncoding: "json"}, &out)
	if err != nil {
		t.Fatal(err)
	}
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
		same(t, "the keys of "+entries[i]["msg"], slices.Sorted(maps.Keys(entries[i])), want)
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
		for _, entry := range logged(t, level, func(log *zap.Logger) { log.Debug("d"); log.Info("i"); log.Warn("w"); log.Error("e") }) {
			got = append(got, entry["level"])
		}
		same(t, "levels logged at "+level, got, want)
	}
}
