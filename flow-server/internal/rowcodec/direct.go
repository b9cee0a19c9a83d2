package rowcodec

import (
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
