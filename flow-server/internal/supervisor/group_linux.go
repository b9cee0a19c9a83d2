package supervisor

import "syscall"

// groupAttributes gives the child its own group, and ends it even if this process is killed.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
