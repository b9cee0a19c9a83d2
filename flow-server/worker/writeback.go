package worker

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// applyStates checks the state that a response returns. The writes are valid until the job's next batch.
func (d *deriver) applyStates(r *response) error {
	d.writes = d.job.writes[:0]
	defer func() { d.job.writes = d.writes }()
	for _, data := range r.internal {
		if err := d.applyState("internal", d.c.internal, data); err != nil {
			return err
		}
	}
	if len(r.external) > 0 && d.c.spec.Class == spec.TransformSource {
		return rejected("a transform source cannot return external state")
	}
	for _, data := range r.external {
		if err := d.applyState("external", d.c.external, data); err != nil {
			return err
		}
	}
	return nil
}

func (d *deriver) applyState(sort string, declared []*state, data []byte) error {
	returned := &d.job.state
	if err := returned.parse(data); err != nil {
		return err
	}
	place := fmt.Sprintf("%s state %.200q", sort, returned.name)
	s := findState(declared, returned.name)
	switch {
	case returned.format != rowFormat && returned.format != protoFormat:
		return rejected("%s has the unknown format %d", place, returned.format)
	case d.swift:
		s = nil // what a swift computation returns is checked this far, and dropped
	case s == nil:
		return rejected("%s is not declared in the spec", place)
	case s.table.Kind != InternalState && returned.format != s.format():
		return rejected("%s was sent in format %d and came back in format %d", place, s.format(), returned.format)
	}
	mayBeEmpty := returned.format == protoFormat && (s == nil || s.table.Kind == ProtoState)
	found := d.job.request.found[s]
	for _, item := range returned.items {
		if !item.reset && len(item.value) == 0 && !mayBeEmpty {
			return rejected("%s has an empty value for key %s; only reset erases a value", place, table.FormatRow(item.key))
		}
		if s == nil {
			continue
		}
		at, inBatch := d.job.request.keys.at[string(item.key)]
		if !inBatch {
			return rejected("%s was written for key %s, which is not a key of the batch", place, table.FormatRow(item.key))
		}
		if s.table.Kind == InternalState && !item.reset && len(item.value) > maxStateSize {
			return rejected("%s has %d bytes for key %s, and the limit is %d", place, len(item.value), table.FormatRow(item.key), maxStateSize)
		}
		change := write{s.table, item.key, item.value, item.reset, found[at]}
		if s.table.Kind == RowState && !item.reset {
			if err := change.checkRow(); err != nil {
				return fmt.Errorf("%s, key %s: %w", place, table.FormatRow(item.key), err)
			}
		}
		d.writes = append(d.writes, change)
	}
	return nil
}

// checkRow holds a returned row to its table's schema, and turns a row of nulls into a deletion.
func (w *write) checkRow() error {
	schema := w.table.value
	if err := checkJSONDepth(schema, w.table.jsonColumns, w.value); err != nil {
		return err
	}
	invalid := logical.Validate(schema, w.value)
	if w.erase = table.IsNullRow(w.value); invalid == nil {
		return nil
	}
	switch values, err := table.DecodeRow(nil, w.value); {
	case err != nil:
		return aborted("%v", err)
	case len(values) != len(schema.Columns):
		return aborted("the row has %d values, and the table has %d columns besides its key", len(values), len(schema.Columns))
	case !w.erase:
		return rejected("the row does not fit the table: %v", invalid)
	}
	return nil
}
