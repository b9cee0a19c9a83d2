// Package startup reads what a worker gives its companion at the start: its mode and its config.
// The server obeys these readers, and the check applies them to what a pipeline's config would pass on.
// No error quotes the config, which may hold secrets.
package startup

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// The variables that a worker sets for its companion.
const (
	ModeVariable   = "YT_FLOW_MODE"
	ConfigVariable = "YT_FLOW_COMPANION_CONFIG"
)

// CheckMode refuses a value of [ModeVariable] that lacks the role of a worker.
func CheckMode(mode string) error {
	roles := strings.FieldsFunc(strings.ToLower(mode), func(r rune) bool { return r == '+' || r == '|' || r == ' ' })
	if !slices.Contains(roles, "worker") {
		return fmt.Errorf("%s is %.40q, but a companion runs only in the mode Worker", ModeVariable, mode)
	}
	return nil
}

// Settings are the keys of the companion's config that the server itself reads. Workers add others often.
type Settings struct {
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

// Parse reads the companion's config, which may be empty.
func Parse(raw []byte) (Settings, error) {
	if len(raw) == 0 {
		return Read(nil)
	}
	node, err := yson.Parse(raw)
	if err != nil {
		return Settings{}, err
	}
	return Read(node)
}

// Read is [Parse] for a tree, which may be nil.
func Read(node *yson.Node) (s Settings, err error) {
	s.Monitoring.Enable = true
	if node != nil && node.Kind != yson.KindMap {
		return s, errors.New("it is not a map")
	}
	_, err = node.Decode(&s)
	return s, err
}

// Faults returns what a companion refuses to start with, by key. Without needsPort a port of 0 passes,
// as it does in a node's config, where the worker may still fill it in.
func (s Settings) Faults(needsPort bool) map[string]error {
	faults := map[string]error{}
	if s.Port < 0 || s.Port > math.MaxUint16 || s.Port == 0 && needsPort {
		faults["port"] = fmt.Errorf("port is %d, but must be from 1 to 65535", s.Port)
	}
	if s.MonitoringPort < 0 || s.MonitoringPort > math.MaxUint16 {
		faults["monitoring_port"] = fmt.Errorf("monitoring_port is %d, but must be from 0 to 65535", s.MonitoringPort)
	}
	if s.ProcessCount < 0 || s.ProcessCount > 1 {
		faults["companion_process_count"] = fmt.Errorf("companion_process_count is %d, but must be 0 or 1: one Go process uses all cores", s.ProcessCount)
	}
	return faults
}
