package process

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// children are this process's own. There is one set, as there is one process.
var children = childSet{started: map[int]bool{}}

// childSet tells the children that this process started from the orphans that it adopted.
type childSet struct {
	// mu is held to start, list or reap children. The kernel's list can skip a child while another is being reaped.
	mu      sync.Mutex
	started map[int]bool
}

// Prepare makes this process adopt its commands' orphans, and hides its memory and environment from them. From then on
// it must start no child but through Run.
func Prepare() error {
	err := adoptOrphans()
	inherited, listErr := listChildren() // a script that ran this program with exec may have left children to it
	if err = cmp.Or(err, listErr); err != nil {
		return fmt.Errorf("cannot keep track of the processes of tasks: %w", err)
	}
	children.mu.Lock()
	defer children.mu.Unlock()
	for _, pid := range inherited {
		children.started[pid] = true
	}
	return nil
}

func (c *childSet) start(cmd *exec.Cmd) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := cmd.Start()
	if err == nil {
		c.started[cmd.Process.Pid] = true
	}
	return err
}

func (c *childSet) wait(cmd *exec.Cmd) {
	if awaitExit(cmd.Process.Pid) {
		c.mu.Lock()
		_ = cmd.Wait() // the supervisor's report has the outcome
	} else {
		_ = cmd.Wait()
		c.mu.Lock()
	}
	defer c.mu.Unlock()
	delete(c.started, cmd.Process.Pid)
}

// killOrphans kills one generation after another, since this process adopts the children of each in turn. It does not
// wait long for a process that has been killed but is stuck in the kernel.
func (c *childSet) killOrphans() {
	var last []int
	for changed := time.Now(); time.Since(changed) < gracePeriod; {
		found, err := c.killGeneration()
		switch {
		case err == nil && len(found) == 0:
			return
		case err != nil:
			changed = time.Now() // as when descriptors have run out, which must save no orphan
			time.Sleep(10 * time.Millisecond)
		case slices.Equal(found, last):
			time.Sleep(time.Millisecond)
		default:
			last, changed = found, time.Now()
		}
	}
}

// killGeneration signals only children that are not yet reaped, whose ids can therefore belong to nobody else.
func (c *childSet) killGeneration() (orphans []int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if orphans, err = listChildren(); err != nil {
		return nil, err
	}
	orphans = slices.DeleteFunc(orphans, func(pid int) bool { return c.started[pid] })
	for _, pid := range slices.Backward(orphans) { // the newest is the likeliest to be forking
		_ = syscall.Kill(-pid, syscall.SIGKILL) // fails if it leads no group
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	for _, pid := range orphans {
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // if it is not dead yet, it is listed again
	}
	return orphans, nil
}
