package rowcodec

import (
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var anyType = reflect.TypeFor[any]()

// naturalType returns the Go type that an any is given for a base type that is stored as a string,
// a time or a composite.
func naturalType(t *table.Type) reflect.Type {
	switch k := t.Kind; {
	case k.IsInstant() || k.IsZoned():
		return timeType
	case k.IsInterval():
		return durationType
	case k == table.Optional:
		return reflect.TypeFor[*any]()
	case k == table.Struct, k == table.Variant, t.HasTextKeys():
		return anyMapType
	case k == table.List, k == table.Tuple, k == table.Dict:
		return reflect.TypeFor[[]any]()
	default:
		return reflect.TypeFor[string]()
	}
}

// dynamic plans the Go type any.
func (d direction) dynamic(t *table.Type) (*codec, error) {
	if d == writing {
		w := &dynamicWriter{t: t, kind: t.Base().Kind}
		return &codec{write: w.write, unset: func(src raw.Pointer) bool { return *raw.As[any](src) == nil }}, nil
	}
	base, value := t.Base(), t.ValueType()
	if k := base.Kind; k <= table.UTF8 || k == table.Null || k == table.Void {
		return &codec{whole: k == table.Unknown, read: func(_ *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
			if v.Type != value && v.Type != table.ValueNull && k != table.Unknown {
				return logical.WrongType(t, v.Type)
			}
			return readPhysical(v, raw.As[any](dst), arena)
		}}, nil
	}
	natural := &holders{goType: naturalType(base)}
	inner, err := d.plan(t, natural.goType)
	if err != nil {
		return nil, err
	}
	return &codec{read: func(c *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
		if v.Type == table.ValueNull {
			return nil
		}
		h := natural.borrow()
		err := inner.readValue(c, v, h.address, arena)
		*raw.As[any](dst) = h.value.Interface()
		natural.release(h)
		return err
	}}, nil
}

// readPhysical stores a value as the Go type of its value type.
func readPhysical(v table.Value, dst *any, arena *raw.Arena) error {
	switch v.Type {
	case table.ValueInt64:
		*dst = int64(v.Bits)
	case table.ValueUint64:
		*dst = v.Bits
	case table.ValueDouble:
		*dst = math.Float64frombits(v.Bits)
	case table.ValueBool:
		*dst = v.Bits == 1
	case table.ValueString:
		*dst = arena.String(v.Bytes)
	case table.ValueAny, table.ValueComposite:
		return yson.Unmarshal(v.Bytes, dst)
	}
	return nil
}

// dynamicWriter plans a codec for each Go type that it meets.
type dynamicWriter struct {
	t     *table.Type
	kind  table.Kind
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
		return logical.AppendNull(w.t, dst)
	case string:
		if w.kind == table.String {
			return yson.AppendString(dst, v), nil
		}
	case int64:
		if w.kind == table.Int64 {
			return yson.AppendInt(dst, v), nil
		}
	}
	g := reflect.TypeOf(value)
	p, err := cached(&w.plans, g, func() (*dynamicPlan, error) {
		// Only a nested optional uses up a pointer to an any; elsewhere one could point to itself without end.
		if w.kind != table.Optional && isAny(pointee(g)) {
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
