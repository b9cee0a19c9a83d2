//go:build !linux

package rpc

import "net"

// Quicken changes nothing here: it serves production, which is Linux.
func Quicken(listener net.Listener) net.Listener { return listener }
