package flowtest

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// companion is the production server in the test's own process.
type companion struct {
	code   flow.Component
	logger *slog.Logger
	// replays leaves out the audit of state, which production did not have and which could fail first.
	replays bool
	server  *server.Server
	served  chan error
}

func (c *companion) Start(_ context.Context, launch worker.Launch) (string, error) {
	addPools(launch)
	config, err := yson.Marshal(launch.Config)
	if err != nil {
		return "", err
	}
	started, err := server.New(server.Config{Raw: config, Logger: c.logger, AuditState: !c.replays}, c.code)
	if err != nil {
		return "", err
	}
	served := make(chan error, 1)
	go func() { served <- started.Serve() }()
	c.server, c.served = started, served
	return started.Addr(), nil
}

// addPools moves the size of the connection pools from the entrypoint's environment, which a server
// in the test's process does not get, into the config.
func addPools(launch worker.Launch) {
	for _, variable := range launch.Env {
		name, value, _ := strings.Cut(variable, "=")
		size, err := strconv.ParseInt(value, 10, 64)
		if name != driver.PoolVariable || err != nil {
			continue
		}
		for _, key := range []string{"http_client_config", "https_client_config"} {
			client := launch.Config.MapAt(key)
			if client.Get("max_idle_connections") == nil {
				client.Set("max_idle_connections", &yson.Node{Kind: yson.KindInt, Int: size})
			}
		}
	}
}

// Kill still unloads the resources, since no exit of the process frees what they hold.
func (c *companion) Kill() error { return c.Stop(context.Background()) }

func (c *companion) Stop(ctx context.Context) error {
	if c.server == nil {
		return nil
	}
	defer func() { c.server = nil }()
	return errors.Join(c.server.Shutdown(ctx), <-c.served)
}

// newLogger returns a logger that writes to the test's log, without the real time.
func newLogger(t TB) *slog.Logger {
	log := &testLog{t: t}
	t.Cleanup(log.close)
	return slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		if len(groups) == 0 && attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}}))
}

// testLog drops what stray goroutines write after the test, which would panic.
type testLog struct {
	mu sync.Mutex
	t  TB
}

func (l *testLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.t != nil {
		l.t.Logf("%s", bytes.TrimSuffix(line, []byte("\n")))
	}
	return len(line), nil
}

func (l *testLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.t = nil
}
