package flowtest

import (
	"reflect"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// SetState gives keys their values in an internal, external or joined state. Other keys keep theirs.
//
// K is as for [flow.NewKey]: a struct whose yson tags name the key's columns, or the type of its only
// column. V is as for [flow.NewState], or a pointer to that.
func SetState[K comparable, V any](p *Pipeline, state string, values map[K]V) {
	p.t.Helper()
	t := p.table(state)
	for key, value := range values {
		row, err := t.PlainKey().WithDeclaredNames().Encode(key)
		if err != nil {
			p.t.Fatalf("key %v does not fit %s %v: %v", key, t.Name, t.PlainKey(), err)
		}
		data, err := table.EncodeState(t.Value, addressOf(&value))
		if err == nil {
			err = t.Put(row, data)
		}
		if err != nil {
			p.t.Fatalf("setting %s of key %v: %v", t.Name, key, err)
		}
	}
}

// State returns all of a state, or of the table of a sorted-table sink. K and V are as for [SetState].
func State[K comparable, V any](p *Pipeline, state string) map[K]V {
	p.t.Helper()
	t := p.table(state)
	values := map[K]V{}
	for row, data := range t.All() {
		key := decodeKey[K](p.t, t.Name, t.Key, row)
		if _, seen := values[key]; seen {
			p.t.Fatalf("%T names too few of the key columns of %s %v: %v stands for several keys", key, t.Name, t.PlainKey(), key)
		}
		var value V
		if err := table.DecodeState(t.Value, data, addressOf(&value)); err != nil {
			p.t.Fatalf("reading %s of key %v: %v", t.Name, key, err)
		}
		values[key] = value
	}
	return values
}

// ExpectState fails the test with a diff unless [State] holds just the wanted keys and values.
func ExpectState[K comparable, V any](p *Pipeline, state string, want map[K]V) {
	p.t.Helper()
	compare(p.t, "state "+state, want, State[K, V](p, state))
}

// Timers returns when each key's pending timers are due, earliest first. K is as for [SetState].
func Timers[K comparable](p *Pipeline, stream string) map[K][]time.Time {
	p.t.Helper()
	name, _ := find(p, "timer stream", stream, qualify(p.computations(), func(c spec.Computation) []string { return c.Timers }))
	due := map[K][]time.Time{}
	for _, timer := range p.worker.Timers() {
		if timer.Stream == name {
			key := decodeKey[K](p.t, name, timer.KeySchema, timer.Key)
			due[key] = append(due[key], timer.Trigger)
		}
	}
	return due
}

// ExpectTimers fails the test with a diff unless [Timers] holds just the wanted ones.
func ExpectTimers[K comparable](p *Pipeline, stream string, want map[K][]time.Time) {
	p.t.Helper()
	compare(p.t, "timers of "+stream, want, Timers[K](p, stream))
}

func (p *Pipeline) table(state string) *worker.Table {
	p.t.Helper()
	tables := map[string]*worker.Table{}
	for _, t := range p.worker.Tables() {
		tables[t.Name] = t
		for _, alias := range t.Aliases {
			// A path is an alias too, but not a name of the config's.
			id, _, _ := strings.Cut(alias, "/")
			if _, found := p.config.Computations[id]; found {
				tables[alias] = t
			}
		}
	}
	_, t := find(p, "state", state, tables)
	return t
}

func decodeKey[K any](t TB, name string, schema *table.Schema, row []byte) (key K) {
	t.Helper()
	if err := schema.WithDeclaredNames().Decode(row, &key); err != nil {
		t.Fatalf("%T does not fit the key of %s %v: %v", key, name, schema, err)
	}
	return key
}

// addressOf returns slot, or if that holds a pointer, the pointer, made to point at something.
func addressOf[V any](slot *V) any {
	value := reflect.ValueOf(slot).Elem()
	if value.Kind() != reflect.Pointer {
		return slot
	}
	if value.IsNil() {
		value.Set(reflect.New(value.Type().Elem()))
	}
	return *slot
}
