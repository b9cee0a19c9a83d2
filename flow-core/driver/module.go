package driver

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

// Module is an optional part of a companion, such as the HTTP clients or tracing.
type Module struct {
	Name string
	// Site is the file and line of the declaration.
	Site string
	// SuppliesClients tells an offline check, which starts no module, that Start returns HTTP clients.
	SuppliesClients bool
	// Start runs once per server, in the order of registration, before the first request.
	Start func(context.Context, Process) (Extension, error)
	// Check, if set, tells an offline check what Start would refuse. It must use no file and no network.
	Check func(Launch) Verdict `driver:"hint"`
}

// Launch is what a pipeline's config would give the companion on a cluster.
type Launch struct {
	// Config is as [Process.Config], but has only what the user wrote.
	Config []byte
	// Env holds the variables of entrypoint.env. A job has others too.
	Env map[string]string
}

// Verdict is a module's opinion of a [Launch]. Its errors quote no value, and may join several.
type Verdict struct {
	ConfigErr, EnvErr error
	// Needs are what Start would read from the machine, each by the dotted path of the key in Config that names it.
	Needs LocalInputs
}

// PoolVariable is the environment variable by which a derived spec gives the shared HTTP clients a pool
// of that many connections, where the worker's own config gives them none.
const PoolVariable = "FLOWGO_MAX_IDLE_CONNECTIONS"

// ClockKey is the key of a func() time.Time in the context of a resource's Load. A test that skips the
// pauses between a batch's attempts supplies it, with a time that is ahead of the real one by those pauses.
type ClockKey struct{}

// Register makes a Module a component.
func (m Module) Register(r *Registry) { r.Modules = append(r.Modules, m) }

// Process is what a module learns about the companion.
type Process struct {
	// Config is the companion's config, a YSON map. It may hold secrets, so never log or quote it.
	Config []byte
	// Logger hides secrets by itself.
	Logger *slog.Logger
	// Secrets are those that the companion has met, for a module that sends text elsewhere. It may be nil.
	Secrets *secret.Set
}

// Extension is a started module. Every field is optional.
type Extension struct {
	HTTP, HTTPS *http.Client
	// WrapBatch and WrapHook call next exactly once, and cannot hide its error. User code gets the
	// context that they pass to it. The text of next's error has its secrets hidden.
	WrapBatch func(ctx context.Context, batch Batch, next func(context.Context) error) error
	WrapHook  func(ctx context.Context, hook Hook, next func(context.Context) error) error
	// Stop runs after the resources have unloaded, in the reverse order of registration.
	Stop func(context.Context) error
}

// Metadata returns a header of the worker's request, or "" if there is none.
type Metadata func(key string) string

// Batch describes a batch to a module.
type Batch struct {
	ComputationID, JobID     string
	Messages, Timers, Visits int
	Metadata                 Metadata
}

// Hook describes a call of a resource's hook to a module.
type Hook struct {
	// Name is "load", "reconfigure" or "unload".
	Name              string
	ResourceID, Class string
	Metadata          Metadata
}
