package table

import (
	"fmt"
	"math"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// codec converts between one logical type and one Go type, in a cell and inside a composite alike.
// Only the direction that it was planned for is certain to be set.
type codec struct {
	// read stores the value that starts with v into a zero dst; c holds the rest of a composite.
	read readFunc
	// write appends the value as binary YSON, in the form that it has inside a composite.
	write writeFunc
	// unset reports a Go value that stands for null. It may be nil.
	unset func(src raw.Pointer) bool
	// whole makes read take a composite as one any value.
	whole bool
	// any is set if it does all the work but for null and attributes.
	any *yson.Codec
	direct
}

type (
	readFunc  = func(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error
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
func (d direction) plan(t *Type, g reflect.Type) (*codec, error) {
	c, err := d.choose(t.untagged(), g)
	if err != nil {
		return nil, err
	}
	c.direct = d.planDirect(t, g)
	return c, nil
}

func (d direction) choose(t *Type, g reflect.Type) (*codec, error) {
	switch {
	case isAny(g) && t.base().Kind != Any:
		return d.dynamic(t)
	case g == rawValueType && t.base().Kind != Unknown && (t.isOpaque() || t.ValueType() == ValueComposite):
		return rawCodec(t)
	case t.Kind == Null || t.Kind == Void:
		return nullCodec(t, g), nil
	case t.Kind == Optional:
		return d.optional(t, g)
	case g.Kind() == reflect.Pointer && pointerDepth(g) != endless:
		return d.pointer(t, g)
	}
	switch t.Kind {
	case Unknown:
		return nil, fmt.Errorf("the type %v is not known to this version of the SDK", t)
	case Any:
		return d.anyCodec(g)
	case List, Dict:
		if t.Kind == Dict && g.Kind() == reflect.Map {
			return d.dict(t, g)
		}
		return d.list(t, g)
	case Struct, Tuple, Variant:
		return d.record(t, g)
	default:
		return d.scalar(t, g)
	}
}

func isAny(g reflect.Type) bool { return g.Kind() == reflect.Interface && g.NumMethod() == 0 }

func mismatch(t *Type, g reflect.Type, want string) error {
	return fmt.Errorf("%v does not go with the Go type %v; use %s", t, g, want)
}

func (c *codec) isUnset(src raw.Pointer) bool { return c.unset != nil && c.unset(src) }

func isNilPointer(src raw.Pointer) bool { return raw.As[raw.Pointer](src).IsNil() }

// endless is the depth of a pointer type that leads to itself.
const endless = math.MaxInt8

// pointerDepth returns how many levels of g can be nil.
func pointerDepth(g reflect.Type) (depth int) {
	for ; g.Kind() == reflect.Pointer; g = g.Elem() {
		if depth++; depth == endless {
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

func (t *Type) optionalDepth() (depth int) {
	for t = t.untagged(); t.Kind == Optional; t = t.Item.untagged() {
		depth++
	}
	return depth
}

// pointer plans a pointer that must not be nil.
func (d direction) pointer(t *Type, g reflect.Type) (*codec, error) {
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
		read: func(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
			p := allocate(elem, arena)
			*raw.As[raw.Pointer](dst) = p
			return target.read(c, v, p, arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if isNilPointer(src) {
				return dst, errNull
			}
			return target.write(dst, *raw.As[raw.Pointer](src))
		},
	}, nil
}

func (d direction) optional(t *Type, g reflect.Type) (*codec, error) {
	// With fewer pointers than nested optionals, the pointers go to the inner ones, so that every null reads as nil.
	plan, nested := d.plan, t.Item.Nullable()
	if depth := pointerDepth(g); g.Kind() == reflect.Pointer && depth != endless && (depth >= t.optionalDepth() || isAny(pointee(g))) {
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
		read: func(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
			switch {
			case v.Type == ValueNull:
				return nil
			case !nested:
				return item.read(c, v, dst, arena)
			case v.Type != ValueComposite:
				return wrongType(t, v.Type)
			}
			return c.last(func() error { return item.readNext(c, dst, arena) })
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if item.isUnset(src) {
				return append(dst, entity), nil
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
func nullCodec(t *Type, g reflect.Type) *codec {
	return &codec{
		read: func(_ *cursor, v Value, _ raw.Pointer, _ *raw.Arena) error {
			if v.Type != ValueNull {
				return wrongType(t, v.Type)
			}
			return nil
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if !src.Value(g).IsZero() {
				return dst, fmt.Errorf("%v holds nothing but null", t)
			}
			return append(dst, entity), nil
		},
	}
}

func (t *Type) appendNull(dst []byte) ([]byte, error) {
	if !t.Nullable() {
		return dst, errNull
	}
	return append(dst, entity), nil
}
