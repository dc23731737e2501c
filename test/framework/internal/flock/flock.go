// Package flock takes advisory file locks. The kernel releases them when their holder dies, so none goes stale.
package flock

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Try locks an open file or directory until it is closed. It reports false if someone else holds the lock.
func Try(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return true, nil
}
