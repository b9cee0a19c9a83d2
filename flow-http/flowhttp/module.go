// Package flowhttp builds the HTTP and HTTPS clients that a companion's jobs and resources share,
// from the http_client_config and https_client_config that the worker passes on.
//
// It is for users, and only main imports it. Business code gets the clients from [flow.Job] and
// [flow.ResourceContext].
//
// [Module] reads the settings (config.go) and gives each client a transport, which adds the limits on
// stalled reads and writes that net/http lacks (transport.go). The HTTPS one makes its own handshakes, so
// that each connection gets the credentials (credentials.go) as their files are at that moment (renewal.go).
package flowhttp

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Middleware wraps the transport of both clients, for example to trace or to sign requests. It
// sees each redirect as a request of its own.
type Middleware func(next http.RoundTripper) http.RoundTripper

// Module supplies the shared clients. The first middleware is the outermost. A config or a
// certificate that cannot be used stops the companion's start. Certificate files that change
// later apply to new connections.
func Module(middleware ...Middleware) flow.Component {
	return driver.Module{
		Name:            "flowhttp",
		Site:            driver.CallSite(),
		SuppliesClients: true,
		Check:           check,
		Start: func(_ context.Context, process driver.Process) (driver.Extension, error) {
			return start(process, middleware)
		},
	}
}

func start(process driver.Process, middleware []Middleware) (driver.Extension, error) {
	config, err := parseConfig(process.Config, process.Logger)
	if err != nil {
		return driver.Extension{}, err
	}
	if err := config.addDefaultPools(os.Getenv(driver.PoolVariable)); err != nil {
		return driver.Extension{}, err
	}
	certificates, err := loadCertificates(config.Secure.Credentials, process.Logger)
	if err != nil {
		return driver.Extension{}, fmt.Errorf("%s.credentials.%w", secureKey, err)
	}
	plain, secure := newTransport(config.Plain), newTransport(config.Secure.clientConfig)
	secure.pool.DialTLSContext = tlsDialer{config.Secure.clientConfig, certificates}.dial
	plain.refused, plain.advice = "https", "the plain client does not speak TLS; use HTTPSClient"
	if !config.Secure.AllowHTTP {
		secure.refused, secure.advice = "http", "the HTTPS client sends nothing in the clear; use HTTPClient, or set "+secureKey+".allow_http"
	}
	return driver.Extension{
		HTTP:  newClient(plain, config.Plain.MaxRedirects, middleware),
		HTTPS: newClient(secure, config.Secure.MaxRedirects, middleware),
		Stop: func(context.Context) error {
			plain.pool.CloseIdleConnections()
			secure.pool.CloseIdleConnections()
			return nil
		},
	}, nil
}

func newClient(transport http.RoundTripper, maxRedirects int, middleware []Middleware) *http.Client {
	for _, wrap := range slices.Backward(middleware) {
		transport = wrap(transport)
	}
	return &http.Client{
		Transport: transport,
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}
