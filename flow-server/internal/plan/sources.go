package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// addSource checks a declared source, and registers its reader. That runs unless a flow.Source reads the source.
func (c *Catalog) addSource(source driver.Source) error {
	id := spec.ReaderOf(source.Name)
	if _, taken := c.computations[id]; !taken {
		var reader driver.Registry
		flow.Source(id, func(job *flow.Job) error { return copyRows(job, source.Name) }).Register(&reader)
		c.computations[id], c.readers[id] = reader.Computations[0], source
	}
	for _, d := range []time.Duration{source.Disorder, source.IdleAfter} {
		// A bare number compiles, and counts nanoseconds.
		if d != 0 && d < time.Millisecond {
			return siteErrorf(source.Site, "source %q, declared at %s: the duration %v is negative or lacks a unit, such as time.Second", source.Name, source.Site, d)
		}
	}
	return nil
}

func copyRows(job *flow.Job, stream string) error {
	out := flow.NewOutput[flow.Row](job, stream)
	flow.NewInput[flow.Row](job).OnMessage(func(ctx *flow.Context, row flow.Row) error {
		out.Emit(ctx, row)
		return nil
	})
	return nil
}

// checkColumns refuses rows that lack a column of the source's struct, which would be null in all of them.
func checkColumns(source *driver.Source, rows *table.Schema) error {
	if source == nil || source.Type == RowType || !gotypes.IsRecord(source.Type) {
		return nil
	}
	var faults []error
	for _, field := range gotypes.YSON.Fields(source.Type) {
		if rows.Index(field.Name) < 0 && !field.Has("optional") {
			faults = append(faults, fmt.Errorf("the field %s of %v (%s) has no column %q%s", field.GoName, source.Type, source.Site, field.Name, Choices(field.Name, rows.Names())))
		}
	}
	return errors.Join(faults...)
}
