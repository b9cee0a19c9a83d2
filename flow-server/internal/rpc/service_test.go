package rpc

import (
	"context"
	"errors"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
)

func TestFailureAfterTheDeadlineIsATimeout(t *testing.T) {
	late, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	bug := errors.New("a bug")
	for _, c := range []struct {
		late bool
		err  error
		want codes.Code
	}{
		{false, bug, codes.Internal},
		{false, context.DeadlineExceeded, codes.Aborted},
		{true, bug, codes.DeadlineExceeded},
		{true, context.DeadlineExceeded, codes.DeadlineExceeded},
	} {
		ctx := t.Context()
		if c.late {
			ctx = late
		}
		if got := codeOf(ctx, c.err); got != c.want {
			t.Errorf("%q, late %v: got %v, want %v", c.err, c.late, got, c.want)
		}
	}
}
