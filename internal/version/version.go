// Package version says which build this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// The linker sets these, with -X, for builds that cannot see the repository's history.
var version, revision string

// Get returns the version and the commit: as stamped, or else as the Go toolchain recorded them.
func Get() (string, string) {
	var module, commit string
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			module = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return cmp.Or(version, module, "dev"), cmp.Or(revision, commit, "unknown")
}
