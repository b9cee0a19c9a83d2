package table

import (
	"errors"
	"fmt"
	"slices"
)

// Projection copies rows from one schema to another by column name. It is safe for concurrent use.
type Projection struct {
	from    *Schema
	columns []projected
	dropped []string
	same    bool // every column keeps its place and its values
}

// projected is a column of the target.
type projected struct {
	*Column
	source int // or -1
	value  ValueType
	// widens is set if every value of the source's type, other than null, is valid here.
	widens   bool
	nullable bool
}

// NewProjection plans a copy, and reports each column that cannot be copied: a required one that
// from lacks, or one whose values would mean something else in to. Types may differ in being
// optional, in tags, and in the width of numbers or the encoding of text; each value is then checked.
func NewProjection(from, to *Schema) (*Projection, error) {
	p, positions := &Projection{from: from, same: len(from.Columns) == len(to.Columns)}, from.positions()
	var faults []error
	for i := range to.Columns {
		c := projected{Column: &to.Columns[i], source: -1, nullable: !to.Columns[i].Required()}
		if source, ok := positions[c.Name]; ok {
			a, b := from.Columns[source].Type.base(), c.Type.base()
			c.source, c.value = source, a.ValueType()
			// A queue may deliver JSON that is nested too deeply to send on.
			c.widens = a.Equal(*b) && a.Kind != Unknown && !a.has(func(t *Type) bool { return t.Kind == JSON })
			if !a.Equal(*b) && !convertible(a.Kind, b.Kind) {
				faults = append(faults, inColumn(c.Name, fmt.Errorf("%v cannot be copied to %v", a, b)))
			}
			delete(positions, c.Name)
		} else if c.Required() {
			faults = append(faults, inColumn(c.Name, errors.New("it is required, but the row has no such column")))
		}
		p.columns, p.same = append(p.columns, c), p.same && c.source == i && c.widens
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
func convertible(a, b Kind) bool {
	within := func(first, last Kind) bool { return min(a, b) >= first && max(a, b) <= last }
	return within(Int8, Uint64) || within(Float, Double) || within(String, JSON) || a == Null || a == Void ||
		a.isInterval() && b.isInterval() || a.isInstant() && kinds[a].step == kinds[b].step
}

// Dropped returns the columns of the source that the target lacks.
func (p *Projection) Dropped() []string { return slices.Clone(p.dropped) }

// Append appends a row of the source schema as one of the target. Columns that the source lacks are
// null. On an error it returns dst as it was.
func (p *Projection) Append(dst, row []byte) (_ []byte, err error) {
	if p.same && p.fits(row) {
		return append(dst, row...), nil
	}
	s := borrowScratch()
	defer s.release()
	if s.cells, err = p.from.cells(s.cells, row); err != nil {
		return dst, err
	}
	start := len(dst)
	dst = appendHeader(dst, len(p.columns))
	for i := range p.columns {
		c, v := &p.columns[i], Value{Type: ValueNull}
		if c.source >= 0 {
			v = s.cells[c.source]
		}
		if !c.takes(v.Type) || len(v.Bytes) > MaxValueSize {
			if v, err = c.Type.adopt(v); err != nil {
				return dst[:start], inColumn(c.Name, err)
			}
		}
		dst = appendCell(dst, i, v)
	}
	return dst, nil
}

// takes reports whether a cell of the source is valid here without a look at its value.
func (c *projected) takes(t ValueType) bool {
	return t == c.value && c.widens || t == ValueNull && c.nullable
}

// fits reports whether a row can be copied as it is.
func (p *Projection) fits(row []byte) bool {
	count, pos, err := readHeader(row)
	if err != nil || count != len(p.columns) || count == 0 || len(row) > MaxValueSize {
		return false
	}
	for i := range p.columns {
		v, id, next, err := readCell(row, pos)
		if pos = next; err != nil || id != i || !p.columns[i].takes(v.Type) {
			return false
		}
	}
	return pos == len(row)
}

// adopt checks a cell for a column of this type, which may take an integer of the other sign.
func (t *Type) adopt(v Value) (Value, error) {
	if want := t.ValueType(); v.Type.isInteger() && want.isInteger() {
		return Value{Type: want, Bits: v.Bits}, t.base().Kind.checkInteger(v.Bits, v.Type == ValueInt64)
	}
	return v, t.checkCell(v)
}
