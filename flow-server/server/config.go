package server

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/startup"
)

const (
	modeVariable     = startup.ModeVariable
	cpuLimitVariable = "YT_FLOW_CPU_LIMIT"
	configVariable   = startup.ConfigVariable
	captureVariable  = "FLOWGO_CAPTURE_DIR"
	auditVariable    = "FLOWGO_AUDIT_STATE"
	quietVariable    = "FLOWGO_QUIET"
)

// ErrNoWorker is what [ConfigFromEnv] returns in a process that no worker has spawned.
var ErrNoWorker = errors.New(modeVariable + " and " + configVariable + " are not set, so no Flow worker has spawned this process")

// Config is how a [Server] runs. The zero value serves on any free port, without monitoring.
type Config struct {
	// Port is the gRPC port on 127.0.0.1.
	Port int
	// MonitoringPort serves metrics, profiles and the status page on loopback. 0 means none.
	// If it is taken, the server goes on and binds it once it is free.
	MonitoringPort int
	// Raw is the worker's config for the companion, a YSON map. Modules read their settings there.
	Raw []byte
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
	// CaptureDir, if set, is a folder to save failing batches in, for flowdev replay and
	// flowtest.Replay. The files hold users' data. [ConfigFromEnv] takes it from FLOWGO_CAPTURE_DIR.
	CaptureDir string
	// AuditState reads state back as the next batch would, and fails a batch whose state would not
	// be the same. That is slow, and meant for tests and local runs, which turn it on.
	// [ConfigFromEnv] sets it if FLOWGO_AUDIT_STATE is 1.
	AuditState bool

	// These turn off the tuning of a companion that a worker has spawned, at some cost in CPU.
	// NoRawSockets reads and writes the worker's connections through package net alone, with the
	// system's own congestion control.
	NoRawSockets bool
	// NoGCPacing leaves the garbage collector at Go's own pace, as GOGC and debug.SetGCPercent also do,
	// and the heap profile at Go's own rate.
	NoGCPacing bool
	// NoThreadClocks never pins a batch to its thread. The CPU time that is reported for a job is then
	// its share of the whole process's.
	NoThreadClocks bool

	// parent is the pid of the worker that spawned the process, or 0.
	parent int
	// quiet is for a worker that shows failures itself, on the same terminal.
	quiet bool
}

// ConfigFromEnv reads the config that a worker passes to its companion. A server with this config
// takes charge of the process: it stops when the worker dies, paces the garbage collector, and
// lowers GOMAXPROCS to the job's CPU limit.
// Errors name the variable or key at fault and never quote the config, which may hold secrets.
func ConfigFromEnv() (Config, error) {
	mode, hasMode := os.LookupEnv(modeVariable)
	text, hasConfig := os.LookupEnv(configVariable)
	switch wrongMode := startup.CheckMode(mode); {
	case !hasMode && !hasConfig:
		return Config{}, ErrNoWorker
	case wrongMode != nil:
		return Config{}, wrongMode
	case strings.TrimSpace(text) == "":
		return Config{}, fmt.Errorf("%s is not set; a Flow worker sets it for its companion", configVariable)
	}

	config := Config{Raw: []byte(text), CaptureDir: os.Getenv(captureVariable), parent: os.Getppid(), quiet: os.Getenv(quietVariable) == "1"}
	config.AuditState = os.Getenv(auditVariable) == "1"
	s, err := startup.Parse(config.Raw)
	if err == nil {
		for _, fault := range order.ByKey(s.Faults(true)) {
			err = errors.Join(err, fault)
		}
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", configVariable, err)
	}
	config.Port, config.MonitoringPort = s.Port, s.MonitoringPort
	return config, nil
}

func metricsOptions(s startup.Settings) monitor.Options {
	return monitor.Options{Cluster: s.Cluster, Pipeline: s.Pipeline, InstanceTags: s.Monitoring.InstanceTags, Disabled: !s.Monitoring.Enable}
}
