package server

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

const (
	modeVariable     = "YT_FLOW_MODE"
	cpuLimitVariable = "YT_FLOW_CPU_LIMIT"
	configVariable   = "YT_FLOW_COMPANION_CONFIG"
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
	// NoRawSockets reads and writes the worker's connections through package net alone.
	NoRawSockets bool
	// NoGCPacing leaves the garbage collector at Go's own pace. GOGC and debug.SetGCPercent also do.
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
	roles := strings.FieldsFunc(strings.ToLower(mode), func(r rune) bool { return r == '+' || r == '|' || r == ' ' })
	switch {
	case !hasMode && !hasConfig:
		return Config{}, ErrNoWorker
	case !slices.Contains(roles, "worker"):
		return Config{}, fmt.Errorf("%s is %.40q, but a companion runs only in the mode Worker", modeVariable, mode)
	case strings.TrimSpace(text) == "":
		return Config{}, fmt.Errorf("%s is not set; a Flow worker sets it for its companion", configVariable)
	}

	config := Config{Raw: []byte(text), CaptureDir: os.Getenv(captureVariable), parent: os.Getppid(), quiet: os.Getenv(quietVariable) == "1"}
	config.AuditState = os.Getenv(auditVariable) == "1"
	s, err := parseSettings(config.Raw)
	switch {
	case err != nil:
	case s.Port < 1 || s.Port > math.MaxUint16:
		err = fmt.Errorf("port is %d, but must be from 1 to 65535", s.Port)
	case s.MonitoringPort < 0 || s.MonitoringPort > math.MaxUint16:
		err = fmt.Errorf("monitoring_port is %d, but must be from 0 to 65535", s.MonitoringPort)
	case s.ProcessCount < 0 || s.ProcessCount > 1:
		err = fmt.Errorf("companion_process_count is %d, but must be 0 or 1: one Go process uses all cores", s.ProcessCount)
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", configVariable, err)
	}
	config.Port, config.MonitoringPort = s.Port, s.MonitoringPort
	return config, nil
}

// settings are the keys of the worker's config that the server itself reads. Workers add others often.
type settings struct {
	Port           int    `yson:"port"`
	MonitoringPort int    `yson:"monitoring_port"`
	ProcessCount   int    `yson:"companion_process_count"`
	Cluster        string `yson:"cluster_url"`
	Pipeline       string `yson:"pipeline_path"`
	Monitoring     struct {
		Enable       bool              `yson:"enable"`
		InstanceTags map[string]string `yson:"instance_tags"`
	} `yson:"monitoring"`
}

func parseSettings(raw []byte) (s settings, err error) {
	s.Monitoring.Enable = true
	if len(raw) == 0 {
		return s, nil
	}
	node, err := yson.Parse(raw)
	if err != nil {
		return s, err
	}
	if node.Kind != yson.KindMap {
		return s, errors.New("it is not a map")
	}
	_, err = node.Decode(&s)
	return s, err
}

func (s *settings) metrics() monitor.Options {
	return monitor.Options{Cluster: s.Cluster, Pipeline: s.Pipeline, InstanceTags: s.Monitoring.InstanceTags, Disabled: !s.Monitoring.Enable}
}
