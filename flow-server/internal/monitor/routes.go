package monitor

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func routes(m *Metrics, status func() Status, options promhttp.HandlerOpts) http.Handler {
	pages := http.NewServeMux()
	page := statusPage{m, status, time.Now().UTC()}
	pages.HandleFunc("GET /{$}", page.serveHTML)
	pages.HandleFunc("GET /status.json", page.serveJSON)
	for _, prefix := range []string{"/debug/pprof/", "/ytprof/"} {
		pages.HandleFunc("GET "+prefix+"{$}", serveProfileIndex)
		pages.HandleFunc("GET "+prefix+"{profile}", serveProfile)
	}

	mux := http.NewServeMux()
	mux.Handle("/", localOnly(pages))
	if m.options.Disabled {
		return mux
	}
	// On loopback, compression would only cost memory.
	options.DisableCompression = true
	text := promhttp.HandlerFor(m.registry, options)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(strings.Join(r.Header.Values("Accept"), ","), spackContentType) {
			text.ServeHTTP(w, r)
			return
		}
		families, err := m.registry.Gather()
		if err != nil {
			options.ErrorLog.Println("some metrics are left out:", err)
		}
		w.Header().Set("Content-Type", spackContentType)
		_, _ = w.Write(encodeSpack(families))
	})
	return mux
}

// localOnly keeps a web page from reading errors and profiles through a DNS name of its own that
// resolves to loopback.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if net.ParseIP(host) == nil && !strings.EqualFold(host, "localhost") {
			http.Error(w, "address this port as localhost or by IP", http.StatusForbidden)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
