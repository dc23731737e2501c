package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

var plant = flag.Bool("planted", false, "build the controller with each planted bug, and look for a seed that it fails")

// bug is a fault that the simulator must catch, as an edit to one file under internal.
type bug struct {
	name     string
	rule     int
	file     string
	old, new string
	// planned is true for one that only the stories of RunPlanned can show, and grouped for those of RunGroup.
	planned, grouped bool
}

// overlay returns a file for go test -overlay, which builds the controller with the bug and leaves its source alone.
func (b bug) overlay(t *testing.T) string {
	t.Helper()
	path := checkout.Path(t, "internal/"+b.file)
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: plant the bug where its code now is", err)
	}
	if n := strings.Count(string(source), b.old); n != 1 {
		t.Fatalf("internal/%s has %q %d times, not once: plant the bug in the code as it now is", b.file, b.old, n)
	}
	write := func(name, text string) string {
		name = filepath.Join(t.TempDir(), name)
		assert.Must(t, os.WriteFile(name, []byte(text), 0o600))
		return name
	}
	planted := write("planted.go", strings.Replace(string(source), b.old, b.new, 1))
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{path: planted}}) // it is plain data
	return write("overlay.json", string(overlay))
}

// Without -planted this only makes sure that each bug still fits the code, since each takes a build of its own.
func TestPlantedBugsAreCaught(t *testing.T) {
	onlyInFirstRange(t)
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			overlay := b.overlay(t)
			if !*plant {
				return
			}
			test, story := "^TestSeeds$", mainStory
			if b.planned {
				test, story = "^TestPlans$", plannedStory
			} else if b.grouped {
				test, story = "^TestGroups$", groupStory
			}
			search := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-timeout=0", "-overlay", overlay, ".",
				"-run", test, "-seeds", strconv.Itoa(fullCount), "-until-rule", strconv.Itoa(b.rule))
			output, _ := search.CombinedOutput() // it is meant to fail
			caught := regexp.MustCompile(fmt.Sprintf(`-seed (\d+): rule %d .*`, b.rule)).FindSubmatch(output)
			if caught == nil {
				t.Fatalf("no seed breaks rule %d:\n%s", b.rule, output[max(len(output)-4000, 0):])
			}
			seed, _ := strconv.ParseUint(string(caught[1]), 10, 64)
			if v := story.run(seed, nil).Violation; v != nil {
				t.Fatalf("seed %d fails with no bug planted: %s", seed, v)
			}
			t.Logf("%s", caught[0])
		})
	}
}
