package plan

import (
	"errors"
	"fmt"
	"slices"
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

// timedSources returns the declarations of a job's sources that name a time column, by stream.
func (c *Catalog) timedSources(job Job) map[string]driver.Source {
	timed := map[string]driver.Source{}
	for stream := range job.Spec.Sources {
		source, isReader := c.readers[job.Computation]
		if i := slices.IndexFunc(c.Sources, func(s driver.Source) bool { return s.Name == stream }); i >= 0 && !isReader {
			source = c.Sources[i]
		}
		if source.TimeColumn != "" {
			timed[stream] = source
		}
	}
	return timed
}

// TimeColumn is the column of a source's rows that holds their event time.
type TimeColumn struct {
	Name  string
	Index int
	Kind  table.Kind
	// Format is how the worker could read it, or empty for a column of a time type, which the worker cannot.
	Format spec.TimestampFormat
}

// TimeColumnOf finds a source's time column among the columns of its rows.
func TimeColumnOf(source driver.Source, rows *table.Schema) (*TimeColumn, error) {
	c := &TimeColumn{Name: source.TimeColumn, Index: rows.Index(source.TimeColumn)}
	if c.Index < 0 {
		return nil, fmt.Errorf("the event time column %q is not in the rows%s", c.Name, Choices(c.Name, rows.Names()))
	}
	t := rows.Columns[c.Index].Type.Base()
	c.Kind = t.Kind
	switch isInteger := t.Kind >= table.Int8 && t.Kind <= table.Uint64; {
	case isInteger && source.TimeInMillis:
		c.Format = spec.MilliSeconds
	case source.TimeInMillis:
		return nil, errors.New("flow.EventTimeMillis is for an integer column; use flow.EventTime")
	case isInteger:
		c.Format = spec.Seconds
	case t.Kind == table.String || t.Kind == table.UTF8:
		c.Format = spec.ISO8601
	case !t.Kind.IsInstant():
		return nil, fmt.Errorf("the event time column %q is %v, but must be a time, ISO 8601 text or an integer", c.Name, t)
	}
	return c, nil
}
