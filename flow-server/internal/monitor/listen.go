package monitor

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// rebindPeriod is how often an address that could not be bound is tried again.
const rebindPeriod = time.Second

// Server is the monitoring port.
type Server struct {
	port    int
	http    *http.Server
	logger  *slog.Logger
	stop    context.CancelFunc
	serving sync.WaitGroup
}

// Listen serves the monitoring port on both loopback addresses, since the worker dials just one of
// them. An address that cannot be bound is logged once and tried until it can, because its holder
// may be an earlier companion that is about to exit. Port 0 picks a free one.
func Listen(port int, m *Metrics, status func() Status, logger *slog.Logger) *Server {
	if len(m.droppedTags) > 0 {
		logger.Warn("instance tags with reserved or invalid names are left out of the metrics", "tags", m.droppedTags)
	}
	errorLog := slog.NewLogLogger(logger.Handler(), slog.LevelWarn)
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{port: port, logger: logger, stop: stop}
	s.http = &http.Server{
		Handler:           routes(m, status, promhttp.HandlerOpts{ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError}),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          errorLog,
	}
	for _, host := range []string{"127.0.0.1", "::1"} {
		address := net.JoinHostPort(host, strconv.Itoa(s.port))
		listener, err := net.Listen("tcp", address)
		if err != nil {
			logger.Log(ctx, levelOf(err), "the monitoring port is not served on this address until it can be bound", "error", err)
			s.serving.Go(func() { s.serveOnceFree(ctx, address) })
			continue
		}
		s.port = listener.Addr().(*net.TCPAddr).Port
		s.serving.Go(func() { s.serve(listener) })
	}
	return s
}

// levelOf does not warn of a host that lacks one of the address families, as many do.
func levelOf(bindErr error) slog.Level {
	if errors.Is(bindErr, syscall.EADDRNOTAVAIL) || errors.Is(bindErr, syscall.EAFNOSUPPORT) {
		return slog.LevelInfo
	}
	return slog.LevelWarn
}

func (s *Server) serveOnceFree(ctx context.Context, address string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rebindPeriod):
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			s.logger.Info("the monitoring port is now served", "address", address)
			s.serve(listener)
			return
		}
	}
}

func (s *Server) serve(listener net.Listener) {
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		s.logger.Error("the monitoring port stopped", "error", err)
	}
}

// Port returns the port's number.
func (s *Server) Port() int { return s.port }

// Close frees the port and cuts off the requests in progress. It may be called again.
func (s *Server) Close() error {
	s.stop()
	err := s.http.Close()
	s.serving.Wait()
	return err
}
