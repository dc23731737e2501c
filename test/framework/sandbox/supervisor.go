package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/haldane-cd/haldane/test/framework/internal/process"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// program is one server of the cluster.
type program struct {
	tool toolchain.Tool
	// copy tells a second process of a tool from the first.
	copy  string
	args  []string
	env   []string
	ready probe
}

// A probe returns nil when something is ready, or else what it still lacks.
type probe func(context.Context) error

// supervisor runs programs, and notices when one exits without having been killed.
type supervisor struct {
	dir    string
	tools  map[toolchain.Tool]string
	failed context.Context //nolint:containedctx // a latch that keeps its first cause; no call is given it
	fail   context.CancelCauseFunc

	// memoryLimit is each program's GOMEMLIMIT.
	memoryLimit string

	mu      sync.Mutex
	running map[toolchain.Tool]*process.Process // nil after killAll
}

func newSupervisor(dir string, tools map[toolchain.Tool]string) *supervisor {
	s := &supervisor{dir: dir, tools: tools, memoryLimit: "2GiB", running: map[toolchain.Tool]*process.Process{}}
	s.failed, s.fail = context.WithCancelCause(context.Background())
	return s
}

// run starts a program and waits until it is ready.
func (s *supervisor) run(ctx context.Context, p program) error {
	proc, err := s.launch(p)
	if err != nil {
		return err
	}
	return s.awaitReady(ctx, proc, p.ready)
}

func (s *supervisor) awaitReady(ctx context.Context, proc *process.Process, ready probe) error {
	err := s.await(ctx, ready)
	if err != nil && s.failed.Err() == nil {
		return proc.Explain(fmt.Errorf("not ready: %w", err))
	}
	return err
}

func (s *supervisor) launch(p program) (*process.Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return nil, errors.New("the sandbox has been stopped")
	}
	name := p.tool + toolchain.Tool(p.copy)
	proc, err := process.Start(process.Spec{
		Path: s.tools[p.tool],
		Args: p.args,
		// Nothing is inherited, so that no KUBECONFIG, ETCD_* or TRAEFIK_* of the user's applies. Collecting
		// garbage less often trades memory for CPU, which tests have less of.
		Env: append([]string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "GOGC=300", "GOMEMLIMIT=" + s.memoryLimit}, p.env...),
		Dir: s.dir,
		Log: filepath.Join(s.dir, string(name)+".log"),
	})
	if err != nil {
		return nil, err
	}
	s.running[name] = proc
	go s.watch(name, proc)
	return proc, nil
}

func (s *supervisor) watch(tool toolchain.Tool, proc *process.Process) {
	status := proc.Wait()
	if status == nil {
		status = errors.New("exit status 0")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[tool] == proc {
		s.fail(proc.Explain(fmt.Errorf("exited early: %w", status)))
	}
}

// await polls a probe until it passes, the context ends or any program exits.
func (s *supervisor) await(ctx context.Context, ready probe) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-s.failed.Done():
			return context.Cause(s.failed)
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *supervisor) kill(tool toolchain.Tool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if proc, ok := s.running[tool]; ok {
		delete(s.running, tool)
		proc.Kill()
	}
}

// killAll shuts nothing down gracefully, since the state is about to be thrown away.
func (s *supervisor) killAll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, proc := range s.running {
		proc.Kill()
	}
	s.running = nil
	return nil
}

// answersOK passes when a GET is answered with 200.
func answersOK(url string) probe {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", url, resp.Status)
		}
		return nil
	}
}
