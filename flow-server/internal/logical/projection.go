package logical

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Projection copies rows from one schema to another by column name. It is safe for concurrent use.
type Projection struct {
	from    *table.Schema
	columns []projected
	dropped []string
	same    bool // every column keeps its place and its values
}

// projected is a column of the target.
type projected struct {
	*table.Column
	source int // or -1
	value  table.ValueType
	// widens is set if every value of the source's type, other than null, is valid here.
	widens   bool
	nullable bool
}

// NewProjection plans a copy, and reports each column that cannot be copied: a required one that
// from lacks, or one whose values would mean something else in to. Types may differ in being
// optional, in tags, and in the width of numbers or the encoding of text; each value is then checked.
func NewProjection(from, to *table.Schema) (*Projection, error) {
	p, positions := &Projection{from: from, same: len(from.Columns) == len(to.Columns)}, from.Positions()
	var faults []error
	for i := range to.Columns {
		c := projected{Column: &to.Columns[i], source: -1, nullable: !to.Columns[i].Required()}
		if source, ok := positions[c.Name]; ok {
			a, b := from.Columns[source].Type.Base(), c.Type.Base()
			c.source, c.value = source, a.ValueType()
			// A queue may deliver JSON that is nested too deeply to send on.
			c.widens = a.Equal(*b) && a.Kind != table.Unknown && !a.Contains(func(t *table.Type) bool { return t.Kind == table.JSON })
			if !a.Equal(*b) && !convertible(a.Kind, b.Kind) {
				faults = append(faults, table.InColumn(c.Name, fmt.Errorf("%v cannot be copied to %v", a, b)))
			}
			delete(positions, c.Name)
		} else if c.Required() {
			faults = append(faults, table.InColumn(c.Name, errors.New("it is required, but the row has no such column")))
		}
		p.columns = append(p.columns, c)
		p.same = p.same && c.source == i && c.widens
	}
	p.dropped = slices.DeleteFunc(from.Names(), func(name string) bool {
		_, left := positions[name]
		return !left
	})
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return p, nil
}

// convertible reports whether a cell that is valid for two different kinds means the same in both.
func convertible(a, b table.Kind) bool {
	within := func(first, last table.Kind) bool { return min(a, b) >= first && max(a, b) <= last }
	return within(table.Int8, table.Uint64) || within(table.Float, table.Double) || within(table.String, table.JSON) || a == table.Null || a == table.Void ||
		a.IsInterval() && b.IsInterval() || a.IsInstant() && a.Step() == b.Step()
}

// Dropped returns the columns of the source that the target lacks.
func (p *Projection) Dropped() []string { return slices.Clone(p.dropped) }

// Append appends a row of the source schema as one of the target. Columns that the source lacks are
// null. On an error it returns dst as it was.
func (p *Projection) Append(dst, row []byte) (_ []byte, err error) {
	if p.same && p.fits(row) {
		return append(dst, row...), nil
	}
	var room [32]table.Value // keeps the cells of a usual row off the heap
	cells, err := p.from.Cells(room[:0], row)
	if err != nil {
		return dst, err
	}
	start := len(dst)
	dst = table.AppendHeader(dst, len(p.columns))
	for i := range p.columns {
		c, v := &p.columns[i], table.Value{Type: table.ValueNull}
		if c.source >= 0 {
			v = cells[c.source]
		}
		if !c.takes(v.Type) || len(v.Bytes) > table.MaxValueSize {
			if v, err = Adopt(&c.Type, v); err != nil {
				return dst[:start], table.InColumn(c.Name, err)
			}
		}
		dst = table.AppendCell(dst, i, v)
	}
	return dst, nil
}

// takes reports whether a cell of the source is valid here without a look at its value.
func (c *projected) takes(t table.ValueType) bool {
	return t == c.value && c.widens || t == table.ValueNull && c.nullable
}

// fits reports whether a row can be copied as it is.
func (p *Projection) fits(row []byte) bool {
	count, pos, err := table.ReadHeader(row)
	if err != nil || count != len(p.columns) || count == 0 || len(row) > table.MaxValueSize {
		return false
	}
	for i := range p.columns {
		v, id, next, err := table.ReadCell(row, pos)
		if err != nil || id != i || !p.columns[i].takes(v.Type) {
			return false
		}
		pos = next
	}
	return pos == len(row)
}
