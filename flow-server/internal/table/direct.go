package table

import (
	"encoding/binary"
	"reflect"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// opCode is how a loop over cells or items handles a value. The common pairs of logical type and
// Go type are handled in the loop itself. It leaves to the codec every other pair, and every value
// that is out of the ordinary, so that the errors have one source.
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
	opTime
	opDuration
	opAny
	opNull
	opSkipVarint
	opSkipFixed
	opSkipBytes
)

// direct is what a loop needs to handle a value without its codec.
type direct struct {
	code opCode
	// pointer is set if the Go type points to the value, and nullable if the logical type holds null.
	pointer, nullable bool
	kind              Kind
	// integer has the Go type's size, and the range that both types hold.
	integer integer
}

func (d direction) planDirect(t *Type, g reflect.Type) direct {
	o := direct{nullable: t.Nullable(), pointer: g.Kind() == reflect.Pointer}
	if t = t.base(); o.pointer {
		g = g.Elem()
	}
	n, isInteger := integerOf(g)
	o.kind = t.Kind
	switch info := &kinds[t.Kind]; {
	case isInteger && !isDuration(g) && info.value.isInteger():
		if o.code = opUint; info.value == ValueInt64 {
			o.code = opInt
		}
		o.integer = integer{bounds{max(n.min, info.min), min(n.max, info.max)}, n.size, n.signed}
	case t.Kind.isInstant() && info.value == ValueUint64 && isTime(g) && !o.pointer:
		o.code, o.integer.bounds = opTime, info.bounds
	case t.Kind.isInterval() && isDuration(g):
		o.code, o.integer = opDuration, integer{bounds{max(info.min, -maxDuration), min(info.max, uint64(maxDuration))}, 8, true}
	case t.Kind == Double && g.Kind() == reflect.Float64:
		o.code, o.integer.size = opDouble, 8
	case t.Kind == Bool && g.Kind() == reflect.Bool:
		o.code, o.integer.size = opBool, 1
	case t.Kind.isText() && g.Kind() == reflect.String && !marshalsAsString(d, g):
		if o.code = opString; t.Kind == UTF8 && d == writing {
			o.code = opUTF8
		}
	case t.Kind == String && isBytes(g) && !o.pointer && !marshalsAsString(d, g):
		o.code = opBytes
	default:
		o.pointer = false
	}
	return o
}

// word returns where a number or a bool goes, which for a pointer is first allocated.
func (o *direct) word(dst raw.Pointer, arena *raw.Arena) raw.Pointer {
	if o.pointer {
		return newWord(dst, arena)
	}
	return dst
}

func newWord(dst raw.Pointer, arena *raw.Arena) raw.Pointer {
	p := arena.Word()
	*raw.As[raw.Pointer](dst) = p
	return p
}

// readNext reads the next value of a composite into a zero dst.
func (o *codec) readNext(c *cursor, dst raw.Pointer, arena *raw.Arena) error {
	if o.code == opCodec {
		v, err := c.next(o.whole)
		if err != nil {
			return err
		}
		return o.read(c, v, dst, arena)
	}
	r := &c.reader
	kind := r.Next()
	switch bits := r.Uint64(); {
	case kind == yson.KindString && o.code == opString && o.pointer:
		*raw.As[*string](dst) = arena.NewString(r.Bytes())
	case kind == yson.KindString && o.code == opString:
		*raw.As[string](dst) = arena.String(r.Bytes())
	case kind == yson.KindInt && o.code == opInt && o.integer.holds(bits, true),
		kind == yson.KindUint && o.code == opUint && bits <= o.integer.max,
		kind == yson.KindDouble && o.code == opDouble:
		o.integer.store(o.word(dst, arena), bits)
	case kind == yson.KindBool && o.code == opBool:
		*raw.As[bool](o.word(dst, arena)) = r.Bool()
	default:
		v, err := c.token(kind)
		if err != nil {
			return err
		}
		return o.read(c, v, dst, arena)
	}
	return nil
}

// writeNext appends a value of a composite, and the separator after it.
func (o *codec) writeNext(dst []byte, src raw.Pointer) ([]byte, error) {
	p, code := src, o.code
	if o.pointer {
		if p = *raw.As[raw.Pointer](src); p.IsNil() {
			code = opCodec
		}
	}
	switch code {
	case opInt, opUint:
		if n := o.integer.load(p); o.integer.holds(n, o.integer.signed) {
			if code == opInt {
				return append(binary.AppendUvarint(append(dst, intMarker), zigzag(int64(n))), ';'), nil
			}
			return append(binary.AppendUvarint(append(dst, uintMarker), n), ';'), nil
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
