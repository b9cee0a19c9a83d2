package flowotel

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

// withHiding puts a span that hides secrets in the context. User code and otelhttp start their spans
// from its provider, so those hide them too, whichever provider is behind it.
func withHiding(ctx context.Context, span trace.Span, secrets *secret.Set) (context.Context, trace.Span) {
	if span.IsRecording() {
		span = &hidingSpan{parentSpan{span, secrets}}
	} else {
		span = &parentSpan{span, secrets}
	}
	return trace.ContextWithSpan(ctx, span), span
}

type hidingProvider struct {
	trace.TracerProvider
	secrets *secret.Set
}

func (p hidingProvider) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return hidingTracer{p.TracerProvider.Tracer(name, options...), p.secrets}
}

type hidingTracer struct {
	trace.Tracer
	secrets *secret.Set
}

func (t hidingTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	given := trace.NewSpanStartConfig(options...)
	hidden := []trace.SpanStartOption{
		trace.WithAttributes(hideAttributes(given.Attributes(), t.secrets)...),
		trace.WithSpanKind(given.SpanKind()),
		trace.WithTimestamp(given.Timestamp()),
	}
	for _, link := range given.Links() {
		link.Attributes = hideAttributes(link.Attributes, t.secrets)
		hidden = append(hidden, trace.WithLinks(link))
	}
	if given.NewRoot() {
		hidden = append(hidden, trace.WithNewRoot())
	}
	ctx, span := t.Tracer.Start(ctx, t.secrets.Text(name), hidden...)
	return withHiding(ctx, span, t.secrets)
}

// parentSpan hides secrets only in the spans that are started from it. A span that is not recorded
// needs that too, since the sampler may still take a new root or a child.
type parentSpan struct {
	trace.Span
	secrets *secret.Set
}

func (s *parentSpan) TracerProvider() trace.TracerProvider {
	return hidingProvider{s.Span.TracerProvider(), s.secrets}
}

// hidingSpan also hides the secrets in what it records itself.
type hidingSpan struct{ parentSpan }

func (s *hidingSpan) SetName(name string) { s.Span.SetName(s.secrets.Text(name)) }

func (s *hidingSpan) SetStatus(code codes.Code, description string) {
	s.Span.SetStatus(code, s.secrets.Text(description))
}

func (s *hidingSpan) SetAttributes(attributes ...attribute.KeyValue) {
	s.Span.SetAttributes(hideAttributes(attributes, s.secrets)...)
}

func (s *hidingSpan) AddLink(link trace.Link) {
	link.Attributes = hideAttributes(link.Attributes, s.secrets)
	s.Span.AddLink(link)
}

func (s *hidingSpan) AddEvent(name string, options ...trace.EventOption) {
	s.Span.AddEvent(s.secrets.Text(name), s.hideEvent(options)...)
}

func (s *hidingSpan) RecordError(err error, options ...trace.EventOption) {
	s.Span.RecordError(s.secrets.Error(err), s.hideEvent(options)...)
}

// End keeps the SDK's End from being the deferred call. That would record the raw text of a panic,
// which the batch's span reports anyway.
func (s *hidingSpan) End(options ...trace.SpanEndOption) { s.Span.End(options...) }

func (s *hidingSpan) hideEvent(options []trace.EventOption) []trace.EventOption {
	given := trace.NewEventConfig(options...)
	return []trace.EventOption{
		trace.WithAttributes(hideAttributes(given.Attributes(), s.secrets)...),
		trace.WithTimestamp(given.Timestamp()),
		trace.WithStackTrace(given.StackTrace()),
	}
}

// hideAttributes returns a copy, in which a value without a secret keeps its type.
func hideAttributes(attributes []attribute.KeyValue, secrets *secret.Set) []attribute.KeyValue {
	attributes = slices.Clone(attributes)
	for i, a := range attributes {
		switch a.Value.Type() {
		case attribute.BOOL, attribute.FLOAT64:
		case attribute.STRINGSLICE:
			texts := a.Value.AsStringSlice()
			for j, text := range texts {
				texts[j] = secrets.Named(string(a.Key), text)
			}
			attributes[i] = a.Key.StringSlice(texts)
		default:
			text := a.Value.String()
			if hidden := secrets.Named(string(a.Key), text); hidden != text {
				attributes[i] = a.Key.String(hidden)
			}
		}
	}
	return attributes
}
