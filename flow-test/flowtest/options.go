package flowtest

import (
	"net/http"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// Option changes how [New] or [Alone] runs a pipeline. The config file itself is never written.
type Option struct{ set func(*settings) }

type settings struct {
	overlays    []string
	edits       []edit
	fakes       map[string]any
	schemas     []givenSchema
	handler     http.Handler
	only        []string
	start       time.Time
	chaos       bool
	seed        uint64
	keyBy       []string
	swift       bool
	resume      *Suspended
	accept      []string
	flowVersion string
	onRetry     func(worker.Retry)

	allowUnsafeHTTP bool
}

func newSettings(options []Option) *settings {
	s := &settings{fakes: map[string]any{}}
	for _, option := range options {
		option.set(s)
	}
	return s
}

// Overlay lays another config file over the first, as a further --config does.
func Overlay(file string) Option {
	return Option{func(s *settings) { s.overlays = append(s.overlays, file) }}
}

// Parameters sets static parameters of a computation or a resource. They are a YSON map as in a
// config, such as `{timeout = "10s"}`; keys that it leaves out keep their values.
func Parameters(id, parameters string) Option {
	return edit{id: id, parameters: true, text: parameters}.option()
}

// DynamicParameters is [Parameters] for the dynamic spec. [Pipeline.Reconfigure] changes them later.
func DynamicParameters(id, parameters string) Option {
	return edit{id: id, dynamic: true, parameters: true, text: parameters}.option()
}

// Spec merges a YSON map into the spec of a computation or a resource, at every depth, such as
// `{timer_streams = {retry = {time_type = current_time}}}`.
func Spec(id, keys string) Option { return edit{id: id, text: keys}.option() }

func (e edit) option() Option { return Option{func(s *settings) { s.edits = append(s.edits, e) }} }

// Fake puts a ready value in place of the resource with this id, or of every resource of this
// class. The value needs only the type that its users ask for: no hook of it runs, and its
// dependencies are not loaded for it. In a derived spec, a resource's id is its alias.
func Fake(idOrClass string, value any) Option {
	return Option{func(s *settings) { s.fakes[idOrClass] = value }}
}

// HTTP has a handler answer every request of the shared HTTP and HTTPS clients, whatever its host.
// It replaces the module that supplies them, and with it their settings in the config.
func HTTP(handler http.Handler) Option { return Option{func(s *settings) { s.handler = handler }} }

// AllowUnsafeHTTP lets [Replay] send requests that may change something, such as a POST, to the real
// services. By default the shared clients refuse them there, unless [HTTP] answers them.
func AllowUnsafeHTTP() Option { return Option{func(s *settings) { s.allowUnsafeHTTP = true }} }

// Chaos has the worker split and resend batches, drop jobs and restart the server at random, and
// run swift batches twice to compare them. Correct code gives the same results as without it.
func Chaos(seed uint64) Option { return Option{func(s *settings) { s.chaos, s.seed = true, seed }} }

// FlowVersion names the version of Flow to run and check as, in place of the config's flow_version:
// "2026-08", "0.3.0" or "main". The default is the latest release, in which [flow.Context.Now] and
// [flow.Context.EpochNumber] have no value.
func FlowVersion(version string) Option { return Option{func(s *settings) { s.flowVersion = version }} }

// StartAt sets the virtual clock. By default it starts on 1 January 2025 and keeps up with the
// event times of source rows.
func StartAt(clock time.Time) Option { return Option{func(s *settings) { s.start = clock }} }

// Only has [New] run just these computations of the config. The test pushes to the streams that
// the others would produce.
func Only(computations ...string) Option {
	return Option{func(s *settings) { s.only = append(s.only, computations...) }}
}

// Schema gives a stream, a source or a table the columns of the struct T, in place of those that
// the config or the code implies. Code that uses [flow.Row] implies none. Only the table of a
// sorted-table sink takes key columns, which must be T's first.
func Schema[T any](name string, keyColumns ...string) Option {
	return Option{func(s *settings) { s.schemas = append(s.schemas, givenSchema{name, reflect.TypeFor[T](), keyColumns}) }}
}

// KeyBy names the columns that [Alone] groups messages by, for code that leaves its key to a config.
func KeyBy(columns ...string) Option { return Option{func(s *settings) { s.keyBy = columns }} }

// Swift has [Alone] run the computation as a swift map or a swift source.
func Swift() Option { return Option{func(s *settings) { s.swift = true }} }
