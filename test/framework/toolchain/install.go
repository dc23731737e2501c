package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/haldane-cd/haldane/test/framework/internal/flock"
	"github.com/haldane-cd/haldane/test/framework/internal/process"
)

// completeMarker is written last, so a directory without it is an interrupted install. Installing elsewhere and
// renaming would not do, because a conda environment records its own path.
const completeMarker = ".complete"

// ensure returns the source's directory, completely installed.
func ensure(ctx context.Context, src source, progress io.Writer) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	key, err := src.key()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, key)
	if complete(dir) {
		return dir, nil
	}

	defer reportProgress(progress, src.describe())()
	lock, err := acquire(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if complete(dir) {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.RemoveAll(dir+".log")); err != nil {
		return "", err
	}
	if err := src.install(ctx, dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, completeMarker), nil, 0o600)
}

func complete(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, completeMarker))
	return err == nil
}

// acquire polls, because a blocking flock cannot be cancelled.
func acquire(ctx context.Context, path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		held, err := flock.Try(f)
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		if held {
			return f, nil
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("another process holds %s: %w", path, context.Cause(ctx)), f.Close())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// reportProgress says what is going on, and repeats it until the returned function is called.
func reportProgress(progress io.Writer, what string) (stop func()) {
	_, _ = fmt.Fprintf(progress, "%s\n", what)
	began, quit, done := time.Now(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(10 * time.Second):
				_, _ = fmt.Fprintf(progress, "  still working after %s\n", time.Since(began).Round(time.Second))
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

// run runs an installer to its end.
func run(ctx context.Context, spec process.Spec) error {
	p, err := process.Start(spec)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		p.Kill()
		return context.Cause(ctx)
	case <-p.Done():
	}
	if err := p.Wait(); err != nil {
		return p.Explain(err)
	}
	return nil
}
