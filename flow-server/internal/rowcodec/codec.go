package rowcodec

import (
	"fmt"
	"math"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// codec converts between one logical type and one Go type, in a cell and inside a composite alike.
// Only the direction that it was planned for is certain to be set.
type codec struct {
	// read stores the value that starts with v into a zero dst; c holds the rest of a composite.
	// Call it through readValue.
	read readFunc
	// typ is set if read takes only values of its physical type, which is value.
	typ   *table.Type
	value table.ValueType
	// write appends the value as binary YSON, in the form that it has inside a composite.
	write writeFunc
	// unset reports a Go value that stands for null. It may be nil.
	unset func(src raw.Pointer) bool
	// whole makes read take a composite as one any value.
	whole bool
	// any is set for a value of type any, which package yson converts, apart from null and attributes.
	any *yson.Codec
	direct
}

type (
	readFunc  = func(c *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error
	writeFunc = func(dst []byte, src raw.Pointer) ([]byte, error)
)

// direction is what a codec is planned for.
type direction bool

const (
	reading direction = true
	writing direction = false
)

var rawValueType = reflect.TypeFor[yson.RawValue]()

// plan returns the codec between t and g, or the reason that there is none.
func (d direction) plan(t *table.Type, g reflect.Type) (*codec, error) {
	c, err := d.choose(t.Untagged(), g)
	if err != nil {
		return nil, err
	}
	c.direct = d.planDirect(t, g)
	return c, nil
}

func (d direction) choose(t *table.Type, g reflect.Type) (*codec, error) {
	switch {
	case isAny(g) && t.Base().Kind != table.Any:
		return d.dynamic(t)
	case g == rawValueType && t.Base().Kind != table.Unknown && (t.IsOpaque() || t.ValueType() == table.ValueComposite):
		return rawCodec(t)
	case t.Kind == table.Null || t.Kind == table.Void:
		return nullCodec(t, g).expecting(t), nil
	case t.Kind == table.Optional:
		return d.optional(t, g)
	case g.Kind() == reflect.Pointer && pointerDepth(g) != endless:
		return d.pointer(t, g)
	}
	c, err := d.chooseByKind(t, g)
	if err != nil {
		return nil, err
	}
	return c.expecting(t), nil
}

// chooseByKind plans a value that cannot be null, for a Go type that is no pointer.
func (d direction) chooseByKind(t *table.Type, g reflect.Type) (*codec, error) {
	switch t.Kind {
	case table.Unknown:
		return nil, fmt.Errorf("the type %v is not known to this version of the SDK", t)
	case table.Any:
		return d.anyCodec(g)
	case table.List, table.Dict:
		if t.Kind == table.Dict && g.Kind() == reflect.Map {
			return d.dict(t, g)
		}
		return d.list(t, g)
	case table.Struct, table.Tuple, table.Variant:
		return d.record(t, g)
	default:
		return d.scalar(t, g)
	}
}

func (c *codec) expecting(t *table.Type) *codec {
	c.typ, c.value = t, t.ValueType()
	return c
}

func (c *codec) readValue(from *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
	if c.typ != nil && v.Type != c.value {
		return logical.WrongType(c.typ, v.Type)
	}
	return c.read(from, v, dst, arena)
}

func isAny(g reflect.Type) bool { return g.Kind() == reflect.Interface && g.NumMethod() == 0 }

func mismatch(t *table.Type, g reflect.Type, want string) error {
	return fmt.Errorf("%v does not go with the Go type %v; use %s", t, g, want)
}

func (c *codec) isUnset(src raw.Pointer) bool { return c.unset != nil && c.unset(src) }

func isNilPointer(src raw.Pointer) bool { return raw.As[raw.Pointer](src).IsNil() }

// endless is the depth of a pointer type that leads to itself.
const endless = math.MaxInt8

// pointerDepth returns how many levels of g can be nil.
func pointerDepth(g reflect.Type) (depth int) {
	for ; g.Kind() == reflect.Pointer; g = g.Elem() {
		depth++
		if depth == endless {
			return endless
		}
	}
	if isAny(g) {
		depth++
	}
	return depth
}

// pointee returns g without its pointers.
func pointee(g reflect.Type) reflect.Type {
	for depth := 0; g.Kind() == reflect.Pointer && depth < endless; depth++ {
		g = g.Elem()
	}
	return g
}

func optionalDepth(t *table.Type) (depth int) {
	for t = t.Untagged(); t.Kind == table.Optional; t = t.Item.Untagged() {
		depth++
	}
	return depth
}

// pointer plans a pointer that must not be nil.
func (d direction) pointer(t *table.Type, g reflect.Type) (*codec, error) {
	target, err := d.plan(t, g.Elem())
	if err != nil {
		return nil, err
	}
	elem, shortcut := g.Elem(), direct{}
	if !t.Nullable() {
		shortcut = d.planDirect(t, g)
	}
	return &codec{
		direct: shortcut,
		whole:  target.whole,
		unset:  isNilPointer,
		read: func(c *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
			p := allocate(elem, arena)
			*raw.As[raw.Pointer](dst) = p
			return target.readValue(c, v, p, arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if isNilPointer(src) {
				return dst, logical.ErrNull
			}
			return target.write(dst, *raw.As[raw.Pointer](src))
		},
	}, nil
}

func (d direction) optional(t *table.Type, g reflect.Type) (*codec, error) {
	// With fewer pointers than nested optionals, the pointers go to the inner ones, so that every null reads as nil.
	plan, nested := d.plan, t.Item.Nullable()
	if depth := pointerDepth(g); g.Kind() == reflect.Pointer && depth != endless && (depth >= optionalDepth(t) || isAny(pointee(g))) {
		plan = d.pointer
	}
	item, err := plan(t.Item, g)
	if err != nil {
		return nil, err
	}
	var inner *yson.Codec
	if !nested {
		inner = item.any
	}
	return &codec{
		any:   inner,
		whole: item.whole && !nested,
		unset: item.unset,
		read: func(c *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
			switch {
			case v.Type == table.ValueNull:
				return nil
			case !nested:
				return item.readValue(c, v, dst, arena)
			case v.Type != table.ValueComposite:
				return logical.WrongType(t, v.Type)
			}
			return c.Last(func() error { return item.readNext(c, dst, arena) })
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if item.isUnset(src) {
				return append(dst, logical.Entity), nil
			}
			if nested {
				dst, err := item.writeNext(append(dst, '['), src)
				return append(dst, ']'), err
			}
			dst, err := item.write(dst, src)
			if err == errEntity { //nolint:errorlint // Only the item's own entity is a null here, not one from deeper inside it.
				return dst, nil
			}
			return dst, err
		},
	}, nil
}

// nullCodec lets any Go type stand for null and void, whose only value is that type's zero.
func nullCodec(t *table.Type, g reflect.Type) *codec {
	return &codec{
		read: func(*cursor, table.Value, raw.Pointer, *raw.Arena) error { return nil },
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if !src.Value(g).IsZero() {
				return dst, fmt.Errorf("%v holds nothing but null", t)
			}
			return append(dst, logical.Entity), nil
		},
	}
}
