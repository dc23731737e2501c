package loadtester

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/loadtester/process"
)

// task is one piece of work that a hook asks for.
type task struct {
	canary canaryRef
	kind   string
	// identity tells a Canary's background tasks of one kind apart. It can hold secrets.
	identity  string
	blocking  bool
	logOutput bool
	// start fails if the task cannot start. Otherwise its work must be called, and ends as soon as ctx does.
	start func(ctx context.Context) (work, error)
	// limit is the time after which it is killed.
	limit time.Duration
}

// work returns once a task is over, with its verdict.
type work func(output io.Writer) error

// newTask builds the task that a payload asks for, and does not start it. Its error says what is wrong with the hook.
func newTask(p payload, limit time.Duration) (t task, err error) {
	m := p.Metadata
	if len(m) == 0 {
		return t, errors.New("metadata not found in payload")
	}
	kind := cmp.Or(m["type"], "cmd")
	switch kind {
	case "cmd":
		t, err = commandTask(m, "sh", "-c", m["cmd"])
		t.blocking, t.logOutput = false, m.isTrue("logCmdOutput")
	case "bash":
		t, err = commandTask(m, "bash", "-c", m["cmd"])
	case "helm", "helmv3":
		t, err = commandTask(m, strings.Fields("helm "+m["cmd"])...)
	case "kubectl":
		t, err = commandTask(m, strings.Fields("kubectl "+m["cmd"])...)
	case "http":
		t, err = loadTask(m, limit)
	case "concord", "ngrinder":
		err = fmt.Errorf("metadata.type %s is not supported: call that server's API with curl, in a task of type bash",
			kind)
	default:
		err = fmt.Errorf("metadata.type %q is unknown: use cmd, bash, helm, helmv3, kubectl or http", kind)
	}
	t.canary, t.kind, t.limit = p.canaryRef, kind, limit
	return t, err
}

// duplicates is true if both are the same background task of one Canary.
func (t *task) duplicates(other *task) bool {
	return !t.blocking && !other.blocking &&
		t.canary == other.canary && t.kind == other.kind && t.identity == other.identity
}

func commandTask(m metadata, args ...string) (task, error) {
	if strings.TrimSpace(m["cmd"]) == "" {
		return task{}, errors.New("metadata.cmd is missing: give the command to run")
	}
	// The program is looked for before the work, since a background task could not report that it is missing.
	start := func(ctx context.Context) (work, error) {
		path, err := exec.LookPath(args[0])
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "the load tester has no %s: "+
				"use an image built from Dockerfile.loadtester, or a task of type http", args[0])
		}
		// A command that prints its environment must not put the token in a log or an Event.
		env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, tokenVariable+"=") })
		return func(output io.Writer) error { return process.Run(ctx, path, args, env, output) }, nil
	}
	return task{identity: m["cmd"], blocking: true, logOutput: true, start: start}, nil
}

// metadata is a hook's settings. Each getter returns its fallback for a key that is absent or empty.
type metadata map[string]string

func (m metadata) boolean(key string, fallback bool) (bool, error) {
	if m[key] == "" {
		return fallback, nil
	}
	value, err := strconv.ParseBool(m[key])
	if err != nil {
		return false, fmt.Errorf("metadata.%s is %q: use true or false", key, m[key])
	}
	return value, nil
}

// isTrue reads a boolean, and takes a stray value as false. It is for the keys that Flagger's load tester has too,
// where such a hook works.
func (m metadata) isTrue(key string) bool {
	value, _ := strconv.ParseBool(m[key])
	return value
}

func (m metadata) number(key string, fallback, least, most float64) (float64, error) {
	return bounded(m, key, "a number", fallback, least, most,
		func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func (m metadata) duration(key string, fallback, most time.Duration) (time.Duration, error) {
	return bounded(m, key, "a duration", min(fallback, most), time.Millisecond, most, time.ParseDuration)
}

func bounded[T int | float64 | time.Duration](
	m metadata, key, kind string, fallback, least, most T, parse func(string) (T, error),
) (T, error) {
	if m[key] == "" {
		return fallback, nil
	}
	if value, err := parse(m[key]); err == nil && least <= value && value <= most {
		return value, nil
	}
	return 0, fmt.Errorf("metadata.%s is %q: use %s from %v to %v", key, m[key], kind, least, most)
}
