// Package describe makes the lock of a config and its code. shape.go describes Go types, and proto.go protobuf messages.
// It is apart from package lock so that tools can compare locks without linking the server.
package describe

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// Pipeline is a complete config and its code, in which the check has found no error.
type Pipeline struct {
	Config *spec.Config
	// Plans has an entry for each computation that the program hosts.
	Plans   map[string]*plan.Plan
	Schemas infer.Schemas
	// Tables holds the schemas of sorted-table sinks, by "computation/sink".
	Tables map[string]*table.Schema
	// Readers holds the name of the source that each added reader reads.
	Readers map[string]string
	Secrets *secret.Set
}

// Lock returns the lock of a pipeline.
func Lock(p Pipeline) *lock.Lock {
	l := &lock.Lock{Version: lock.Version, Computations: map[string]lock.Computation{}, Streams: map[string]map[string]string{}}
	copies := map[string]map[string]string{}
	for _, c := range p.Config.Computations {
		for _, stream := range c.Outputs {
			l.Streams[stream] = columnsOf(p.Schemas.Stream(p.Config, stream))
			copies[stream] = c.CopiedColumns[stream]
		}
	}
	for id, c := range p.Config.Computations {
		l.Computations[id] = lock.Computation{
			Sources: order.Keys(c.Sources), Reads: p.Readers[id], Inputs: sorted(c.Inputs), Outputs: sorted(c.Outputs),
			Key: keyOf(c.GroupBy), KeyedBy: keyedBy(c, copies),
			States: p.statesOf(id), Timers: p.timersOf(id), Sinks: p.sinksOf(id),
		}
	}
	return l
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

// columnsOf takes nil for a schema that is not known.
func columnsOf(schema *table.Schema) map[string]string {
	columns := map[string]string{}
	if schema == nil {
		return columns
	}
	for _, column := range schema.Columns {
		columns[column.Name] = column.Type.Base().String()
		if column.Required() {
			columns[column.Name] = "required " + columns[column.Name]
		}
	}
	return columns
}

func keyOf(schema *table.Schema) (key []lock.KeyColumn) {
	for _, column := range schema.Columns {
		key = append(key, lock.KeyColumn{Name: column.Name, Type: column.Type.Base().String(), Expression: column.Expression})
	}
	return key
}

// keyedBy finds the columns that each input's producer copies to the key's own.
func keyedBy(c *spec.Computation, copies map[string]map[string]string) map[string][]string {
	originals := map[string][]string{}
	for _, input := range c.Inputs {
		for _, column := range c.GroupBy.PlainNames() {
			if original, isCopy := copies[input][column]; isCopy {
				originals[input] = append(originals[input], original)
			}
		}
	}
	return originals
}

func (p Pipeline) statesOf(id string) map[string]lock.State {
	states, planned := map[string]lock.State{}, p.Plans[id]
	if planned == nil {
		// Other code runs it, so only the names are known.
		for _, name := range p.Config.Computations[id].InternalStates {
			states[name] = lock.State{Shape: lock.Shape{Type: "unknown"}}
		}
		for name := range p.Config.Computations[id].Managers {
			states[name] = lock.State{Table: true, Shape: lock.Shape{Type: "unknown"}}
		}
		return states
	}
	for _, s := range planned.States {
		if s.Joined {
			continue
		}
		state := lock.State{Table: s.Kind == wire.External, Shape: shapeOfState(s), From: s.From, Settings: map[string]string{}}
		for name, value := range s.Settings {
			state.Settings[name] = p.Secrets.Named(name, value)
		}
		states[s.Name] = state
	}
	return states
}

func (p Pipeline) timersOf(id string) map[string]lock.Timer {
	timers, c := map[string]lock.Timer{}, p.Config.Computations[id]
	for name, given := range c.Timers {
		timer := lock.Timer{Clock: string(given.TimeType)}
		if watched := order.Keys(given.Watched); !slices.Equal(watched, sorted(c.Inputs)) {
			timer.Watches = watched
		}
		if planned := p.Plans[id]; planned != nil && planned.Timers[name] != nil {
			timer.Retired = planned.Timers[name].Retired
		}
		timers[name] = timer
	}
	return timers
}

func (p Pipeline) sinksOf(id string) map[string]lock.Sink {
	sinks := map[string]lock.Sink{}
	for name, given := range p.Config.Computations[id].Sinks {
		sink := lock.Sink{Streams: sorted(given.Inputs)}
		if schema := p.Tables[id+"/"+name]; schema != nil {
			for _, column := range schema.Columns {
				if column.SortOrder != "" && column.Expression == "" {
					sink.Key = append(sink.Key, column.Name)
				}
			}
		}
		sinks[name] = sink
	}
	return sinks
}
