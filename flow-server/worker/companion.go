package worker

import (
	"context"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// Companion is a server that the worker can start, kill and start again. [Process] is one.
type Companion interface {
	// Start starts a fresh server and returns its host:port once it listens.
	Start(ctx context.Context, launch Launch) (addr string, err error)
	// Kill ends the server at once. If it had already ended by itself, the error says how.
	Kill() error
	// Stop ends the server gracefully, and by force when ctx is done.
	Stop(ctx context.Context) error
}

// Launch is what the pipeline config tells a companion.
type Launch struct {
	// Config is the map for YT_FLOW_COMPANION_CONFIG, without the ports. Each Start gets its own copy.
	Config *yson.Node
	// Env is the manager's entrypoint.env, as NAME=value.
	Env []string
	// Args is the manager's entrypoint.args. They belong to the deployed executable, so [Process]
	// does not add them to its command.
	Args []string
}

// managerOf returns the settings of a config's companion manager, or the defaults if it has none.
func managerOf(config *spec.Config) *spec.Process {
	for _, r := range sorted(config.Resources) {
		if r.Process != nil {
			return r.Process
		}
	}
	return &spec.Process{Timeout: defaultTimeout}
}

// NewLaunch returns what a config tells its companion.
func NewLaunch(config *spec.Config) Launch {
	process := managerOf(config)
	launch := Launch{Config: cloneMap(config.Root.Get("vanilla", "node_config", "companion")), Args: process.Args}
	for name, value := range sorted(process.Env) {
		launch.Env = append(launch.Env, name+"="+value)
	}
	launch.Config.Delete("port")
	launch.Config.Delete("monitoring_port")
	// One connection reaches one process, so an SDK that forks would only start idle ones.
	launch.Config.Set("companion_process_count", intNode(1))
	launch.Config.Set("cluster_url", textNode(config.ClusterURL))
	launch.Config.Set("pipeline_path", textNode(config.Path))
	// There is no secure vault here from which a Go companion could tell which variables to hide.
	if names := config.Root.Get("vanilla", "secret_env"); names != nil {
		launch.Config.Set("secret_env", names.Clone())
	}
	return launch
}
