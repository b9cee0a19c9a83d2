package flowotel

import (
	"net/http"
	"net/url"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Transport gives a request a client span under the span in its context, and a W3C traceparent
// header. A request outside any span passes untouched. Give it to flowhttp.Module.
func Transport(next http.RoundTripper) http.RoundTripper {
	// Given no provider, otelhttp uses that of the parent span.
	traced := otelhttp.NewTransport(hideQuery(next), otelhttp.WithPropagators(propagation.TraceContext{}))
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if trace.SpanContextFromContext(request.Context()).IsValid() {
			return traced.RoundTrip(request)
		}
		return next.RoundTrip(request)
	})
}

// hideQuery rewrites the URL that otelhttp has recorded, since queries often carry API keys.
func hideQuery(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if span := trace.SpanFromContext(request.Context()); span.IsRecording() {
			full := request.URL
			bare := url.URL{Scheme: full.Scheme, Host: full.Host, Path: full.Path, RawPath: full.RawPath}
			span.SetAttributes(attribute.String("url.full", bare.String()))
		}
		return next.RoundTrip(request)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
