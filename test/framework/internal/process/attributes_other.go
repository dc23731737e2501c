//go:build !linux

package process

import "syscall"

// Only Linux has a parent-death signal. Elsewhere this package runs nothing but installers, which end by themselves.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
