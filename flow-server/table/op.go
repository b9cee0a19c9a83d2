package table

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// opCode is how a row loop handles a column. The common pairs of column and field are handled in
// the loop itself; it leaves to the column's codec every other pair and every cell that is out of
// the ordinary, so that all errors come from there.
type opCode uint8

const (
	opCodec opCode = iota
	opInt
	opUint
	opDouble
	opBool
	opString
	opUTF8
	opBytes
	opAny
	opSkipVarint
	opSkipFixed
	opSkipBytes
)

// op is the plan for one column.
type op struct {
	code opCode
	// pointer is set if the field points to the value, and nullable if the column takes null.
	pointer, nullable bool
	// A cell starts with lead, if that is not 0, and then with the two bytes of head, or of null.
	lead       byte
	head, null uint16
	offset     uintptr
	// integer has the Go type's size, and the range that both it and the column hold.
	integer  integer
	any      *yson.Codec
	allocate allocator
	*binding
}

// maxShortID is the largest column id of two bytes.
const maxShortID = 1<<14 - 1

func (d direction) newOp(id int, b *binding) op {
	t := &b.column.Type
	last, o := id, op{binding: b, offset: b.field.offset, nullable: t.Nullable()}
	if id >= 0x80 {
		o.lead, last = byte(id)|0x80, id>>7
	}
	o.head, o.null = uint16(last)|uint16(t.ValueType())<<8, uint16(last)|uint16(ValueNull)<<8
	switch {
	case id > maxShortID || b.field.embedded != nil:
	case b.codec == nil && d == reading:
		o.planSkip(t.ValueType())
	case b.codec != nil:
		o.planDirect(t.base(), b.field.goType, d)
	}
	return o
}

func (o *op) planSkip(value ValueType) {
	switch value {
	case ValueInt64, ValueUint64:
		o.code = opSkipVarint
	case ValueDouble:
		o.code, o.integer.size = opSkipFixed, 8
	case ValueBool:
		o.code, o.integer.size = opSkipFixed, 1
	case ValueString, ValueAny, ValueComposite:
		o.code = opSkipBytes
	}
}

func (o *op) planDirect(t *Type, g reflect.Type, d direction) {
	pointer := g.Kind() == reflect.Pointer
	if pointer {
		g = g.Elem()
	}
	n, isInteger := integerOf(g)
	info := &kinds[t.Kind]
	plain := !marshalsAsString(d, g)
	switch {
	case isInteger && !isDuration(g) && info.value.isInteger():
		if o.code = opUint; info.value == ValueInt64 {
			o.code = opInt
		}
		o.integer = integer{bounds{max(n.min, info.min), min(n.max, info.max)}, n.size, n.signed}
	case t.Kind == Double && g.Kind() == reflect.Float64:
		o.code, o.integer.size = opDouble, 8
	case t.Kind == Bool && g.Kind() == reflect.Bool:
		o.code = opBool
	case t.Kind == UTF8 && d == writing && plain && g.Kind() == reflect.String:
		o.code = opUTF8
	case t.Kind.isText() && plain && g.Kind() == reflect.String:
		o.code = opString
	case t.Kind == String && plain && isBytes(g):
		o.code = opBytes
	case t.Kind == Any && g != rawValueType && !pointer && !isAny(g):
		// The column's codec was planned from the same call, so it does not fail.
		o.code = opAny
		o.any, _ = yson.CodecFor(g)
	}
	if pointer && o.code != opCodec {
		o.pointer, o.allocate = true, allocatorFor(g)
	}
}
