package worker

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/query"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// filter is a computation's skip_if_expression, compiled for each stream of rows that it reads. It is nil if there is none.
type filter map[*stream]*query.Program

// planFilter reports an expression that does not fit a source or cannot be evaluated here. The rules have reported the rest.
func (c *computation) planFilter(places spec.Places, dynamic *spec.Dynamic) filter {
	e, err := query.Parse(dynamic.SkipIf)
	if err != nil || e.Unsupported() != nil {
		return nil // It is empty, or has been refused.
	}
	_, at := places.Entry("computation", c.name)
	f := filter{}
	for _, s := range c.rowStreams() {
		f[s], err = e.CompileFilter(s.schema)
		at.At("skip_if_expression").Fail(fmt.Sprintf("skip_if_expression for stream %q: ", s.local), err)
	}
	return f
}

// skips reports whether the filter drops a message, and counts it if so.
func (w *Worker) skips(c *computation, m *message) (bool, error) {
	c.scratch.Row = append(rowkey.Cells(c.scratch.Row[:0], m.payload),
		table.Value{Type: table.ValueString, Bytes: m.id},
		table.Value{Type: table.ValueString, Bytes: []byte(m.stream.local)},
		table.Value{Type: table.ValueUint64, Bits: m.system},
		table.Value{Type: table.ValueUint64, Bits: m.event},
		table.Value{Type: table.ValueUint64, Bits: m.align})
	result, err := c.filter[m.stream].Evaluate(c.scratch.Row)
	switch {
	case err != nil:
		return false, client.Rejected("skip_if_expression fails on message %s %s: %v", m.id, table.FormatRow(m.payload), err)
	case result.Type != table.ValueBool:
		return false, client.Rejected("skip_if_expression gives null, not a boolean, for message %s %s; for an optional column write flag = true",
			m.id, table.FormatRow(m.payload))
	}
	if result.Bits == 1 {
		c.skipped++
		w.noteSkipped(m)
	}
	return result.Bits == 1, nil
}

// filterInbox removes the messages that the filter drops.
func (w *Worker) filterInbox(c *computation) (err error) {
	if c.filter == nil {
		return nil
	}
	c.inbox = slices.DeleteFunc(c.inbox, func(m *message) (skip bool) {
		if err == nil {
			skip, err = w.skips(c, m)
		}
		return skip
	})
	return err
}
