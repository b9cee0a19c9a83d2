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
	name, err := environment(os.Getenv).exporter()
	switch {
	case err != nil:
		return nil, err
	case name == "console":
		return stdouttrace.New(stdouttrace.WithWriter(os.Stderr))
	case name == "grpc":
		return otlptracegrpc.New(ctx)
	case name == "http/protobuf":
		return otlptracehttp.New(ctx)
	}
	return nil, nil
}

// environment looks variables up: those of this process, or those that a launch would set.
type environment func(name string) string

const (
	otlpAll    = "OTEL_EXPORTER_OTLP_"
	otlpTraces = "OTEL_EXPORTER_OTLP_TRACES_"
)

// exporter returns none, console, or the protocol of an OTLP exporter.
func (env environment) exporter() (string, error) {
	if env.keyword("OTEL_SDK_DISABLED") == "true" {
		return "none", nil
	}
	name := env.keyword("OTEL_TRACES_EXPORTER")
	if name == "" && cmp.Or(env.keyword(otlpTraces+"ENDPOINT"), env.keyword(otlpAll+"ENDPOINT")) != "" {
		name = "otlp"
	}
	switch name {
	case "", "none", "console":
		return cmp.Or(name, "none"), nil
	case "otlp":
		protocol, err := env.protocol()
		return protocol, errors.Join(env.checkOTLP(otlpTraces), env.checkOTLP(otlpAll), err)
	}
	return "", errors.New("OTEL_TRACES_EXPORTER takes otlp, console or none; for another exporter use WithTracerProvider")
}

func (env environment) protocol() (string, error) {
	protocol := cmp.Or(env.keyword(otlpTraces+"PROTOCOL"), env.keyword(otlpAll+"PROTOCOL"), "http/protobuf")
	if protocol != "http/protobuf" && protocol != "grpc" {
		return "", errors.New(otlpAll + "PROTOCOL and " + otlpTraces + "PROTOCOL take http/protobuf or grpc")
	}
	return protocol, nil
}

var headerPattern = regexp.MustCompile(`^\s*[\w!#$%&'*+.^|~-]+\s*=([^%]|%[[:xdigit:]]{2})*$`)

// checkOTLP refuses what the exporters would print, tokens included, and then carry on without.
func (env environment) checkOTLP(prefix string) error {
	if endpoint := env.keyword(prefix + "ENDPOINT"); endpoint != "" {
		if u, err := url.Parse(endpoint); err != nil || !strings.Contains(endpoint, "://") || u.Host+u.Path == "" {
			return fmt.Errorf("%sENDPOINT must be a URL, such as http://localhost:4318", prefix)
		}
	}
	if headers := env.keyword(prefix + "HEADERS"); headers != "" {
		for i, header := range strings.Split(headers, ",") {
			if !headerPattern.MatchString(header) {
				return fmt.Errorf("%sHEADERS: item %d is not name=value with a percent-encoded value", prefix, i+1)
			}
		}
	}
	return nil
}

func (env environment) keyword(variable string) string {
	return strings.ToLower(strings.TrimSpace(env(variable)))
}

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
