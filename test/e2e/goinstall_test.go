//go:build e2e

package e2e

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	module = "github.com/haldane-cd/haldane"
	tag    = "v0.0.1"
)

// TestGoInstall fetches the module from a git URL, as users do. That fails on a replace directive, on a file that
// is ignored or in a nested module, and on a name that a module's archive cannot hold.
func TestGoInstall(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	root, err := filepath.Abs(checkout)
	assert.Must(t, err)
	repository := filepath.Join(dir, "haldane.git")
	gitConfig := "[user]\nname = test\nemail = test@e2e.invalid\n[url \"file://" + repository +
		"\"]\ninsteadOf = https://" + module + "\n"
	assert.Must(t, os.WriteFile(filepath.Join(dir, "gitconfig"), []byte(gitConfig), 0o600))
	env := append(os.Environ(), "GIT_CONFIG_GLOBAL="+filepath.Join(dir, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1")
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, env
		out, err := output(cmd)
		assert.Must(t, err)
		return strings.TrimSpace(out)
	}

	// The tag holds the files as they are now, committed or not.
	run("git", "init", "--bare", repository)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message", tag}, {"tag", tag}} {
		run("git", append([]string{"--git-dir", repository, "--work-tree", root}, args...)...)
	}

	// The user's module cache serves the dependencies, and never learns of this made-up version.
	downloads := filepath.Join(run("go", "env", "GOMODCACHE"), "cache", "download")
	env = append(env, "GOPROXY=file://"+downloads, "GONOPROXY="+module, "GOSUMDB=off",
		"GOMODCACHE="+filepath.Join(dir, "modules"), "GOBIN="+filepath.Join(dir, "bin"))
	commands, err := os.ReadDir(filepath.Join(root, "cmd"))
	assert.Must(t, err)
	for _, command := range commands {
		run("go", "install", "-modcacherw", module+"/cmd/"+command.Name()+"@"+tag)
		program := filepath.Join(dir, "bin", command.Name())
		run(program, "--help")
		info, err := buildinfo.ReadFile(program)
		assert.Must(t, err)
		if info.Main.Version != tag {
			t.Errorf("%s was built from %s, want %s", command.Name(), info.Main.Version, tag)
		}
	}
	if got := run(filepath.Join(dir, "bin", "haldane"), "-version"); !strings.Contains(got, tag) {
		t.Errorf("the controller's version is %q, want %s", got, tag)
	}
}
