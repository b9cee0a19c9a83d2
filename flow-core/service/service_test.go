package service_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

// echo answers with the request.
var echo = service.Fake(func(request service.Request) (any, error) { return request, nil })

func TestValuesStayText(t *testing.T) {
	got, err := service.Post[service.Request](t.Context(), echo, "users/{name}/cards/{id}", map[string]int{"cents": 5},
		service.Param("name", "a/b?c#d {id}%"), service.Param("id", 7), service.Query("q", "x&admin=1"), service.Header("X-Tenant", 3))
	if err != nil {
		t.Fatal(err)
	}
	if got.Path != "users/a%2Fb%3Fc%23d%20%7Bid%7D%25/cards/7" || got.Query.Encode() != "q=x%26admin%3D1" ||
		got.Header.Get("X-Tenant") != "3" || got.Header.Get("Content-Type") != "application/json" || string(got.Body) != `{"cents":5}` {
		t.Errorf("%#v", got)
	}
}

func TestBadRequests(t *testing.T) {
	for _, c := range []struct {
		path   service.Path
		option service.Option
		want   string
	}{
		{"users/{id}", service.Option{}, "needs a service.Param"},
		{"users/{id}", service.Param("ID", 1), "has no {ID}"},
		{"users/{id}", service.Param("id", ""), `{id} cannot be ""`},
		{"users/{id}", service.Param("id", ".."), `{id} cannot be ".."`},
		{"users?id={id}", service.Param("id", 1), "service.Query"},
	} {
		_, err := service.Get[service.Request](t.Context(), echo, c.path, c.option)
		if err == nil || !strings.Contains(err.Error(), c.want) || flow.IsTemporary(err) {
			t.Errorf("%s: got %v, want a lasting error with %q", c.path, err, c.want)
		}
	}
}

// answer is a client whose every answer has this body.
type answer string

func (a answer) Do(context.Context, service.Request) (service.Response, error) {
	return service.Response{Body: []byte(a)}, nil
}

func TestAnswers(t *testing.T) {
	if n, err := service.Get[int](t.Context(), answer("\uFEFF 7\r\n"), "n"); n != 7 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	if _, err := service.Call[struct{}](t.Context(), answer(""), http.MethodDelete, "n", nil); err != nil {
		t.Error(err)
	}
	if n, err := service.Get[*int](t.Context(), answer("null"), "n"); n != nil || err != nil {
		t.Errorf("got %v, %v", n, err)
	}
	for body, temporary := range map[answer]bool{"<html>": true, "": true, "7 8": true, `"seven"`: false, "null\n": false} {
		if _, err := service.Get[int](t.Context(), body, "n"); err == nil || flow.IsTemporary(err) != temporary {
			t.Errorf("%q: got %v, want an error whose IsTemporary is %v", body, err, temporary)
		}
	}
}

func TestFakeStatus(t *testing.T) {
	for code, temporary := range map[int]bool{302: true, 400: false, 401: true, 403: true, 404: false, 422: false, 429: true, 503: true} {
		fake := service.Fake(func(service.Request) (any, error) { return nil, &service.StatusError{Code: code} })
		_, err := service.Get[int](t.Context(), fake, "n")
		if service.Status(err) != code || flow.IsTemporary(err) != temporary {
			t.Errorf("%d: got %v, want an error whose IsTemporary is %v", code, err, temporary)
		}
	}
}

// batch is the scope of a batch with one message.
type batch struct {
	driver.Scope
	id  string
	ctx context.Context
}

func (b batch) MessageID(*driver.Call) string { return b.id }
func (b batch) Stream(*driver.Call) string    { return "orders" }
func (b batch) Context() context.Context      { return b.ctx }

func callFor(messageID string) *flow.Context {
	var call driver.Call
	ctx := context.WithValue(context.Background(), driver.ComputationKey{}, "bill")
	call.Begin(batch{id: messageID, ctx: context.WithValue(ctx, driver.SlotsKey{}, new(sync.Map))}, 0)
	return (*flow.Context)(&call)
}

func TestIdempotencyKeys(t *testing.T) {
	keyOf := func(ctx *flow.Context, account, body int, parts ...string) string {
		got, err := service.Post[service.Request](ctx, echo, "charge/{id}", body, service.Idempotent(ctx, parts...), service.Param("id", account))
		if err != nil {
			return err.Error()
		}
		return got.Header.Get(service.IdempotencyHeader)
	}
	// Services store keys, so this one must stay as it is in every release.
	const first = "9c6e0b4c-aa81-8db1-a81a-70d4ede79f5e"
	ctx := callFor("m1")
	for _, key := range []string{keyOf(ctx, 1, 100), keyOf(ctx, 1, 100), keyOf(callFor("m1"), 1, 200)} {
		if key != first {
			t.Errorf("a repeat has the key %s", key)
		}
	}
	seen := map[string]bool{first: true}
	for _, key := range []string{keyOf(callFor("m2"), 1, 100), keyOf(ctx, 2, 100), keyOf(ctx, 1, 5, "a", "b"), keyOf(ctx, 1, 6, "ab")} {
		if seen[key] || len(key) != len(first) {
			t.Errorf("another request has the key %s", key)
		}
		seen[key] = true
	}
	if text := keyOf(ctx, 1, 200); !strings.Contains(text, "another body with the same idempotency key") {
		t.Errorf("a second body in one call: %s", text)
	}
}
