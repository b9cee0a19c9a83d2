package flowotel_test

import (
	"context"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-otel/flowotel"
)

// A handler's own span. It comes from the provider of the batch's span, so the handler needs no
// global, and it works as well when tracing is off.
func ExampleModule() {
	type order struct {
		ID string `yson:"id"`
	}
	price := flow.Transform("price", func(job *flow.Job) error {
		flow.NewInput[order](job, "orders").OnMessage(func(ctx *flow.Context, _ order) error {
			_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer("pricing").Start(ctx, "quote")
			defer span.End()
			return nil
		})
		return nil
	})
	components := []flow.Component{price, flowotel.Module()}
	_ = components // Pass them to server.Main.
	// Output:
}

func ExampleWithTracerProvider() {
	provider := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(0.01))))
	defer func() { _ = provider.Shutdown(context.Background()) }()
	components := []flow.Component{flowotel.Module(flowotel.WithTracerProvider(provider))}
	_ = components // Pass them to server.Main, with the computations.
	// Output:
}
