package flowotel_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-otel/flowotel"
)

func TestNoSpanHasASecret(t *testing.T) {
	const token = "hunter2"
	t.Setenv("SERVICE_TOKEN", token)
	process := driver.Process{Logger: slog.New(slog.DiscardHandler), Secrets: new(secret.Set)}
	process.Secrets.LearnEnvironment()
	recorder := tracetest.NewSpanRecorder()
	var registry driver.Registry
	flowotel.Module(flowotel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))).Register(&registry)
	module, err := registry.Modules[0].Start(t.Context(), process)
	if err != nil {
		t.Fatal(err)
	}
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer service.Close()
	client := &http.Client{Transport: flowotel.Transport(service.Client().Transport)}

	attributes := []attribute.KeyValue{
		attribute.String("note", "with "+token), attribute.StringSlice("list", []string{token, "kept"}),
		attribute.String("db.password", "unheard"), attribute.Int("input_tokens", 47110),
	}
	err = module.WrapBatch(t.Context(), batchFrom("", "", ""), func(ctx context.Context) error {
		batch := trace.SpanFromContext(ctx)
		batch.SetAttributes(attributes...)
		link := trace.Link{SpanContext: batch.SpanContext(), Attributes: attributes}
		ctx, span := batch.TracerProvider().Tracer("test").Start(ctx, token, trace.WithAttributes(attributes...), trace.WithLinks(link))
		defer func() { _ = recover() }()
		defer span.End()
		span.SetName("own " + token)
		span.AddLink(link)
		span.AddEvent(token, trace.WithAttributes(attributes...))
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, service.URL+"/bot"+token+"?sig=unheard", nil)
		_, err := client.Do(request)
		span.RecordError(err)
		span.SetStatus(codes.Error, err.Error())
		panic(token)
	})
	spans, jsonErr := json.Marshal(tracetest.SpanStubsFromReadOnlySpans(recorder.Ended()))
	if err := errors.Join(err, jsonErr); err != nil {
		t.Fatal(err)
	}
	if text := string(spans); strings.Contains(text, token) || strings.Contains(text, "unheard") {
		t.Errorf("a secret is in %s", text)
	}
	for _, want := range []string{`"own xxxxx"`, `"with xxxxx"`, `["xxxxx","kept"]`, `"Value":47110`, `/botxxxxx"`, `/botxxxxx?sig=xxxxx`} {
		if !strings.Contains(string(spans), want) {
			t.Errorf("no %s in %s", want, spans)
		}
	}
}

func TestSpanStartedInAnUnsampledBatchHasNoSecret(t *testing.T) {
	module, recorder := recorded(t, onlyNamed("own"))
	err := module.WrapBatch(t.Context(), batchFrom("", "", ""), func(ctx context.Context) error {
		tracer := trace.SpanFromContext(ctx).TracerProvider().Tracer("test")
		_, span := tracer.Start(ctx, "own", trace.WithNewRoot(), trace.WithAttributes(attribute.String("db.password", "unheard")))
		span.End()
		return nil
	})
	if spans := recorder.Ended(); err != nil || len(spans) != 1 || spans[0].Attributes()[0].Value.AsString() != "xxxxx" {
		t.Errorf("got %v and the spans %+v", err, tracetest.SpanStubsFromReadOnlySpans(spans))
	}
}

// onlyNamed samples the spans of one name.
type onlyNamed string

func (name onlyNamed) Description() string { return string(name) }

func (name onlyNamed) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if p.Name == string(name) {
		return sdktrace.AlwaysSample().ShouldSample(p)
	}
	return sdktrace.NeverSample().ShouldSample(p)
}
