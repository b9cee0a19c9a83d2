package rowcodec

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// stringForm is how a Go type gives and takes the bytes of a string.
type stringForm struct {
	// store may not keep b.
	store func(b []byte, dst raw.Pointer, arena *raw.Arena) error
	load  writeFunc
	// empty reports a value with no bytes. It may be nil.
	empty func(src raw.Pointer) bool
	// valid is set if what load gives needs no check.
	valid bool
}

// text plans a type that is stored as a string.
func (d direction) text(t *table.Type, g reflect.Type) (*codec, error) {
	form, err := d.stringForm(t, g)
	if err != nil {
		return nil, err
	}
	c := &codec{
		read: func(_ *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
			return form.store(v.Bytes, dst, arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			dst = logical.BeginString(dst)
			start := len(dst)
			dst, err := form.load(dst, src)
			if err == nil && t.Kind != table.String && !form.valid {
				err = logical.CheckScalar(t, table.Value{Type: table.ValueString, Bytes: dst[start:]})
			}
			if err != nil {
				return dst, err
			}
			return logical.EndString(dst, start), nil
		},
	}
	if !t.Kind.IsText() {
		// No value of these types is empty, and a null that was read into the field left it so.
		c.unset = form.empty
	}
	return c, nil
}

// stringForm picks the way in which g holds a value of t.
func (d direction) stringForm(t *table.Type, g reflect.Type) (*stringForm, error) {
	k := t.Kind
	switch {
	case k.IsZoned() && gotypes.IsTime(g):
		return zonedForm(k), nil
	case k == table.Decimal && g == reflect.TypeFor[big.Rat]():
		return ratForm(t), nil
	case k == table.UUID && isByteArray(g) && g.Len() == logical.UUIDSize:
		return arrayForm(g), nil
	case k == table.JSON && !hasMethod[json.Marshaler, json.Unmarshaler](d, g) && g.Kind() == reflect.String:
		return plainForm(), nil
	case k == table.JSON && isBytes(g):
		return bytesForm(), nil
	case k == table.JSON:
		return d.jsonForm(g)
	case !k.IsText() && (gotypes.IsTime(g) || isDuration(g)):
	case hasMethod[encoding.TextMarshaler, encoding.TextUnmarshaler](d, g):
		form := marshalerForm(g, encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText)
		return converted(t, form), d.checkMethod(g, "Text")
	case hasMethod[encoding.BinaryMarshaler, encoding.BinaryUnmarshaler](d, g):
		form := marshalerForm(g, encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary)
		return form, d.checkMethod(g, "Binary")
	case g.Kind() == reflect.String:
		return converted(t, plainForm()), nil
	case isBytes(g):
		return bytesForm(), nil
	case isByteArray(g) && k.IsText():
		return arrayForm(g), nil
	}
	switch {
	case k == table.Decimal:
		return nil, mismatch(t, g, "a string, a big.Rat or a text marshaler")
	case k == table.UUID:
		return nil, mismatch(t, g, "a [16]byte, a string or a text marshaler")
	case k.IsZoned():
		return nil, mismatch(t, g, "a time.Time or a string")
	default:
		return nil, mismatch(t, g, "a string, a []byte or a text marshaler")
	}
}

// checkMethod checks that the method for a form, such as "Text", stands for all of g.
func (d direction) checkMethod(g reflect.Type, form string) error {
	if d == reading {
		return gotypes.YSON.CheckMethod(g, "Unmarshal"+form)
	}
	return gotypes.YSON.CheckMethod(g, "Marshal"+form)
}

func isBytes(g reflect.Type) bool {
	return g.Kind() == reflect.Slice && g.Elem().Kind() == reflect.Uint8
}

func isByteArray(g reflect.Type) bool {
	return g.Kind() == reflect.Array && g.Elem().Kind() == reflect.Uint8
}

func isEmptyBytes(src raw.Pointer) bool { return len(*raw.As[[]byte](src)) == 0 }

// hasMethod reports whether g, or its pointer, has the method that the direction needs.
func hasMethod[Marshaler, Unmarshaler any](d direction, g reflect.Type) bool {
	if d == reading {
		return reflect.PointerTo(g).Implements(reflect.TypeFor[Unmarshaler]())
	}
	return reflect.PointerTo(g).Implements(reflect.TypeFor[Marshaler]())
}

// converted puts the type's text conversions between a form that deals in text and the stored bytes.
func converted(t *table.Type, text *stringForm) *stringForm {
	if !logical.IsPacked(t.Kind) {
		return text
	}
	return &stringForm{
		empty: text.empty,
		valid: true,
		store: func(b []byte, dst raw.Pointer, arena *raw.Arena) (err error) {
			s := BorrowScratch()
			defer s.Release()
			if s.Bytes, err = logical.Unpack(s.Bytes, t, b); err != nil {
				return err
			}
			return text.store(s.Bytes, dst, arena)
		},
		load: func(dst []byte, src raw.Pointer) (_ []byte, err error) {
			s := BorrowScratch()
			defer s.Release()
			if s.Bytes, err = text.load(s.Bytes, src); err != nil {
				return dst, err
			}
			return logical.Pack(dst, t, s.Bytes)
		},
	}
}

func plainForm() *stringForm {
	return &stringForm{
		store: func(b []byte, dst raw.Pointer, arena *raw.Arena) error {
			*raw.As[string](dst) = arena.String(b)
			return nil
		},
		load:  func(dst []byte, src raw.Pointer) ([]byte, error) { return append(dst, *raw.As[string](src)...), nil },
		empty: func(src raw.Pointer) bool { return *raw.As[string](src) == "" },
	}
}

func bytesForm() *stringForm {
	return &stringForm{
		store: func(b []byte, dst raw.Pointer, arena *raw.Arena) error {
			*raw.As[[]byte](dst) = arena.Bytes(b)
			return nil
		},
		load:  func(dst []byte, src raw.Pointer) ([]byte, error) { return append(dst, *raw.As[[]byte](src)...), nil },
		empty: isEmptyBytes,
	}
}

func arrayForm(g reflect.Type) *stringForm {
	size := g.Len()
	return &stringForm{
		store: func(b []byte, dst raw.Pointer, _ *raw.Arena) error {
			if len(b) != size {
				return fmt.Errorf("a value of %d bytes does not fit %v", len(b), g)
			}
			copy(arrayBytes(dst, size), b)
			return nil
		},
		load: func(dst []byte, src raw.Pointer) ([]byte, error) { return append(dst, arrayBytes(src, size)...), nil },
	}
}

func marshalerForm[M, U any](g reflect.Type, marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) *stringForm {
	load := func(dst []byte, src raw.Pointer) ([]byte, error) {
		b, err := marshal(src.Interface(g).(M))
		return append(dst, b...), err
	}
	return &stringForm{
		load: load,
		store: func(b []byte, dst raw.Pointer, arena *raw.Arena) error {
			// The copy guards against a method that keeps its argument, which would outlive the batch's buffer.
			return unmarshal(dst.Interface(g).(U), arena.Bytes(b))
		},
		empty: func(src raw.Pointer) bool {
			if !src.Value(g).IsZero() {
				return false
			}
			b, err := load(nil, src)
			return err == nil && len(b) == 0
		},
	}
}

func zonedForm(k table.Kind) *stringForm {
	return &stringForm{
		store: func(b []byte, dst raw.Pointer, _ *raw.Arena) (err error) {
			*raw.As[time.Time](dst), err = logical.ZonedTime(k, b)
			return err
		},
		load: func(dst []byte, src raw.Pointer) ([]byte, error) {
			return logical.AppendZoned(k, dst, *raw.As[time.Time](src))
		},
		empty: isZeroTime,
		valid: true,
	}
}

func ratForm(t *table.Type) *stringForm {
	return &stringForm{
		store: func(b []byte, dst raw.Pointer, _ *raw.Arena) error { return logical.SetRat(raw.As[big.Rat](dst), t, b) },
		load: func(dst []byte, src raw.Pointer) ([]byte, error) {
			return logical.AppendRat(dst, t, raw.As[big.Rat](src))
		},
		valid: true,
	}
}
