package rowcodec

import (
	"errors"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Decoder reads rows of one schema into values of one Go type. It is safe for concurrent use.
type Decoder struct {
	ops  []op     // up to the last column that is read
	keys []string // if the Go type is a map
	// dense says that one copy of a row serves all its strings better than a copy of each.
	dense bool
}

// NewDecoder plans the reading of rows into values of type t, and reports every fault that it can
// find without a row.
//
// The fields of a struct name their columns with yson tags. A field without a column is a fault,
// unless its tag has the option "optional"; a column without a field is skipped. A map[string]any
// takes every column. Any other type takes the only column that is neither computed nor named
// with a leading $.
func NewDecoder(s *table.Schema, t reflect.Type) (*Decoder, error) {
	fields, err := reading.rowFields(s, t)
	if err != nil {
		return nil, err
	}
	d, err := newDecoder(s, fields)
	if err == nil && isAnyMap(t) {
		d.keys = s.Names()
	}
	return d, err
}

func newDecoder(s *table.Schema, fields []field) (*Decoder, error) {
	bindings, err := reading.bind(s, fields)
	if err != nil {
		return nil, err
	}
	dense := isDense(bindings)
	for len(bindings) > 0 && bindings[len(bindings)-1].codec == nil {
		bindings = bindings[:len(bindings)-1]
	}
	d := &Decoder{ops: make([]op, len(bindings)), dense: dense}
	for i := range bindings {
		d.ops[i] = reading.newOp(i, &bindings[i])
	}
	return d, nil
}

// isDense guesses whether the strings that are read make up most of a row. An unread string is
// taken to weigh as much as four numbers.
func isDense(bindings []binding) bool {
	texts, others := 0, 0
	for i := range bindings {
		switch b := &bindings[i]; {
		case b.stored < table.ValueString:
			others++
		case b.codec == nil:
			others += 4
		case b.code == opString || b.any != nil:
			texts++
		}
	}
	return texts > 0 && others <= 2*texts
}

// Decode reads a row into *dst, which must be zero and of the decoder's type. A cell that is null
// or absent leaves its field zero. What follows the last column that has a field is not looked at.
// Nothing in *dst points into row; small strings and pointees come from the arena.
func (d *Decoder) Decode(row []byte, dst raw.Pointer, arena *raw.Arena) (err error) {
	if d.keys != nil {
		return d.decodeMap(row, raw.As[map[string]any](dst), arena)
	}
	count, pos := 0, 2
	if len(row) > 1 && row[0] == 0 && row[1] < 0x80 {
		count = int(row[1]) // the usual header, without a call
	} else if count, pos, err = table.ReadHeader(row); err != nil {
		return err
	}
	copied := d.dense && len(row) <= raw.MaxShared
	if copied {
		row = raw.View(arena.String(row))
	}
	ops := d.ops[:min(count, len(d.ops))]
	for i := 0; i < len(ops); i++ {
		stop, at, n, ok := readFast(ops, i, row, pos, dst, copied)
		if stop == len(ops) {
			break
		}
		i, pos = stop, at
		o := &ops[i]
		if ok {
			err = o.store(row[:at], n, dst.Add(o.offset), arena)
		} else {
			pos, err = o.binding.readAt(row, at, i, dst, arena)
		}
		if err == errOutOfOrder { //nolint:errorlint // It is never wrapped.
			return d.decodeByID(row, at, count-i, i, dst, arena)
		} else if err != nil {
			return o.fail(err)
		}
	}
	return nil
}

var errOutOfOrder = errors.New("the cell is that of another column")

// readAt reads the cell at pos, which should be that of the column with this id, and returns where it ends.
func (b *binding) readAt(row []byte, pos, id int, dst raw.Pointer, arena *raw.Arena) (end int, err error) {
	v, found, end, err := table.ReadCell(row, pos)
	switch {
	case err != nil:
		return 0, err
	case found != id:
		return 0, errOutOfOrder
	}
	return end, b.readCell(v, dst, arena)
}

// decodeByID reads the rest of a row whose cells are not in the order of the columns.
// The columns before first have been read.
func (d *Decoder) decodeByID(row []byte, pos, count, first int, dst raw.Pointer, arena *raw.Arena) error {
	seen := make([]bool, len(d.ops))
	for range count {
		v, id, next, err := table.ReadCell(row, pos)
		if err != nil {
			return err
		}
		pos = next
		if id >= len(d.ops) {
			continue
		}
		o := &d.ops[id]
		if id < first || seen[id] {
			return o.fail(table.ErrRepeated)
		}
		seen[id] = true
		if err := o.binding.readCell(v, dst, arena); err != nil {
			return o.fail(err)
		}
	}
	return nil
}

// readCell is the general path of a cell: it takes any value of any column, and reports every fault.
func (b *binding) readCell(v table.Value, dst raw.Pointer, arena *raw.Arena) error {
	if b.codec == nil || v.Type == table.ValueNull {
		return nil
	}
	dst = dst.Add(b.field.offset)
	if v.Type != table.ValueAny && v.Type != table.ValueComposite {
		if b.whole && b.column.Type.Base().Kind != table.Unknown {
			return logical.WrongType(&b.column.Type, v.Type)
		}
		return b.readValue(nil, v, dst, arena)
	}
	// Any and composite cells both hold YSON, and some writers mix the labels up.
	v.Type = table.ValueAny
	if logical.IsEntity(v.Bytes) && b.field.goType != rawValueType {
		return nil
	}
	if b.whole {
		return b.readValue(nil, v, dst, arena)
	}
	if b.stored != table.ValueComposite {
		return logical.WrongType(&b.column.Type, v.Type)
	}
	c := openCursor(v.Bytes)
	defer c.release()
	v, err := c.Next(false)
	if err == nil && v.Type != table.ValueNull {
		err = b.readValue(c, v, dst, arena)
	}
	if err != nil {
		return err
	}
	return c.Reader.Finish()
}

// decodeMap reads the columns into an array of any, and makes a map of that.
func (d *Decoder) decodeMap(row []byte, dst *map[string]any, arena *raw.Arena) error {
	s := BorrowScratch()
	defer s.Release()
	s.values = append(s.values, make([]any, len(d.keys))...)
	array := Decoder{ops: d.ops}
	if err := array.Decode(row, raw.As[raw.Slice](raw.To(&s.values)).Data, arena); err != nil {
		return err
	}
	*dst = make(map[string]any, len(d.keys))
	for i, key := range d.keys {
		(*dst)[key] = s.values[i]
	}
	return nil
}
