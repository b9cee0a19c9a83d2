package worker

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
	"github.com/flowgo/flowgo/flow-server/worker/internal/response"
)

// applyStates checks the state that a response returns. The writes are valid until the call's next batch.
func (d *deriver) applyStates(r *response.Response) error {
	d.writes = d.call.writes[:0]
	defer func() { d.call.writes = d.writes }()
	for _, data := range r.Internal {
		if err := d.applyState("internal", d.c.internal, data); err != nil {
			return err
		}
	}
	if len(r.External) > 0 && d.c.spec.Class == spec.TransformSource {
		return client.Rejected("a transform source cannot return external state")
	}
	for _, data := range r.External {
		if err := d.applyState("external", d.c.external, data); err != nil {
			return err
		}
	}
	return nil
}

func (d *deriver) applyState(sort string, declared []*state, data []byte) error {
	returned := &d.call.state
	if err := returned.Parse(data); err != nil {
		return err
	}
	place := returnedState{sort, returned.Name}
	s := findState(declared, returned.Name)
	switch {
	case returned.Format != rowFormat && returned.Format != protoFormat:
		return client.Rejected("%s has the unknown format %d", place, returned.Format)
	case d.swift:
		s = nil // what a swift computation returns is checked this far, and dropped
	case s == nil:
		return client.Rejected("%s is not declared in the spec", place)
	case s.table.kind != internalState && returned.Format != s.format():
		return client.Rejected("%s was sent in format %d and came back in format %d", place, s.format(), returned.Format)
	}
	return d.applyItems(s, returned, place)
}

// applyItems notes the writes to a state. Without one it only checks the items.
func (d *deriver) applyItems(s *state, returned *response.State, place returnedState) error {
	mayBeEmpty := returned.Format == protoFormat && (s == nil || s.table.kind == protoState)
	var found []*entry
	if s != nil {
		found = d.call.request.entriesIn(s.table.keyspace)
	}
	next := 0
	for i := range returned.Items {
		item := &returned.Items[i]
		if !item.Reset && len(item.Value) == 0 && !mayBeEmpty {
			return client.Rejected("%s has an empty value for key %s; only reset erases a value", place, table.FormatRow(item.Key))
		}
		if s == nil {
			continue
		}
		at, inBatch := d.call.request.keys.find(item.Key, next)
		if !inBatch {
			return client.Rejected("%s was written for key %s, which is not a key of the batch", place, table.FormatRow(item.Key))
		}
		next = at + 1
		d.writes = append(d.writes, write{table: s.table, key: item.Key, value: item.Value, erase: item.Reset, found: &found[at]})
		if err := d.writes[len(d.writes)-1].check(place); err != nil {
			return err
		}
	}
	return nil
}

// returnedState names a state in an error.
type returnedState struct{ sort, name string }

func (s returnedState) String() string { return fmt.Sprintf("%s state %.200q", s.sort, s.name) }

// check holds a returned value to the rules of its table.
func (w *write) check(place returnedState) error {
	switch {
	case w.erase:
	case w.table.kind == internalState && len(w.value) > limits.MaxStateSize:
		return client.Rejected("%s has %d bytes for key %s, and the limit is %d", place, len(w.value), table.FormatRow(w.key), limits.MaxStateSize)
	case w.table.kind == rowState:
		if err := w.checkRow(); err != nil {
			return fmt.Errorf("%s, key %s: %w", place, table.FormatRow(w.key), err)
		}
	}
	return nil
}

// checkRow holds a returned row to its table's schema, and turns a row of nulls into a deletion.
func (w *write) checkRow() error {
	schema := w.table.value
	if err := limits.CheckJSONDepth(schema, w.table.jsonColumns, w.value); err != nil {
		return err
	}
	invalid := logical.Validate(schema, w.value)
	w.erase = table.IsNullRow(w.value)
	if invalid == nil {
		return nil
	}
	switch values, err := table.DecodeRow(nil, w.value); {
	case err != nil:
		return client.Aborted("%v", err)
	case len(values) != len(schema.Columns):
		return client.Aborted("the row has %d values, and the table has %d columns besides its key", len(values), len(schema.Columns))
	case !w.erase:
		return client.Rejected("the row does not fit the table: %v", invalid)
	}
	return nil
}
