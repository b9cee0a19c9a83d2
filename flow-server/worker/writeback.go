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

// applyStates checks the state that a response returns. The writes are valid until the job's next batch.
func (d *deriver) applyStates(r *response.Response) error {
	d.writes = d.job.writes[:0]
	defer func() { d.job.writes = d.writes }()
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
	returned := &d.job.state
	if err := returned.Parse(data); err != nil {
		return err
	}
	place := fmt.Sprintf("%s state %.200q", sort, returned.Name)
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
	mayBeEmpty := returned.Format == protoFormat && (s == nil || s.table.kind == protoState)
	found := d.job.request.found[s]
	for _, item := range returned.Items {
		if !item.Reset && len(item.Value) == 0 && !mayBeEmpty {
			return client.Rejected("%s has an empty value for key %s; only reset erases a value", place, table.FormatRow(item.Key))
		}
		if s == nil {
			continue
		}
		if err := d.addWrite(place, write{table: s.table, key: item.Key, value: item.Value, erase: item.Reset}, found); err != nil {
			return err
		}
	}
	return nil
}

// addWrite checks one change. found has the entries that the batch's keys had when it was sent.
func (d *deriver) addWrite(place string, change write, found []*entry) error {
	at, inBatch := d.job.request.keys.at[string(change.key)]
	switch {
	case !inBatch:
		return client.Rejected("%s was written for key %s, which is not a key of the batch", place, table.FormatRow(change.key))
	case change.erase:
	case change.table.kind == internalState && len(change.value) > limits.MaxStateSize:
		return client.Rejected("%s has %d bytes for key %s, and the limit is %d", place, len(change.value), table.FormatRow(change.key), limits.MaxStateSize)
	case change.table.kind == rowState:
		if err := change.checkRow(); err != nil {
			return fmt.Errorf("%s, key %s: %w", place, table.FormatRow(change.key), err)
		}
	}
	change.entry = found[at]
	d.writes = append(d.writes, change)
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
