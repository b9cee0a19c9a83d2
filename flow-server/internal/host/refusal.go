package host

import (
	"fmt"
	"log/slog"
	"net/http"

	"github.com/flowgo/flowgo/flow-core/driver"
)

func refusingClient(reason error) *http.Client { return &http.Client{Transport: refusal{reason}} }

// refusal is a transport that sends nothing.
type refusal struct{ reason error }

func (r refusal) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, &driver.ConfigError{Err: r.reason}
}

// safeTransport keeps a replay from changing anything at a real service.
type safeTransport struct {
	next   http.RoundTripper
	logger *slog.Logger
}

func (t safeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return t.next.RoundTrip(request)
	}
	err := fmt.Errorf("a replay sends no %s, which could repeat a change in production; "+
		"to send it, use flowdev replay --allow-unsafe-http or flowtest.AllowUnsafeHTTP()", request.Method)
	// Code that swallows the error, as OnFailure may, would make the replay look like a plain success.
	t.logger.Warn("a request is refused", "host", request.URL.Host, "error", err)
	return refusal{err}.RoundTrip(request)
}
