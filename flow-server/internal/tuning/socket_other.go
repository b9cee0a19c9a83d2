//go:build !linux

package tuning

import "net"

// WithRawSyscalls changes nothing here: it serves production, which is Linux.
func WithRawSyscalls(listener net.Listener) net.Listener { return listener }
