package flowotel

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

// spans describes a span only once it is known to be recorded, which keeps the others cheap.
type spans struct {
	tracer  trace.Tracer
	secrets *secret.Set
}

func (s spans) wrapBatch(ctx context.Context, batch driver.Batch, next func(context.Context) error) error {
	ctx, span := s.start(ctx, "process "+batch.ComputationID, batch.Metadata)
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("ytflow.computation_id", batch.ComputationID),
			attribute.String("ytflow.job_id", batch.JobID),
			attribute.Int("ytflow.batch.messages", batch.Messages),
			attribute.Int("ytflow.batch.timers", batch.Timers),
			attribute.Int("ytflow.batch.visits", batch.Visits),
		)
	}
	return s.run(ctx, span, next)
}

func (s spans) wrapHook(ctx context.Context, hook driver.Hook, next func(context.Context) error) error {
	ctx, span := s.start(ctx, hook.Name+" "+hook.ResourceID, hook.Metadata)
	span.SetAttributes(attribute.String("ytflow.resource_id", hook.ResourceID), attribute.String("ytflow.resource_class", hook.Class))
	return s.run(ctx, span, next)
}

var serverKind = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

// start continues the worker's trace if that is sampled. By default it never is, and a parent-based
// sampler would then drop everything, so the span becomes a root with a link to the worker's.
func (s spans) start(ctx context.Context, name string, metadata driver.Metadata) (context.Context, trace.Span) {
	if metadata("yt-tracing-sampled") == "1" {
		if parent := workerSpan(metadata); parent.IsValid() {
			return s.tracer.Start(trace.ContextWithRemoteSpanContext(ctx, parent.WithTraceFlags(trace.FlagsSampled)), name, serverKind...)
		}
	}
	ctx, span := s.tracer.Start(ctx, name, serverKind...)
	if span.IsRecording() {
		if worker := workerSpan(metadata); worker.IsValid() {
			span.AddLink(trace.Link{SpanContext: worker})
		}
	}
	return ctx, span
}

func (s spans) run(ctx context.Context, span trace.Span, next func(context.Context) error) error {
	defer span.End()
	ctx, _ = withHiding(ctx, span, s.secrets)
	err := next(ctx)
	if err != nil {
		text := fmt.Sprintf("%.2048s", s.secrets.Error(err))
		// Protobuf refuses invalid UTF-8, which would lose every span that is exported with this one.
		span.SetStatus(codes.Error, strings.ToValidUTF8(text, "\uFFFD"))
	}
	return err
}

// workerSpan reads the caller's ids: a GUID of four unpadded hexadecimal groups, and a decimal
// number. The result is invalid if either is missing or malformed.
func workerSpan(metadata driver.Metadata) trace.SpanContext {
	config := trace.SpanContextConfig{Remote: true}
	groups := strings.SplitN(metadata("yt-tracing-trace-id"), "-", 4)
	spanID, err := strconv.ParseUint(metadata("yt-tracing-span-id"), 10, 64)
	if len(groups) != 4 || err != nil {
		return trace.SpanContext{}
	}
	binary.BigEndian.PutUint64(config.SpanID[:], spanID)
	for i, group := range groups {
		bits, err := strconv.ParseUint(group, 16, 32)
		if err != nil {
			return trace.SpanContext{}
		}
		binary.BigEndian.PutUint32(config.TraceID[4*i:], uint32(bits))
	}
	return trace.NewSpanContext(config)
}
