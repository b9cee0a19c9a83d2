package host

import (
	"context"
	"fmt"
	"time"
)

// stopGrace is how long a module's Stop gets to notice that its context has ended.
const stopGrace = time.Second

// stopWithin calls a module's Stop, and leaves it behind if it outlasts ctx.
func stopWithin(ctx context.Context, stop func(context.Context) error) error {
	result := make(chan error, 1)
	go Run(func() error { return stop(ctx) }, func(err error, _ bool) { result <- err })
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(stopGrace):
		return fmt.Errorf("its Stop has not returned: %w", ctx.Err())
	}
}
