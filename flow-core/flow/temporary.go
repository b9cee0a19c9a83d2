package flow

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"syscall"
)

// Temporary marks an error as one that may pass, such as an outage, and keeps its text. A message
// that fails with it is tried again with its batch, and is never a dead letter. It returns nil for nil.
func Temporary(err error) error {
	if err == nil {
		return nil
	}
	return &temporaryError{err}
}

type temporaryError struct{ error }

func (e *temporaryError) Unwrap() error   { return e.error }
func (e *temporaryError) Temporary() bool { return true }

// IsTemporary reports whether err, or an error that it wraps, may pass. Those are:
//
//   - an error from [Temporary], or whose method Temporary, Timeout or SafeToRetry returns true;
//   - the end of a context;
//   - a failed name look-up, and a connection that was refused, reset or cut;
//   - a bad database connection, and an SQLSTATE or a MySQL error for a shutdown, a deadlock, a lack of
//     resources, a refused login, or a missing table, column or privilege;
//   - gRPC's Unavailable, DeadlineExceeded, ResourceExhausted and Aborted.
//
// [io.EOF] and [io.ErrUnexpectedEOF] count only in the error of an HTTP request or of a socket,
// because a parser returns them too, for a message that will always be too short.
func IsTemporary(err error) bool {
	if err == nil {
		return false
	}
	// The methods of a nil pointer in an error may panic. Such an error is a bug, and will not pass.
	defer func() { _ = recover() }()
	if saysTemporary(err) || isNetworkFailure(err) || isDatabaseFailure(err) || isGRPCOutage(err) {
		return true
	}
	switch wrapper := err.(type) { //nolint:errorlint // This is the walk: errors.As would stop at the first error that says no.
	case interface{ Unwrap() error }:
		return IsTemporary(wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		return slices.ContainsFunc(wrapper.Unwrap(), IsTemporary)
	}
	return false
}

// The functions below judge one error of a chain, and leave those that it wraps to IsTemporary.

//nolint:errorlint // See above.
func saysTemporary(err error) bool {
	if e, ok := err.(interface{ Temporary() bool }); ok && e.Temporary() {
		return true
	}
	if e, ok := err.(interface{ Timeout() bool }); ok && e.Timeout() {
		return true
	}
	if e, ok := err.(interface{ SafeToRetry() bool }); ok && e.SafeToRetry() {
		return true
	}
	return err == context.Canceled
}

var connectionErrors = []syscall.Errno{
	syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE,
	syscall.ENETDOWN, syscall.ENETUNREACH, syscall.ENETRESET, syscall.EHOSTDOWN, syscall.EHOSTUNREACH,
}

//nolint:errorlint // See above.
func isNetworkFailure(err error) bool {
	switch e := err.(type) {
	case syscall.Errno:
		return slices.Contains(connectionErrors, e)
	case *net.DNSError:
		return true // also "no such host": a service without a live instance may have no record
	case *net.OpError:
		_, malformed := errors.AsType[*net.AddrError](e)
		return !malformed
	case *url.Error:
		// Package net/http exports no types for the last ones.
		return errors.Is(e, io.EOF) || errors.Is(e, io.ErrUnexpectedEOF) || startsWithAny(e.Err.Error(),
			"http: server closed idle connection", "http2: server sent GOAWAY", "http2: client connection lost", "stream error: stream ID ")
	}
	return err == net.ErrClosed
}

// isGRPCOutage reads the text, because this module cannot import the type.
func isGRPCOutage(err error) bool {
	if !reflect.ValueOf(err).MethodByName("GRPCStatus").IsValid() {
		return false
	}
	code := strings.TrimPrefix(err.Error(), "rpc error: code = ")
	return startsWithAny(code, "Unavailable ", "DeadlineExceeded ", "ResourceExhausted ", "Aborted ")
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
