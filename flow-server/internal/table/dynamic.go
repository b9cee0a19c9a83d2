package table

import (
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

var anyType = reflect.TypeFor[any]()

// naturalType returns the Go type that an any is given for a base type that is stored as a string,
// a time or a composite.
func naturalType(t *Type) reflect.Type {
	switch k := t.Kind; {
	case k.isInstant() || k.isZoned():
		return timeType
	case k.isInterval():
		return durationType
	case k == Optional:
		return reflect.TypeFor[*any]()
	case k == Struct, k == Variant, t.hasTextKeys():
		return anyMapType
	case k == List, k == Tuple, k == Dict:
		return reflect.TypeFor[[]any]()
	default:
		return reflect.TypeFor[string]()
	}
}

// dynamic plans the Go type any.
func (d direction) dynamic(t *Type) (*codec, error) {
	if d == writing {
		w := &dynamicWriter{t: t, kind: t.base().Kind}
		return &codec{write: w.write, unset: func(src raw.Pointer) bool { return *raw.As[any](src) == nil }}, nil
	}
	base, value := t.base(), t.ValueType()
	if k := base.Kind; k <= UTF8 || k == Null || k == Void {
		return &codec{whole: k == Unknown, read: func(_ *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
			if v.Type != value && v.Type != ValueNull && k != Unknown {
				return wrongType(t, v.Type)
			}
			return readPhysical(v, raw.As[any](dst), arena)
		}}, nil
	}
	natural := &holders{goType: naturalType(base)}
	inner, err := d.plan(t, natural.goType)
	if err != nil {
		return nil, err
	}
	return &codec{read: func(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
		if v.Type == ValueNull {
			return nil
		}
		h := natural.borrow()
		err := inner.read(c, v, h.address, arena)
		*raw.As[any](dst) = h.value.Interface()
		natural.release(h)
		return err
	}}, nil
}

// readPhysical stores a value as the Go type of its value type.
func readPhysical(v Value, dst *any, arena *raw.Arena) error {
	switch v.Type {
	case ValueInt64:
		*dst = int64(v.Bits)
	case ValueUint64:
		*dst = v.Bits
	case ValueDouble:
		*dst = math.Float64frombits(v.Bits)
	case ValueBool:
		*dst = v.Bits == 1
	case ValueString:
		*dst = arena.String(v.Bytes)
	case ValueAny, ValueComposite:
		return yson.Unmarshal(v.Bytes, dst)
	}
	return nil
}

// dynamicWriter plans a codec for each Go type that it meets.
type dynamicWriter struct {
	t     *Type
	kind  Kind
	plans sync.Map // *dynamicPlan by reflect.Type
}

type dynamicPlan struct {
	*codec
	holders
}

func (w *dynamicWriter) write(dst []byte, src raw.Pointer) ([]byte, error) {
	value := *raw.As[any](src)
	switch v := value.(type) {
	case nil:
		return w.t.appendNull(dst)
	case string:
		if w.kind == String {
			return yson.AppendString(dst, v), nil
		}
	case int64:
		if w.kind == Int64 {
			return appendNumber(dst, ValueInt64, uint64(v)), nil
		}
	}
	g := reflect.TypeOf(value)
	p, err := cached(&w.plans, g, func() (*dynamicPlan, error) {
		// Only a nested optional uses up a pointer to an any; elsewhere one could point to itself without end.
		if w.kind != Optional && isAny(pointee(g)) {
			return nil, fmt.Errorf("%v cannot be written from an any that holds a %v", w.t, g)
		}
		c, err := writing.plan(w.t, g)
		return &dynamicPlan{c, holders{goType: g}}, err
	})
	if err != nil {
		return dst, err
	}
	h := p.borrow()
	defer p.release(h)
	h.value.Set(reflect.ValueOf(value))
	return p.write(dst, h.address)
}
