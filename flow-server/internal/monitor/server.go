package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Server is the monitoring port.
type Server struct {
	port    int
	http    *http.Server
	serving sync.WaitGroup
}

// Listen serves the monitoring port on both loopback addresses, since the worker dials just one of
// them. It fails only if it can bind neither. Port 0 picks a free one.
func Listen(port int, m *Metrics, status func() Status, logger *slog.Logger) (*Server, error) {
	s := &Server{port: port}
	var listeners []net.Listener
	var faults []error
	for _, host := range []string{"127.0.0.1", "::1"} {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(s.port)))
		if err != nil {
			faults = append(faults, err)
			continue
		}
		listeners = append(listeners, listener)
		s.port = int(netip.MustParseAddrPort(listener.Addr().String()).Port())
	}
	if len(listeners) == 0 {
		return nil, fmt.Errorf("monitoring_port: %w; %w", faults[0], faults[1])
	}
	if len(faults) > 0 {
		logger.Info("the monitoring port listens on one loopback address only", "error", faults[0])
	}
	if len(m.droppedTags) > 0 {
		logger.Warn("instance tags with reserved or invalid names are left out of the metrics", "tags", m.droppedTags)
	}
	errorLog := slog.NewLogLogger(logger.Handler(), slog.LevelWarn)
	s.http = &http.Server{
		Handler:           routes(m, status, promhttp.HandlerOpts{ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError}),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          errorLog,
	}
	for _, listener := range listeners {
		s.serving.Go(func() {
			if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				logger.Error("the monitoring port stopped", "error", err)
			}
		})
	}
	return s, nil
}

// Port returns the bound port.
func (s *Server) Port() int { return s.port }

// Close frees the port and cuts off the requests in progress.
func (s *Server) Close() error {
	err := s.http.Close()
	s.serving.Wait()
	return err
}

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
