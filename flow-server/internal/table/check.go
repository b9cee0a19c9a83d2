package table

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

var (
	errNull       = errors.New("a value is required, but this one is null")
	errAttributes = errors.New("a YSON value in a row cannot have attributes at its top")
)

// Validate makes the checks that a worker makes on a payload: one cell for each column, in
// order, each with a value that the column's type allows.
func (s *Schema) Validate(row []byte) error {
	count, _, err := readHeader(row)
	switch {
	case err != nil:
		return err
	case len(row) == 0:
		return errors.New("the row is null")
	case count != len(s.Columns):
		return fmt.Errorf("the row has %d cells, but its schema has %d columns", count, len(s.Columns))
	}
	return eachCell(row, func(i, id int, v Value) error {
		if id != i {
			return inColumn(s.Columns[i].Name, fmt.Errorf("its cell has the id %d instead of %d", id, i))
		}
		return inColumn(s.Columns[i].Name, s.Columns[i].Type.checkCell(v))
	})
}

func inColumn(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", name, err)
}

func inMember(t *Type, i int, err error) error {
	return fmt.Errorf("%s: %w", t.memberLabel(i), err)
}

func inItem(i int, err error) error { return fmt.Errorf("item %d: %w", i, err) }

func wrongType(t *Type, got ValueType) error {
	if got == ValueNull {
		return errNull
	}
	return fmt.Errorf("%v is stored as %v, but the value is %v", t, t.ValueType(), got)
}

func checkSize(size int) error {
	if size > MaxValueSize {
		return fmt.Errorf("the value has %d bytes, and the limit is %d", size, MaxValueSize)
	}
	return nil
}

// checkCell checks a cell of a column of this type.
func (t *Type) checkCell(v Value) error {
	if err := checkSize(len(v.Bytes)); err != nil {
		return err
	}
	base := t.base()
	switch {
	case v.Type == ValueNull && t.Nullable(), v.Type != ValueNull && base.Kind == Unknown:
		return nil
	case v.Type != kinds[base.Kind].value:
		return wrongType(t, v.Type)
	case v.Type == ValueAny || v.Type == ValueComposite:
		return t.checkYSON(v.Bytes)
	default:
		return base.checkScalar(v)
	}
}

// checkYSON checks a value in the form that it has inside a composite.
func (t *Type) checkYSON(data []byte) error {
	c := openCursor(data)
	defer c.release()
	if err := t.check(c); err != nil {
		return err
	}
	return c.finish()
}

// isOpaque reports whether the values are YSON of no known shape.
func (t *Type) isOpaque() bool { return kinds[t.base().Kind].value == ValueAny }

// check checks the next value.
func (t *Type) check(c *cursor) error {
	base := t.base()
	v, err := c.next(base.isOpaque())
	switch {
	case err != nil:
		return err
	case v.Type == ValueNull && t.Nullable():
		return nil
	case v.Type != kinds[base.Kind].value:
		return wrongType(t, v.Type)
	}
	switch base.Kind {
	case Optional:
		return c.last(func() error { return base.Item.check(c) })
	case List, Dict:
		item := base.element()
		return c.items(func(int) error { return item.check(c) })
	case Struct, Tuple:
		return c.members(base, func(i int) error { return base.Members[i].Type.check(c) })
	case Variant:
		return c.alternative(base, func(i int) error { return base.Members[i].Type.check(c) })
	default:
		return base.checkScalar(v)
	}
}

// element returns the type of the items of a list, or of a dict, which is stored as a list of pairs.
func (t *Type) element() *Type {
	if t.Kind == Dict {
		return &Type{Kind: Tuple, Members: []Member{{Type: *t.Key}, {Type: *t.Item}}}
	}
	return t.Item
}

// checkScalar checks a value that has the right value type for a base type.
func (t *Type) checkScalar(v Value) error {
	switch k := t.Kind; {
	case v.Type.isInteger():
		return k.checkInteger(v.Bits, v.Type == ValueInt64)
	case k == Float && overflowsFloat32(math.Float64frombits(v.Bits)):
		return fmt.Errorf("%v is outside the range of float", math.Float64frombits(v.Bits))
	case k == UTF8 && !isUTF8(v.Bytes):
		return fmt.Errorf("%s is not valid UTF-8", quote(v.Bytes))
	case k == JSON:
		return checkJSON(v.Bytes)
	case k == UUID:
		return checkUUID(v.Bytes)
	case k == Decimal:
		var text [maxDecimalText]byte
		_, err := t.formatDecimal(text[:0], v.Bytes)
		return err
	case k.isZoned():
		_, _, err := k.splitZoned(v.Bytes)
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

func (k Kind) checkInteger(bits uint64, signed bool) error {
	if info := &kinds[k]; !info.holds(bits, signed) {
		return outOfRange(bits, signed, k, info.bounds)
	}
	return nil
}

func outOfRange(bits uint64, signed bool, target fmt.Stringer, b bounds) error {
	var n any = bits
	if signed {
		n = int64(bits)
	}
	return fmt.Errorf("%d is outside the range of %v, %d to %d", n, target, b.min, b.max)
}

func overflowsFloat32(f float64) bool { return math.Abs(f) > math.MaxFloat32 && !math.IsInf(f, 0) }
