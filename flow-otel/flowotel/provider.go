package flowotel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// exportDelay replaces the SDK's five seconds: the worker stops a companion with SIGKILL, which
// loses whatever still waits.
const exportDelay = 200 * time.Millisecond

// providerFromEnv returns nil if the environment asks for no export.
func providerFromEnv(ctx context.Context, process driver.Process) (*sdktrace.TracerProvider, error) {
	exporter, err := exporterFromEnv(ctx)
	if exporter == nil || err != nil {
		return nil, err
	}
	var batching []sdktrace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_SCHEDULE_DELAY") == "" {
		batching = append(batching, sdktrace.WithBatchTimeout(exportDelay))
	}
	return sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(&loggingExporter{SpanExporter: exporter, logger: process.Logger}, batching...),
		sdktrace.WithResource(pipelineResource(process)),
	), nil
}

func exporterFromEnv(ctx context.Context) (sdktrace.SpanExporter, error) {
	if keyword("OTEL_SDK_DISABLED") == "true" {
		return nil, nil
	}
	name := keyword("OTEL_TRACES_EXPORTER")
	if name == "" && cmp.Or(keyword(otlpTraces+"ENDPOINT"), keyword(otlpAll+"ENDPOINT")) != "" {
		name = "otlp"
	}
	switch name {
	case "", "none":
		return nil, nil
	case "console":
		return stdouttrace.New(stdouttrace.WithWriter(os.Stderr))
	case "otlp":
		return otlpExporter(ctx)
	}
	return nil, errors.New("OTEL_TRACES_EXPORTER takes otlp, console or none; for another exporter use WithTracerProvider")
}

const (
	otlpAll    = "OTEL_EXPORTER_OTLP_"
	otlpTraces = "OTEL_EXPORTER_OTLP_TRACES_"
)

func otlpExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	for _, prefix := range []string{otlpTraces, otlpAll} {
		if err := checkOTLP(prefix); err != nil {
			return nil, err
		}
	}
	switch cmp.Or(keyword(otlpTraces+"PROTOCOL"), keyword(otlpAll+"PROTOCOL")) {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	}
	return nil, errors.New(otlpAll + "PROTOCOL and " + otlpTraces + "PROTOCOL take http/protobuf or grpc")
}

var headerPattern = regexp.MustCompile(`^\s*[\w!#$%&'*+.^|~-]+\s*=([^%]|%[[:xdigit:]]{2})*$`)

// checkOTLP refuses what the exporters would print, tokens included, and then carry on without.
func checkOTLP(prefix string) error {
	if endpoint := keyword(prefix + "ENDPOINT"); endpoint != "" {
		if u, err := url.Parse(endpoint); err != nil || !strings.Contains(endpoint, "://") || u.Host+u.Path == "" {
			return fmt.Errorf("%sENDPOINT must be a URL, such as http://localhost:4318", prefix)
		}
	}
	if headers := keyword(prefix + "HEADERS"); headers != "" {
		for i, header := range strings.Split(headers, ",") {
			if !headerPattern.MatchString(header) {
				return fmt.Errorf("%sHEADERS: item %d is not name=value with a percent-encoded value", prefix, i+1)
			}
		}
	}
	return nil
}

func keyword(variable string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(variable))) }

// pipelineResource adds the pipeline's address to the SDK's default description of the process.
func pipelineResource(process driver.Process) *resource.Resource {
	root, _ := yson.Parse(process.Config) // The server has parsed it already, or there is none.
	var attributes []attribute.KeyValue
	for key, name := range map[string]string{"cluster_url": "ytflow.pipeline_cluster", "pipeline_path": "ytflow.pipeline_path"} {
		if node := root.Get(key); node != nil && node.Text != "" {
			attributes = append(attributes, attribute.String(name, process.Secrets.Text(node.Text)))
		}
	}
	// The default is made once a process, perhaps before main has set the variables.
	attributes = append(resource.Environment().Attributes(), attributes...)
	merged, _ := resource.Merge(resource.Default(), resource.NewSchemaless(attributes...)) // Only two schemas can conflict.
	return merged
}

// loggingExporter logs an outage once, where the SDK would print every failed export.
type loggingExporter struct {
	sdktrace.SpanExporter
	logger  *slog.Logger
	failing atomic.Bool
}

func (e *loggingExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	switch wasFailing := e.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		e.logger.Warn("spans are being dropped, because their export fails", "error", err)
	case err == nil && wasFailing:
		e.logger.Info("spans are exported again")
	}
	return nil
}
