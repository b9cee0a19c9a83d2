package rowcodec

import (
	"math"
	"reflect"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// opCode names a common pair of logical type and Go type, which the loops over cells and items
// convert themselves. They leave every other pair, and every value that is out of the ordinary, to
// the codec, so that the errors have one source.
type opCode uint8

const (
	opCodec      opCode = iota // no fast path
	opInt                      // a signed column and any Go integer
	opUint                     // an unsigned column and any Go integer
	opDouble                   // double and float64
	opBool                     // bool and bool
	opString                   // text that needs no check, and string
	opUTF8                     // utf8 and string, when writing
	opBytes                    // string and []byte
	opTime                     // date, datetime or timestamp, and time.Time
	opDuration                 // an interval and time.Duration
	opAny                      // any, and whatever package yson takes
	opNull                     // writes a column that has no field
	opSkip                     // passes over an integer or a boolean that has no field
	opSkipDouble               // passes over a double that has no field
	opSkipBytes                // passes over a string or YSON that has no field
)

// direct is what a loop needs to handle a value without its codec.
type direct struct {
	code opCode
	// pointer is set if the Go type points to the value, and nullable if the logical type holds null.
	pointer, nullable bool
	kind              table.Kind
	// integer has the Go type's size, and the range that both types hold.
	integer integer
}

func (d direction) planDirect(t *table.Type, g reflect.Type) direct {
	o := direct{nullable: t.Nullable(), pointer: g.Kind() == reflect.Pointer}
	t = t.Base()
	if o.pointer {
		g = g.Elem()
	}
	n, isInteger := integerOf(g)
	o.kind = t.Kind
	value, valid := t.Kind.ValueType(), t.Kind.Range()
	switch {
	case isInteger && !isDuration(g) && value.IsInteger():
		o.code = opUint
		if value == table.ValueInt64 {
			o.code = opInt
		}
		o.integer = integer{table.Range{Min: max(n.Min, valid.Min), Max: min(n.Max, valid.Max)}, n.size, n.signed}
	case t.Kind.IsInstant() && value == table.ValueUint64 && gotypes.IsTime(g) && !o.pointer:
		o.code, o.integer.Range = opTime, valid
	case t.Kind.IsInterval() && isDuration(g):
		o.code, o.integer = opDuration, integer{table.Range{Min: max(valid.Min, -logical.MaxDuration), Max: min(valid.Max, uint64(logical.MaxDuration))}, 8, true}
	case t.Kind == table.Double && g.Kind() == reflect.Float64:
		o.code, o.integer.size = opDouble, 8
	case t.Kind == table.Bool && g.Kind() == reflect.Bool:
		o.code, o.integer = opBool, integer{Range: table.Range{Max: 1}, size: 1}
	case t.Kind.IsText() && g.Kind() == reflect.String && !marshalsAsString(d, g):
		o.code = opString
		if t.Kind == table.UTF8 && d == writing {
			o.code = opUTF8
		}
	case t.Kind == table.String && isBytes(g) && !o.pointer && !marshalsAsString(d, g):
		o.code = opBytes
	default:
		o.pointer = false
	}
	return o
}

// word returns where a number or a bool goes, which for a pointer is first allocated.
func (o *direct) word(dst raw.Pointer, arena *raw.Arena) raw.Pointer {
	if !o.pointer {
		return dst
	}
	p := arena.Word()
	*raw.As[raw.Pointer](dst) = p
	return p
}

// readNext reads the next value of a composite into a zero dst.
func (o *codec) readNext(c *cursor, dst raw.Pointer, arena *raw.Arena) error {
	if o.code == opCodec {
		v, err := c.Next(o.whole)
		if err != nil {
			return err
		}
		return o.readValue(c, v, dst, arena)
	}
	r := &c.Reader
	kind := r.Next()
	switch bits := r.Uint64(); {
	case kind == yson.KindString && o.code == opString && o.pointer:
		*raw.As[*string](dst) = arena.NewString(r.Bytes())
	case kind == yson.KindString && o.code == opString:
		*raw.As[string](dst) = arena.String(r.Bytes())
	case kind == yson.KindInt && o.code == opInt && o.integer.Holds(bits, true),
		kind == yson.KindUint && o.code == opUint && bits <= o.integer.Max,
		kind == yson.KindDouble && o.code == opDouble:
		o.integer.store(o.word(dst, arena), bits)
	case kind == yson.KindBool && o.code == opBool:
		*raw.As[bool](o.word(dst, arena)) = r.Bool()
	default:
		v, err := c.Token(kind)
		if err != nil {
			return err
		}
		return o.readValue(c, v, dst, arena)
	}
	return nil
}

// writeNext appends a value of a composite, and the separator after it.
func (o *codec) writeNext(dst []byte, src raw.Pointer) ([]byte, error) {
	p, code := src, o.code
	if o.pointer {
		p = *raw.As[raw.Pointer](src)
		if p.IsNil() {
			code = opCodec
		}
	}
	switch code {
	case opInt, opUint:
		if n := o.integer.load(p); o.integer.Holds(n, o.integer.signed) {
			if code == opInt {
				return append(yson.AppendInt(dst, int64(n)), ';'), nil
			}
			return append(yson.AppendUint(dst, n), ';'), nil
		}
	case opDouble:
		return append(yson.AppendDouble(dst, *raw.As[float64](p)), ';'), nil
	case opBool:
		return append(yson.AppendBool(dst, *raw.As[bool](p)), ';'), nil
	case opString, opUTF8:
		if s := *raw.As[string](p); code == opString || utf8.ValidString(s) {
			return append(yson.AppendString(dst, s), ';'), nil
		}
	}
	dst, err := o.write(dst, src)
	return append(dst, ';'), err
}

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
