package flowotel_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	sdkresource "go.opentelemetry.io/otel/sdk/resource"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// setEnv replaces the OTEL_* variables of whoever runs the tests.
func setEnv(t *testing.T, settings ...string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

type receiver struct {
	collector.UnimplementedTraceServiceServer
	exports chan *collector.ExportTraceServiceRequest
}

func (r receiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.exports <- request
	return &collector.ExportTraceServiceResponse{}, nil
}

func (r receiver) overHTTP(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		export := &collector.ExportTraceServiceRequest{}
		if err := proto.Unmarshal(body, export); err != nil || request.URL.Path != "/v1/traces" || request.Header.Get("Authorization") != "Bearer x=" {
			t.Errorf("%s with %v: %v", request.URL, request.Header, err)
		}
		r.exports <- export
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (r receiver) overGRPC(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func TestSpansLeaveWithoutAStop(t *testing.T) {
	sdkresource.Default() // The SDK keeps its first answer, which has no service name yet.
	for protocol, listen := range map[string]func(receiver, *testing.T) string{"": receiver.overHTTP, "grpc": receiver.overGRPC} {
		t.Run(protocol, func(t *testing.T) {
			r, global := receiver{exports: make(chan *collector.ExportTraceServiceRequest, 1)}, otel.GetTracerProvider()
			setEnv(t, "EXPORTER_OTLP_ENDPOINT="+listen(r, t), "EXPORTER_OTLP_PROTOCOL="+protocol,
				"EXPORTER_OTLP_HEADERS=Authorization=Bearer%20x=", "SERVICE_NAME=orders", "TRACES_SAMPLER=parentbased_always_off")
			module := start(t)
			process(t, module, batchFrom("1-2-3-4", "5", ""))
			process(t, module, batchFrom("1-2-3-4", "6", "1"))
			select {
			case export := <-r.exports:
				spans, resource := export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans(), export.GetResourceSpans()[0].GetResource().String()
				if len(spans) != 1 || spans[0].GetParentSpanId()[7] != 6 || !strings.Contains(resource, `"orders"`) || !strings.Contains(resource, "//home/p") {
					t.Errorf("exported %v", export)
				}
			case <-time.After(time.Minute):
				t.Error("nothing was exported")
			}
			if otel.GetTracerProvider() != global {
				t.Error("the process-wide provider has changed")
			}
		})
	}
}

func TestOffUnlessConfigured(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:0"
	for _, env := range [][]string{{}, {"SERVICE_NAME=orders"}, {endpoint, "TRACES_EXPORTER=none"}, {endpoint, "SDK_DISABLED=TRUE"}} {
		setEnv(t, env...)
		if module := start(t); module.WrapBatch != nil || module.WrapHook != nil || module.Stop != nil {
			t.Errorf("tracing is on with %v", env)
		}
	}
}

func TestBadEnvironmentIsRefused(t *testing.T) {
	for _, setting := range []string{
		"TRACES_EXPORTER=zipkin",
		"EXPORTER_OTLP_PROTOCOL=http/json",
		"EXPORTER_OTLP_TRACES_ENDPOINT=localhost:0",
		"EXPORTER_OTLP_ENDPOINT=http://user:hunter2@[",
		"EXPORTER_OTLP_HEADERS=Authorization: hunter2",
		"EXPORTER_OTLP_TRACES_HEADERS=a=b,key=hunter2%",
	} {
		setEnv(t, "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:0", setting)
		name, _, _ := strings.Cut(setting, "=")
		if _, err := tryStart(t, slog.DiscardHandler); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestOutageIsLoggedOnce(t *testing.T) {
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	setEnv(t, "EXPORTER_OTLP_ENDPOINT="+refusing.URL, "BSP_MAX_EXPORT_BATCH_SIZE=1")
	var log bytes.Buffer
	module, err := tryStart(t, slog.NewTextHandler(&log, nil))
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		process(t, module, batchFrom("", "", ""))
	}
	if err := module.Stop(t.Context()); err != nil || strings.Count(log.String(), "spans are being dropped") != 1 {
		t.Errorf("got %v and the log:\n%s", err, &log)
	}
}
