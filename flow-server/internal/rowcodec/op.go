package rowcodec

import (
	"math"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// op is what the loops over a row's cells know about one column.
type op struct {
	direct
	// A cell starts with its id and its type, which are known beforehand. head is the last byte of the id
	// and the type, as a little-endian number, and nullHead is that of a null cell. idPrefix is the
	// first byte of an id of two bytes, or else 0.
	idPrefix       byte
	head, nullHead uint16
	fixedSize      bool   // the data is a double or a boolean, and so starts with no varint
	plain          opCode // opString or opInt, if there is no pointer, idPrefix or range to look at
	offset         uintptr
	any            *yson.Codec
	binding        *binding
}

// maxShortID is the largest column id of two bytes.
const maxShortID = 1<<14 - 1

func (d direction) newOp(id int, b *binding) op {
	o, lastByte := op{binding: b, offset: b.field.offset}, uint16(id)
	if id >= 0x80 {
		o.idPrefix, lastByte = byte(id)|0x80, uint16(id>>7)
	}
	o.head, o.nullHead = lastByte|uint16(b.stored)<<8, lastByte|uint16(table.ValueNull)<<8
	o.fixedSize = b.stored == table.ValueDouble || b.stored == table.ValueBool
	switch {
	case id > maxShortID, b.stored == table.ValueNull:
	case b.codec != nil && b.any != nil:
		o.code, o.any = opAny, b.any
	case b.codec != nil:
		o.direct = b.direct
	case d == reading && b.stored == table.ValueDouble:
		o.code = opSkipDouble
	case d == reading && b.stored < table.ValueString:
		o.code = opSkip
	case d == reading:
		o.code = opSkipBytes
	case !b.column.Required():
		o.code, o.head = opNull, o.nullHead
	}
	isInt64 := o.code == opInt && o.integer.Range == table.Range{Min: math.MinInt64, Max: math.MaxInt64}
	if o.idPrefix == 0 && !o.pointer && (o.code == opString || isInt64) {
		o.plain = o.code
	}
	return o
}

func (o *op) fail(err error) error { return table.InColumn(o.binding.column.Name, err) }
