// Package service is how business code calls a JSON service over HTTP.
//
// A job asks for a [Client] with flow.Use, and a resource with flow.Dependency. [Get], [Post] and [Call]
// make typed calls through it. The client itself, with its URL, token, retries and limits, is a resource
// class in flow-http/httpservice, which only main imports. In tests, a [Fake] takes its place.
//
// Return a call's error as it is. Unless the request itself was at fault, flow.IsTemporary holds for
// that error, so the batch is retried and the message is not set aside.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Client sends requests to one service. It is safe for concurrent use.
type Client interface {
	// Do returns the response if its status is 2xx. For any other, the error wraps a [*StatusError].
	Do(ctx context.Context, request Request) (Response, error)
}

// Request is one call of a service.
type Request struct {
	Method string
	// Path is relative to the service's base URL, and is escaped already.
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
}

// String returns the method and the start of the path. It leaves out the query, which may be private.
func (r Request) String() string { return fmt.Sprintf("%s %.200s", r.Method, r.Path) }

// Response is a service's answer. A cache may share it between callers, so do not change it.
type Response struct {
	Code   int
	Header http.Header
	Body   []byte
}

// StatusError is an answer whose status is not 2xx, or a 204 where a value was expected.
type StatusError struct {
	Code int
	// Body is the start of the answer's body, with its secrets hidden.
	Body string
}

// Error returns the status and the start of the body.
func (e *StatusError) Error() string {
	text := fmt.Sprintf("the service answered %d %s", e.Code, http.StatusText(e.Code))
	if e.Body == "" {
		return text
	}
	return fmt.Sprintf("%s: %.200q", text, e.Body)
}

// Temporary reports whether the status speaks of the service or of the client's config, and not of
// this one request. A retry or a new config may then cure it.
func (e *StatusError) Temporary() bool {
	switch e.Code {
	case http.StatusNoContent:
		return false
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusProxyAuthRequired:
		return true // The token or the account is wrong.
	case http.StatusMethodNotAllowed, http.StatusMisdirectedRequest, http.StatusUpgradeRequired:
		return true // The URL is wrong.
	}
	return e.Code < http.StatusBadRequest || e.Code >= http.StatusInternalServerError
}

// Status returns the code of the [*StatusError] that err wraps, or 0 if there is none.
func Status(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// Fake is a [Client] for tests. What the function returns is the answer, as JSON. To fail with a
// status, return a [*StatusError].
type Fake func(Request) (any, error)

// Do implements [Client].
func (f Fake) Do(_ context.Context, request Request) (Response, error) {
	answer, err := f(request)
	if err != nil {
		return Response{}, fmt.Errorf("%v: %w", request, err)
	}
	body, err := json.Marshal(answer)
	return Response{Code: http.StatusOK, Body: body}, err
}
