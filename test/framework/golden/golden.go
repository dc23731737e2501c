// Package golden compares a test's output with a file. A package whose tests import it gets the flag -update.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Assert fails the test unless the file at path holds got. Under -update, it writes the file first.
func Assert(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		assert.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		assert.Must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Errorf("%v: run this package's tests with -update to write it", err)
	} else if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs. If that is meant, run this package's tests with -update (-want +got):\n%s", path, diff)
	}
}
