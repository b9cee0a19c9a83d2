//go:build !linux

package worker

import "syscall"

// groupAttributes gives the child its own group.
func groupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
