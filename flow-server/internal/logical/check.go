package logical

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// The faults that writers report too.
var (
	ErrNull       = errors.New("a value is required, but this one is null")
	ErrAttributes = errors.New("a YSON value in a row cannot have attributes at its top")
)

// Validate makes the checks that a worker makes on a payload: one cell for each column, in
// order, each with a value that the column's type allows.
func Validate(s *table.Schema, row []byte) error {
	count, pos, err := table.ReadHeader(row)
	switch {
	case err != nil:
		return err
	case len(row) == 0:
		return errors.New("the row is null")
	case count != len(s.Columns):
		return fmt.Errorf("the row has %d cells, but its schema has %d columns", count, len(s.Columns))
	}
	var v table.Value
	for i := range s.Columns {
		c := &s.Columns[i]
		var id int
		if id, pos, err = v.Read(row, pos); err != nil {
			return err
		}
		if id != i {
			return table.InColumn(c.Name, fmt.Errorf("its cell has the id %d instead of %d", id, i))
		}
		if err := CheckCell(&c.Type, v); err != nil {
			return table.InColumn(c.Name, err)
		}
	}
	if pos != len(row) {
		return table.ErrTrailing
	}
	return nil
}

// WrongType reports a value whose physical type is not that of t.
func WrongType(t *table.Type, got table.ValueType) error {
	if got == table.ValueNull {
		return ErrNull
	}
	return fmt.Errorf("%v is stored as %v, but the value is %v", t, t.ValueType(), got)
}

func checkSize(size int) error {
	if size > table.MaxValueSize {
		return fmt.Errorf("the value has %d bytes, and the limit is %d", size, table.MaxValueSize)
	}
	return nil
}

// CheckCell checks a cell of a column of this type.
func CheckCell(t *table.Type, v table.Value) error {
	base := t.Base()
	switch {
	case v.Type.IsInteger() && v.Type == base.Kind.ValueType() && base.Kind.Range().Holds(v.Bits, v.Type == table.ValueInt64):
		return nil // Most cells are such, and this spares them three calls.
	case len(v.Bytes) > table.MaxValueSize:
		return checkSize(len(v.Bytes))
	case v.Type == table.ValueNull && t.Nullable(), v.Type != table.ValueNull && base.Kind == table.Unknown:
		return nil
	case v.Type != base.Kind.ValueType():
		return WrongType(t, v.Type)
	case v.Type == table.ValueAny || v.Type == table.ValueComposite:
		return CheckYSON(t, v.Bytes)
	default:
		return CheckScalar(base, v)
	}
}

// CheckYSON checks a value in the form that it has inside a composite.
func CheckYSON(t *table.Type, data []byte) error {
	var c Cursor
	c.Reader.Reset(data)
	if err := check(t, &c); err != nil {
		return err
	}
	return c.Reader.Finish()
}

// check checks the next value.
func check(t *table.Type, c *Cursor) error {
	base := t.Base()
	v, err := c.Next(base.IsOpaque())
	switch {
	case err != nil:
		return err
	case v.Type == table.ValueNull && t.Nullable():
		return nil
	case v.Type != base.Kind.ValueType():
		return WrongType(t, v.Type)
	}
	switch base.Kind {
	case table.Optional:
		return c.Last(func() error { return check(base.Item, c) })
	case table.List, table.Dict:
		item := base.Element()
		return c.Items(func(int) error { return check(item, c) })
	case table.Struct, table.Tuple:
		return c.Members(base, func(i int) error { return check(&base.Members[i].Type, c) })
	case table.Variant:
		return c.Alternative(base, func(i int) error { return check(&base.Members[i].Type, c) })
	default:
		return CheckScalar(base, v)
	}
}

// CheckScalar checks a value that has the right value type for a base type.
func CheckScalar(t *table.Type, v table.Value) error {
	switch k := t.Kind; {
	case v.Type.IsInteger():
		return CheckInteger(k, v.Bits, v.Type == table.ValueInt64)
	case k == table.Float && overflowsFloat32(math.Float64frombits(v.Bits)):
		return fmt.Errorf("%v is outside the range of float", math.Float64frombits(v.Bits))
	case k == table.UTF8 && !isUTF8(v.Bytes):
		return fmt.Errorf("%s is not valid UTF-8", table.Quote(v.Bytes))
	case k == table.JSON:
		return checkJSON(v.Bytes)
	case k == table.UUID:
		return checkUUID(v.Bytes)
	case k == table.Decimal:
		var text [maxDecimalText]byte
		_, err := formatDecimal(t, text[:0], v.Bytes)
		return err
	case k.IsZoned():
		_, _, err := splitZoned(k, v.Bytes)
		return err
	default:
		return nil
	}
}

// isUTF8 is utf8.Valid as a worker has it, which also takes the three bytes of an encoded surrogate.
func isUTF8(text []byte) bool {
	if utf8.Valid(text) {
		return true
	}
	for len(text) > 0 {
		char, size := utf8.DecodeRune(text)
		if char == utf8.RuneError && size == 1 {
			if len(text) < 3 || text[0] != 0xed || utf8.RuneStart(text[1]) || utf8.RuneStart(text[2]) {
				return false
			}
			size = 3
		}
		text = text[size:]
	}
	return true
}

// CheckInteger checks that an integer is in the range of a kind.
func CheckInteger(k table.Kind, bits uint64, signed bool) error {
	if !k.Range().Holds(bits, signed) {
		return OutOfRange(bits, signed, k, k.Range())
	}
	return nil
}

// OutOfRange reports an integer that a kind or a Go type does not hold.
func OutOfRange(bits uint64, signed bool, target fmt.Stringer, b table.Range) error {
	var n any = bits
	if signed {
		n = int64(bits)
	}
	return fmt.Errorf("%d is outside the range of %v, %d to %d", n, target, b.Min, b.Max)
}

func overflowsFloat32(f float64) bool { return math.Abs(f) > math.MaxFloat32 && !math.IsInf(f, 0) }

// Adopt checks a cell for a column of this type, which may take an integer of the other sign.
func Adopt(t *table.Type, v table.Value) (table.Value, error) {
	if want := t.ValueType(); v.Type.IsInteger() && want.IsInteger() {
		return table.Value{Type: want, Bits: v.Bits}, CheckInteger(t.Base().Kind, v.Bits, v.Type == table.ValueInt64)
	}
	return v, CheckCell(t, v)
}
