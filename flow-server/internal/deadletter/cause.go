package deadletter

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Causes are the values of a dead letter's column "cause", and of the label that counts them.
var Causes = [...]string{"decode", "panic", "error"}

// CauseOf returns the index in [Causes] of an error's kind.
func CauseOf(err error) int {
	switch {
	case holds[*flow.DecodeError](err):
		return 0
	case holds[*flow.PanicError](err):
		return 1
	}
	return 2
}

// BlamesMessage reports whether an error may be the fault of the message that met it. Any message
// would meet an outage or a mistake in the config, so those set nothing aside.
func BlamesMessage(err error) bool {
	return !flow.IsTemporary(err) && !holds[*driver.ConfigError](err) && !isWrongAddress(err)
}

// isWrongAddress reports whether a server could not be named or trusted.
func isWrongAddress(err error) bool {
	if request, ok := errors.AsType[*url.Error](err); ok && request.Err != nil {
		// Package net/http exports no types for these.
		text := request.Err.Error()
		if strings.HasPrefix(text, "unsupported protocol scheme") || text == "http: no Host in request URL" {
			return true
		}
	}
	return holds[*net.OpError](err) || holds[*tls.CertificateVerificationError](err) ||
		holds[tls.RecordHeaderError](err) || errors.Is(err, http.ErrSchemeMismatch)
}

func holds[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
