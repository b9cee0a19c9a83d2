// Package flowotel traces a companion with OpenTelemetry: a span for each batch and for each call
// of a resource's hook. The span is in the context that user code gets, so the code's own spans and
// its outgoing requests nest under it. Secrets are hidden in all of these spans.
//
// It is for users, and only main imports it. It neither sets nor reads the process-wide tracer provider.
//
// [Module] takes a provider or builds one from the environment (provider.go), and starts a span around
// each call (span.go). The span that user code sees is a wrapper that hides secrets (hiding.go).
package flowotel

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Option configures [Module].
type Option func(*settings)

type settings struct{ provider trace.TracerProvider }

// WithTracerProvider sends the spans to provider, which the caller shuts down. The default is a
// provider built from the OTEL_* environment variables.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(s *settings) { s.provider = provider }
}

// Module traces batches and resource hooks. It does nothing unless it is given a provider, or the
// environment names an exporter or an OTLP endpoint.
func Module(options ...Option) flow.Component {
	var s settings
	for _, option := range options {
		option(&s)
	}
	return driver.Module{Name: "flowotel", Site: driver.CallSite(), Start: s.start, Check: s.check}
}

// check applies the rules of start to the variables of a launch.
func (s settings) check(launch driver.Launch) (verdict driver.Verdict) {
	if s.provider == nil {
		_, verdict.EnvErr = environment(func(name string) string { return launch.Env[name] }).exporter()
	}
	return verdict
}

func (s settings) start(ctx context.Context, process driver.Process) (driver.Extension, error) {
	if s.provider != nil {
		return extension(s.provider, process.Secrets), nil
	}
	provider, err := providerFromEnv(ctx, process)
	if provider == nil {
		return driver.Extension{}, err
	}
	started := extension(provider, process.Secrets)
	started.Stop = provider.Shutdown
	return started, nil
}

func extension(provider trace.TracerProvider, secrets *secret.Set) driver.Extension {
	s := spans{provider.Tracer("github.com/flowgo/flowgo/flow-otel/flowotel"), secrets}
	return driver.Extension{WrapBatch: s.wrapBatch, WrapHook: s.wrapHook}
}
