package rowcodec

import (
	"math"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// op is what the loops over a row's cells know about one column.
type op struct {
	direct
	// A cell starts with lead, if that is not 0, and then with the two bytes of head, or of null.
	lead       byte
	head, null uint16
	fixed      bool   // the value is no varint, and starts with none
	plain      opCode // opString or opInt, if the field is such with no pointer, lead or range to look at
	offset     uintptr
	any        *yson.Codec
	binding    *binding
}

// maxShortID is the largest column id of two bytes.
const maxShortID = 1<<14 - 1

func (d direction) newOp(id int, b *binding) op {
	last, o := id, op{binding: b, offset: b.field.offset}
	if id >= 0x80 {
		o.lead, last = byte(id)|0x80, id>>7
	}
	o.head, o.null = uint16(last)|uint16(b.value)<<8, uint16(last)|uint16(table.ValueNull)<<8
	switch {
	case id > maxShortID:
	case b.codec == nil && d == reading:
		o.planSkip(b.value)
	case b.codec == nil && !b.column.Required():
		o.code, o.head = opNull, o.null
	case b.codec == nil:
	case b.any != nil:
		o.code, o.any = opAny, b.any
	default:
		o.direct = b.direct
	}
	o.fixed = b.value == table.ValueDouble || b.value == table.ValueBool
	if o.lead == 0 && !o.pointer && (o.code == opString || o.code == opInt && o.integer.Min == math.MinInt64 && o.integer.Max == math.MaxInt64) {
		o.plain = o.code
	}
	return o
}

func (o *op) planSkip(value table.ValueType) {
	switch value {
	case table.ValueInt64, table.ValueUint64:
		o.code = opSkipVarint
	case table.ValueDouble:
		o.code, o.integer.size = opSkipFixed, 8
	case table.ValueBool:
		o.code, o.integer.size = opSkipFixed, 1
	case table.ValueString, table.ValueAny, table.ValueComposite:
		o.code = opSkipBytes
	}
}

func (o *op) fail(err error) error { return table.InColumn(o.binding.column.Name, err) }
