package flowhttp_test

import (
	"net/http"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-http/flowhttp"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A middleware that names the pipeline in every request of both clients.
func ExampleModule() {
	userAgent := func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			request.Header.Set("User-Agent", "orders-pipeline")
			return next.RoundTrip(request)
		})
	}
	components := []flow.Component{flowhttp.Module(userAgent)}
	_ = components // Pass them to server.Main, with the computations.
	// Output:
}
