package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowgo/flowgo/flow-server/worker"
)

//go:embed web
var web embed.FS

// policy lets the page load and ask only its own server. With trusted types, the browser refuses to turn any text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const headerTimeout = 10 * time.Second

// Serve shows a worker on a free port of loopback.
func (p *Page) Serve(ctx context.Context, w *worker.Worker) error {
	p.attach(w)
	routes, err := p.routes()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("serving the page: %w", err)
	}
	prefix := "/" + strings.ToLower(rand.Text())
	p.address = "http://" + listener.Addr().String() + prefix + "/"
	p.server = &http.Server{Handler: guard(prefix, routes), ReadHeaderTimeout: headerTimeout}
	go func() { _ = p.server.Serve(listener) }() // It fails when it is closed.
	return nil
}

// Address is empty until the page is served. It holds a random word, which keeps out the machine's other users.
func (p *Page) Address() string { return p.address }

// Close stops serving the page.
func (p *Page) Close() { _ = p.server.Close() } // Nothing is lost if that fails.

func (p *Page) routes() (http.Handler, error) {
	drawn := p.graph()
	files, err := fs.Sub(web, "web")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{file}", http.FileServerFS(files))
	mux.Handle("GET /{$}", http.FileServerFS(files))
	mux.Handle("GET /api/graph", answer(func(*http.Request) (graph, error) { return drawn, nil }))
	mux.Handle("GET /api/status", answer(p.status))
	mux.Handle("GET /api/history", answer(p.samples))
	mux.Handle("GET /api/rows", answer(p.latestRows))
	mux.Handle("GET /api/trail", answer(p.trail))
	mux.Handle("GET /api/keys", answer(p.recentKeys))
	mux.Handle("GET /api/key", answer(p.lookUpKey))
	mux.Handle("POST /api/pause", button(p.gate.pause))
	mux.Handle("POST /api/step", button(p.gate.step))
	mux.Handle("POST /api/resume", button(p.gate.resume))
	return mux, nil
}

// answer sends a result as JSON, in which a nil slice is an empty list. An error is the request's fault.
func answer[T any](find func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := find(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, result, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)) // It fails only when the browser has left.
	}
}

func button(press func()) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		press()
		w.WriteHeader(http.StatusNoContent)
	}
}

// guard passes on the requests of the page itself, less the prefix of their paths.
func guard(prefix string, next http.Handler) http.Handler {
	next = http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		start := r.URL.Path[:min(len(r.URL.Path), len(prefix))]
		switch {
		case !isLoopback(r.Host):
			// A site could otherwise reach the page through a name of its own that resolves to loopback.
			http.Error(w, "this page answers only at 127.0.0.1 or localhost", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(start), []byte(prefix)) != 1:
			http.Error(w, "open the whole address that flowdev has printed", http.StatusNotFound)
		case r.URL.Path == prefix:
			http.Redirect(w, r, prefix+"/", http.StatusFound)
		case isFromAnotherSite(r) && r.URL.Path != prefix+"/":
			// A link may lead to the page itself, which holds no data.
			http.Error(w, "this page does not answer other sites", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// isFromAnotherSite is stricter than http.CrossOriginProtection, which lets every GET through.
func isFromAnotherSite(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "" && site != "same-origin" && site != "none"
}
