package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/haldane-cd/haldane/test/framework/internal/flock"
)

const dirPattern = "haldane-sandbox-*"

// claimDir makes a temporary directory, which stays locked while the returned file is open.
func claimDir() (*os.File, error) {
	sweepDirs()
	for {
		path, err := os.MkdirTemp("", dirPattern)
		if err != nil {
			return nil, fmt.Errorf("%w: set TMPDIR to a directory that you can write", err)
		}
		dir, err := lockDir(path)
		// Another sandbox's sweep can take the directory before we lock it.
		if !errors.Is(err, errTaken) && !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
	}
}

// sweepDirs removes the directories of sandboxes that were killed, which are those that nobody has locked.
func sweepDirs() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), dirPattern))
	for _, path := range paths {
		if dir, err := lockDir(path); err == nil {
			_ = releaseDir(dir) // the next sweep tries again
		}
	}
}

var errTaken = errors.New("locked by another process")

func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	held, err := flock.Try(dir)
	if err == nil && !held {
		err = errTaken
	}
	if err == nil {
		_, err = os.Stat(path) // the last holder may have removed it
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func releaseDir(dir *os.File) error {
	return errors.Join(os.RemoveAll(dir.Name()), dir.Close())
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.Dir, name) }

// writeFiles writes files into Dir, by name.
func (s *Sandbox) writeFiles(files map[string]string) error {
	for name, text := range files {
		if err := os.WriteFile(s.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
