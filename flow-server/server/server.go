// Package server is for users: it runs a program's components as the companion of a YTsaurus Flow worker.
//
// Most programs call only [Main]. One that has its own life cycle uses [ConfigFromEnv], [New],
// [Server.Serve] and [Server.Shutdown].
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/jobs"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/recorder"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/rpc"
	"github.com/flowgo/flowgo/flow-server/internal/startup"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
)

// A shutdown gives running calls this long, and then resources and modules that long.
const (
	drainTime  = 20 * time.Second
	unloadTime = 10 * time.Second
)

// Server is a companion with its ports bound.
type Server struct {
	parent     int
	pacesGC    bool
	service    *rpc.Service
	grpc       *grpc.Server
	listener   net.Listener
	monitoring *monitor.Server // or nil

	stopping    chan struct{}
	shutdown    sync.Once
	shutdownErr error
}

// New checks the components, starts the modules among them and binds the ports. No set-up function
// or factory runs until the worker asks. The caller must call [Server.Shutdown].
func New(config Config, components ...flow.Component) (*Server, error) {
	components = applyOptions(&config, components)
	if config.parent != 0 {
		limitThreads()
	}
	catalog, err := plan.NewCatalog(components...)
	if err != nil {
		return nil, err
	}
	settings, err := startup.Parse(config.Raw)
	if err != nil {
		return nil, fmt.Errorf("the companion's config: %w", err)
	}
	if len(config.Raw) == 0 {
		config.Raw = []byte("{}")
	}
	logger, metrics := cmp.Or(config.Logger, slog.Default()), monitor.NewMetrics(metricsOptions(settings))
	services, err := host.Start(context.Background(), catalog.Modules, driver.Process{Config: config.Raw, Logger: logger}, metrics)
	if err != nil {
		return nil, err
	}
	services.Quiet = config.quiet
	// The worker dials IPv4 loopback, and the protocol has no authentication.
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(config.Port)))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("port %d: %w", config.Port, err), services.Stop(context.Background()))
	}

	if config.parent != 0 && !config.NoRawSockets {
		listener = tuning.WithRawSyscalls(listener)
	}

	store := resource.NewStore(catalog.ResourceClasses, services)
	options := jobs.Options{AuditState: config.AuditState, NoThreadClocks: config.NoThreadClocks}
	if config.CaptureDir != "" {
		options.Captures = &recorder.Folder{Path: config.CaptureDir, Secrets: services.Secrets}
	}
	service := &rpc.Service{Catalog: catalog, Jobs: jobs.NewTable(catalog, store, services, options), Resources: store, Services: services}
	s := &Server{parent: config.parent, pacesGC: !config.NoGCPacing, service: service, grpc: rpc.NewServer(service), listener: listener, stopping: make(chan struct{})}
	if config.MonitoringPort != 0 {
		s.monitoring = monitor.Listen(config.MonitoringPort, metrics, s.status, logger)
	}
	return s, nil
}

func (s *Server) status() monitor.Status {
	return monitor.Status{Jobs: s.service.Jobs.Status(), Resources: s.service.Resources.Status()}
}

// Addr returns the host and port that the worker's calls go to.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Serve answers the worker. It returns nil once [Server.Shutdown] has begun, and an error if the
// port fails or the worker that spawned the process has died.
func (s *Server) Serve() error {
	ended := make(chan error, 2)
	go func() { ended <- s.grpc.Serve(s.listener) }()
	if s.parent != 0 {
		go func() { ended <- tendProcess(s.parent, s.pacesGC, s.stopping) }()
	}
	select {
	case <-s.stopping:
		return nil
	case err := <-ended:
		if errors.Is(err, grpc.ErrServerStopped) {
			return nil
		}
		return err
	}
}

// Shutdown stops taking calls, cancels every running Load and Reconfigure, waits up to 20 s for the
// running calls, and then gives resources and modules up to 10 s to unload and stop. The error names
// those that have not. The end of ctx cuts the waiting short. Calling it again gives the same result.
func (s *Server) Shutdown(ctx context.Context) error {
	s.shutdown.Do(func() { s.shutdownErr = s.stop(ctx) })
	return s.shutdownErr
}

func (s *Server) stop(ctx context.Context) error {
	close(s.stopping)
	var orphanErr error
	if s.parent != 0 && os.Getppid() != s.parent {
		// The next worker would take these metrics for those of its own companion.
		orphanErr = s.closeMonitoring()
	}
	s.service.Resources.Interrupt()
	s.drain(ctx)
	ctx, cancel := context.WithTimeout(ctx, unloadTime)
	defer cancel()
	return errors.Join(orphanErr, s.service.Resources.Close(ctx), s.service.Services.Stop(ctx), s.closeMonitoring())
}

func (s *Server) closeMonitoring() error {
	if s.monitoring == nil {
		return nil
	}
	return s.monitoring.Close()
}

func (s *Server) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	drained := make(chan struct{})
	go func() {
		s.grpc.GracefulStop()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
		go s.grpc.Stop() // it can block on a handler that never returns
	}
	_ = s.listener.Close() // gRPC has closed it, unless Serve was never called
}
