package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

var containerID = regexp.MustCompile(`^[0-9a-f]{64}$`)

// containerCgroups lists the cgroups that runc names after containers. They are the one thing that outlasts
// the namespaces.
func containerCgroups() []string {
	var found []string
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && containerID.MatchString(entry.Name()) {
			found = append(found, path)
		}
		return nil // cgroups come and go during the walk
	})
	return found
}

// removeCgroupsSince waits for killed processes to leave. The kernel refuses to remove a cgroup that is in
// use, so a container that someone else started meanwhile is safe.
func removeCgroupsSince(before []string) {
	deadline := time.Now().Add(15 * time.Second)
	for _, path := range containerCgroups() {
		for !slices.Contains(before, path) {
			err := os.Remove(path)
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				break
			}
			if time.Now().After(deadline) {
				fmt.Fprintf(os.Stderr, "Left a cgroup that is still in use: %v\n", err)
				break
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}
