package release

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// runningPlugin is a `kubectl haldane` that goes on beside its test.
type runningPlugin struct {
	app       *app
	code      chan int
	interrupt func()

	mu     sync.Mutex
	output strings.Builder
}

func (a *app) startPlugin(args ...string) *runningPlugin {
	ctx, cancel := context.WithTimeout(a.t.Context(), 2*waitLimit)
	p := &runningPlugin{app: a, code: make(chan int, 1), interrupt: cancel}
	args = slices.Concat(args, []string{"--kubeconfig", a.Kubeconfig, "-n", a.namespace})
	go func() { p.code <- cli.Run(ctx, args, cli.Streams{Out: p, Err: p}) }()
	return p
}

func (p *runningPlugin) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *runningPlugin) awaitOutput(text string) {
	p.app.t.Helper()
	assert.Eventually(p.app.t, waitLimit, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		return assert.ErrorUnless(strings.Contains(p.output.String(), text), "%q is not in: %s", text,
			p.output.String())
	})
}
