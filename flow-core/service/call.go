package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Get fetches a path, and decodes the JSON answer into a T.
func Get[T any](ctx context.Context, client Client, path Path, options ...Option) (T, error) {
	return Call[T](ctx, client, http.MethodGet, path, nil, options...)
}

// Post sends a body as JSON, and decodes the JSON answer into a T. The client retries it only if it
// has an idempotency key: see [Idempotent].
func Post[T any](ctx context.Context, client Client, path Path, body any, options ...Option) (T, error) {
	return Call[T](ctx, client, http.MethodPost, path, body, options...)
}

// Call is [Post] for any method. A nil body sends none. If T is struct{}, the answer's body is ignored.
func Call[T any](ctx context.Context, client Client, method string, path Path, body any, options ...Option) (T, error) {
	var answer, zero T
	request, err := newRequest(method, path, body, options)
	if err != nil {
		return zero, fmt.Errorf("%s %s: %w", method, path, err)
	}
	response, err := client.Do(ctx, request)
	if err != nil {
		return zero, err
	}
	if _, ignored := any(zero).(struct{}); ignored {
		return zero, nil
	}
	if err := decode(response, &answer); err != nil {
		return zero, fmt.Errorf("%v: %w", request, err)
	}
	return answer, nil
}

func decode[T any](response Response, answer *T) error {
	if response.Code == http.StatusNoContent {
		return &StatusError{Code: response.Code}
	}
	const byteOrderMark = "\uFEFF"
	body := bytes.TrimPrefix(response.Body, []byte(byteOrderMark))
	// Package json would leave a zero value, such as a risk of 0.
	if string(bytes.TrimSpace(body)) == "null" && !mayBeNil(reflect.TypeFor[T]()) {
		return errors.New("the answer is null; if that is expected, ask for a pointer")
	}
	err := json.Unmarshal(body, answer)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		// A page of a proxy or of another site is no fault of the message.
		return flow.Temporary(fmt.Errorf("the answer of %d bytes is not JSON, so the service's url may be wrong: %w", len(body), err))
	}
	if err != nil {
		return fmt.Errorf("the answer does not fit its Go type: %w", err)
	}
	return nil
}

func mayBeNil(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice || kind == reflect.Interface
}
