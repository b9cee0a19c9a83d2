//go:build !linux

package tuning

import "net"

// WithRawSyscalls changes nothing here: it serves production, which is Linux.
func WithRawSyscalls(listener net.Listener) net.Listener { return listener }

// RawConn changes nothing either.
func RawConn(conn net.Conn) (net.Conn, error) { return conn, nil }
