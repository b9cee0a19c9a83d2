//go:build !linux

package supervisor

import "syscall"

// groupAttributes gives the child its own group.
func groupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
