// Package checkout finds the files of the repository, so that a test need not know how deep its own package lies.
package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the root of the source tree that holds the working directory, or else this file.
func Root() (string, error) {
	cwd, _ := os.Getwd()
	_, self, _, _ := runtime.Caller(0) // not absolute under -trimpath
	for _, dir := range []string{cwd, self} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "hack", "tools", "etcd", "go.mod")); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("cannot find Haldane's source tree: run this from inside a checkout")
}

// Path makes a path or a pattern that is relative to the root absolute.
func Path(t testing.TB, relative string) string {
	t.Helper()
	root, err := Root()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(root, relative)
}
