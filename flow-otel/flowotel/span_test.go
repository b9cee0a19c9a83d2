package flowotel_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-otel/flowotel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func tryStart(t testing.TB, logs slog.Handler, options ...flowotel.Option) (driver.Extension, error) {
	var registry driver.Registry
	flowotel.Module(options...).Register(&registry)
	started, err := registry.Modules[0].Start(t.Context(), driver.Process{Config: []byte(`{pipeline_path="//home/p"}`), Logger: slog.New(logs)})
	if started.Stop != nil {
		t.Cleanup(func() { _ = started.Stop(context.Background()) })
	}
	return started, err
}

func start(t testing.TB, options ...flowotel.Option) driver.Extension {
	t.Helper()
	started, err := tryStart(t, slog.DiscardHandler, options...)
	if err != nil {
		t.Fatal(err)
	}
	return started
}

func recorded(t testing.TB, rootSampler sdktrace.Sampler) (driver.Extension, *tracetest.SpanRecorder) {
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder), sdktrace.WithSampler(sdktrace.ParentBased(rootSampler)))
	return start(t, flowotel.WithTracerProvider(provider)), recorder
}

func batchFrom(traceID, spanID, sampled string) driver.Batch {
	headers := map[string]string{"yt-tracing-trace-id": traceID, "yt-tracing-span-id": spanID, "yt-tracing-sampled": sampled}
	return driver.Batch{ComputationID: "count", JobID: "1-2-3-4", Messages: 7, Metadata: func(key string) string { return headers[key] }}
}

func process(t testing.TB, module driver.Extension, batch driver.Batch) {
	if err := module.WrapBatch(context.Background(), batch, func(context.Context) error { return nil }); err != nil {
		t.Fatal(err)
	}
}

func isWorkers(span trace.SpanContext) bool {
	return span.TraceID().String() == "0000000a000000bc00000000ffffffff" && span.SpanID().String() == "0000000000000102" && span.IsRemote()
}

func TestSampledWorkerSpanIsTheParent(t *testing.T) {
	module, recorder := recorded(t, sdktrace.NeverSample())
	process(t, module, batchFrom("a-bc-0-ffffffff", "258", "1"))
	span := recorder.Ended()[0]
	if !isWorkers(span.Parent()) || len(span.Links()) != 0 || span.Name() != "process count" {
		t.Errorf("%s has the parent %v and the links %v", span.Name(), span.Parent(), span.Links())
	}
	for _, want := range []attribute.KeyValue{attribute.String("ytflow.job_id", "1-2-3-4"), attribute.Int("ytflow.batch.messages", 7)} {
		if !slices.Contains(span.Attributes(), want) {
			t.Errorf("no %v among %v", want, span.Attributes())
		}
	}
}

func TestUnsampledWorkerSpanIsALink(t *testing.T) {
	module, recorder := recorded(t, sdktrace.AlwaysSample())
	process(t, module, batchFrom("a-bc-0-ffffffff", "258", ""))
	if span := recorder.Ended()[0]; span.Parent().IsValid() || len(span.Links()) != 1 || !isWorkers(span.Links()[0].SpanContext) {
		t.Errorf("parent %v, links %v", span.Parent(), span.Links())
	}
}

func TestBadIDsAreIgnored(t *testing.T) {
	for _, ids := range [][2]string{{"", ""}, {"1-2-3", "1"}, {"1-2-3-4-5", "1"}, {"1-2-3-100000000", "1"}, {"0-0-0-0", "1"}, {"1-2-3-4", "ff"}, {"1-2-3-4", "0"}} {
		module, recorder := recorded(t, sdktrace.AlwaysSample())
		process(t, module, batchFrom(ids[0], ids[1], "1"))
		if span := recorder.Ended()[0]; span.Parent().IsValid() || len(span.Links()) != 0 {
			t.Errorf("%q: parent %v, links %v", ids, span.Parent(), span.Links())
		}
	}
}

func FuzzWorkerIDs(f *testing.F) {
	f.Add("a-bc-0-ffffffff", "258", "1")
	f.Fuzz(func(t *testing.T, traceID, spanID, sampled string) {
		module, recorder := recorded(t, sdktrace.AlwaysSample())
		process(t, module, batchFrom(traceID, spanID, sampled))
		if spans := recorder.Ended(); len(spans) != 1 || !spans[0].SpanContext().IsValid() {
			t.Errorf("spans: %v", spans)
		}
	})
}

func TestFailedHook(t *testing.T) {
	module, recorder := recorded(t, sdktrace.AlwaysSample())
	failure := errors.New("Get \"http://a/b?key=hunter2\": \xff")
	hook := driver.Hook{Name: "load", ResourceID: "rates", Class: "Rates", Metadata: func(string) string { return "" }}
	if err := module.WrapHook(t.Context(), hook, func(context.Context) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	if span := recorder.Ended()[0]; span.Name() != "load rates" || span.Status() != (sdktrace.Status{Code: codes.Error, Description: "Get \"http://a/b?key=xxxxx\": \uFFFD"}) {
		t.Errorf("%s: %v", span.Name(), span.Status())
	}
}

func TestOwnSpansAndRequestsNest(t *testing.T) {
	headers := make(chan string, 2)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header.Get("traceparent") }))
	defer service.Close()
	client := &http.Client{Transport: flowotel.Transport(service.Client().Transport)}
	call := func(ctx context.Context) error {
		ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer("test").Start(ctx, "own")
		defer span.End()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, service.URL+"/rate?key=hunter2", nil)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	if err := call(t.Context()); err != nil || <-headers != "" {
		t.Fatalf("outside a span: %v, or a header was sent", err)
	}

	module, recorder := recorded(t, sdktrace.AlwaysSample())
	if err := module.WrapBatch(t.Context(), batchFrom("", "", ""), call); err != nil {
		t.Fatal(err)
	}
	spans := recorder.Ended()
	if len(spans) != 3 || !spans[0].Parent().Equal(spans[1].SpanContext()) || !spans[1].Parent().Equal(spans[2].SpanContext()) {
		t.Fatalf("spans do not nest: %v", spans)
	}
	if header := <-headers; !strings.Contains(header, spans[0].SpanContext().SpanID().String()) {
		t.Errorf("traceparent: %q", header)
	}
	if attributes := spans[0].Attributes(); !slices.Contains(attributes, attribute.String("url.full", service.URL+"/rate")) ||
		slices.ContainsFunc(attributes, func(a attribute.KeyValue) bool { return strings.Contains(a.Value.AsString(), "hunter2") }) {
		t.Errorf("attributes: %v", attributes)
	}
}

func TestUnsampledBatchAllocations(t *testing.T) {
	module, _ := recorded(t, sdktrace.TraceIDRatioBased(0))
	batch := batchFrom("a-bc-0-ffffffff", "258", "")
	if allocations := testing.AllocsPerRun(100, func() { process(t, module, batch) }); allocations > 5 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkUnsampledBatch(b *testing.B) {
	module, _ := recorded(b, sdktrace.TraceIDRatioBased(0))
	batch := batchFrom("a-bc-0-ffffffff", "258", "")
	b.ReportAllocs()
	for b.Loop() {
		process(b, module, batch)
	}
}
