package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	victimEnv  = "SANDBOX_TEST_VICTIM"
	victimSays = "serving from "
)

// processesIn lists the live processes whose working directory begins with a path.
func processesIn(dir string) (pids []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if cwd, err := os.Readlink(link); err == nil && strings.HasPrefix(cwd, dir) {
			pids = append(pids, filepath.Base(filepath.Dir(link)))
		}
	}
	return pids
}

// The victim is this test again, in a second process. Its cluster runs beside the shared one and has the minimal
// Traefik CRDs, so the same start-up also proves that both of those work.
func TestNothingSurvivesSIGKILL(t *testing.T) {
	if os.Getenv(victimEnv) != "" {
		serveUntilKilled(t)
		return
	}
	f := sharedFixture(t)
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env, victim.Stderr = append(os.Environ(), victimEnv+"=1", MinimalCRDsEnv+"=1"), os.Stderr
	_, err := victim.StdinPipe() // it closes if we die, which ends the victim
	assert.Must(t, err)
	stdout, err := victim.StdoutPipe()
	assert.Must(t, err)
	assert.Must(t, victim.Start())
	dir := readVictimDir(t, stdout)

	sweepDirs()
	if pids := processesIn(dir); len(pids) != 5 {
		t.Errorf("the victim runs processes %v, want five", pids)
	}
	_, err = os.Stat(dir)
	assert.Must(t, err)

	assert.Must(t, victim.Process.Kill())
	_ = victim.Wait()
	assert.Eventually(t, time.Minute, func() error {
		return assert.ErrorUnless(len(processesIn(dir)) == 0, "processes %v survive", processesIn(dir))
	})
	assert.Eventually(t, time.Minute, func() error {
		sweepDirs()
		_, err := os.Stat(dir)
		return assert.ErrorUnless(err != nil, "%s is not swept", dir)
	})
	_, err = os.Stat(f.Kubeconfig)
	assert.Must(t, err)
}

func readVictimDir(t *testing.T, stdout io.Reader) string {
	t.Helper()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if dir, ok := strings.CutPrefix(lines.Text(), victimSays); ok {
			return dir
		}
		t.Log(lines.Text())
	}
	t.Fatal("the victim ended before it served")
	return ""
}

func serveUntilKilled(t *testing.T) {
	t.Helper()
	f := ownFixture(t, Options{ProxyThrottle: 100 * time.Millisecond})
	f.apply(app("stable", "1", 1), app("canary", "2", 1), routers["IngressRoute"](50, 50))
	f.awaitVersions("1", "2")
	dir, err := filepath.EvalSymlinks(f.Dir)
	assert.Must(t, err)
	fmt.Println(victimSays + dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
