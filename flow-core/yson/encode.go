package yson

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// nesting counts what lies between the root and the current value.
type nesting struct{ depth, hops int }

// encoder appends values as binary or text. After a fault its output means nothing, and every loop
// stops, so a cyclic value costs no more than one path.
type encoder struct {
	nesting
	format Format
	use    use // 0 for Marshal
	err    error
	path   []string // to the fault, innermost first
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) result() error {
	if len(e.path) == 0 {
		return e.err
	}
	slices.Reverse(e.path)
	return fmt.Errorf("%s%w", pathPrefix(e.path), e.err)
}

// open enters a container, unless it is too deep. Either way close must follow.
func (e *encoder) open() bool {
	e.depth++
	if e.depth > MaxDepth {
		e.fail(errTooDeep)
	}
	return e.err == nil
}

func (e *encoder) close(dst []byte, closer byte) []byte {
	e.depth--
	return append(dst, closer)
}

// hop follows a pointer, an interface or a hook. The caller counts hops down again.
func (e *encoder) hop() bool {
	e.hops++
	if e.hops > maxHops {
		e.fail(errTooDeep)
	}
	return e.err == nil
}

// failedAt reports whether the encoder has failed, and if so adds a step to the fault's path as it unwinds.
func (e *encoder) failedAt(key string) bool {
	if e.err != nil {
		e.path = append(e.path, key)
	}
	return e.err != nil
}

func (e *encoder) value(dst []byte, p *plan, v raw.Pointer) []byte {
	switch p.write {
	case opBool:
		return e.format.appendBool(dst, *raw.As[bool](v))
	case opInt:
		return e.format.appendInt(dst, p.loadInt(v))
	case opUint:
		return e.format.appendUint(dst, v.Load(p.size))
	case opFloat:
		return e.format.appendDouble(dst, p.floatOf(v.Load(p.size)))
	case opString:
		return e.format.appendString(dst, *raw.As[string](v))
	case opSlice:
		s := raw.As[raw.Slice](v)
		return e.list(dst, p.elem, s.Data, s.Len)
	case opStruct:
		if p.attributed {
			return e.attributed(dst, p, v)
		}
		return e.fields(dst, p.fields.list, v, '{', '}')
	case opPointer:
		target := *raw.As[raw.Pointer](v)
		if target.IsNil() || !e.hop() {
			return append(dst, '#')
		}
		dst = e.value(dst, p.elem, target)
		e.hops--
		return dst
	case opMap:
		return e.mapOf(dst, p, *raw.As[raw.Pointer](v), '{', '}')
	case opAny:
		return e.dynamic(dst, *raw.As[any](v))
	default:
		return e.uncommon(dst, p, v)
	}
}

// uncommon is apart from value to keep the stack frame of the hot path small.
func (e *encoder) uncommon(dst []byte, p *plan, v raw.Pointer) []byte {
	switch p.write {
	case opMilliseconds:
		return e.format.appendInt(dst, raw.As[time.Duration](v).Milliseconds())
	case opBytes:
		if b := *raw.As[[]byte](v); b != nil {
			return e.format.appendBytes(dst, b)
		}
		return append(dst, '#')
	case opRaw:
		out, err := e.format.respell(dst, *raw.As[[]byte](v), e.depth)
		e.fail(err)
		return out
	case opNode:
		return e.node(dst, raw.As[Node](v))
	case opTime:
		var buffer [len(time.RFC3339Nano)]byte
		text, err := raw.As[time.Time](v).AppendText(buffer[:0])
		e.fail(err)
		return e.format.appendBytes(dst, text)
	case opArray:
		return e.list(dst, p.elem, v, p.typ.Len())
	case opInterface:
		return e.dynamic(dst, v.Value(p.typ).Interface())
	case opUnsupported:
		e.fail(p.unsupported())
		return dst
	default:
		return e.hook(dst, p, v)
	}
}

func (e *encoder) list(dst []byte, elem *plan, items raw.Pointer, count int) []byte {
	dst = append(dst, '[')
	switch {
	case !e.open():
	case elem.write == opString && e.format == FormatBinary:
		for i := range uintptr(count) {
			dst = append(AppendString(dst, *raw.As[string](items.Add(i * elem.size))), ';')
		}
	case elem.write == opString:
		for i := range uintptr(count) {
			dst = append(e.format.appendQuoted(dst, raw.View(*raw.As[string](items.Add(i * elem.size)))), ';')
		}
	case elem.write == opInt && e.format == FormatBinary:
		for i := range uintptr(count) {
			dst = append(AppendInt(dst, elem.loadInt(items.Add(i*elem.size))), ';')
		}
	default:
		for i := range count {
			dst = append(e.value(dst, elem, items.Add(uintptr(i)*elem.size)), ';')
			if e.err != nil && e.failedAt(strconv.Itoa(i)) {
				break
			}
		}
	}
	return e.close(dst, ']')
}

// fields writes a struct. Strings and numbers are written in the loop itself, without a call of value.
//
//nolint:gocognit // Every state passes through this loop, and a call for each field costs it up to a fifth.
func (e *encoder) fields(dst []byte, fields []field, base raw.Pointer, opener, closer byte) []byte {
	dst = append(dst, opener)
	if !e.open() {
		return dst
	}
	for i := range fields {
		f := &fields[i]
		var v raw.Pointer
		if f.Indirect {
			v = f.Locate(base, false)
		} else {
			v = base.Add(f.Offset)
		}
		if v.IsNil() || f.omitEmpty && f.plan.isEmpty(v) && !e.keepsEmpty(f.plan, v) {
			continue
		}
		start := len(dst)
		dst = f.key[e.format].appendTo(dst)
		switch {
		case f.plan.write == opString && e.format == FormatText:
			dst = e.format.appendQuoted(dst, raw.View(*raw.As[string](v)))
		case f.plan.write == opString:
			dst = AppendString(dst, *raw.As[string](v))
		case f.plan.write == opInt && e.format == FormatText:
			dst = strconv.AppendInt(dst, f.plan.loadInt(v), 10)
		case f.plan.write == opInt:
			dst = AppendInt(dst, f.plan.loadInt(v))
		case f.plan.write == opFloat && f.plan.size == 8 && e.format == FormatBinary:
			dst = AppendDouble(dst, *raw.As[float64](v))
		default:
			dst = e.value(dst, f.plan, v)
			if e.failedAt(f.Name) {
				return dst
			}
			// A pointer to a nil reads back as nil, so it must be left out as nil is.
			if f.omitNull && string(dst[start+len(f.key[e.format].text):]) == "#" {
				dst = dst[:start]
				continue
			}
		}
		dst = append(dst, ';')
	}
	return e.close(dst, closer)
}

// keepsEmpty reports whether an empty value is a map that a state has made. Left out, it would read
// back as nil, which nothing can be added to.
func (e *encoder) keepsEmpty(p *plan, v raw.Pointer) bool {
	return e.use == stores && p.write == opMap && !raw.As[raw.Pointer](v).IsNil()
}

func (p *plan) isEmpty(v raw.Pointer) bool {
	switch p.kind {
	case reflect.String:
		return *raw.As[string](v) == ""
	case reflect.Slice:
		return raw.As[raw.Slice](v).Len == 0
	case reflect.Pointer:
		return raw.As[raw.Pointer](v).IsNil()
	case reflect.Float32, reflect.Float64:
		return p.floatOf(v.Load(p.size)) == 0
	case reflect.Map, reflect.Array:
		return v.Value(p.typ).Len() == 0
	case reflect.Struct:
		return false
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128:
		return v.Value(p.typ).IsZero()
	default:
		return v.Load(p.size) == 0
	}
}

// attributed writes a struct that has attr, attrs or value fields.
func (e *encoder) attributed(dst []byte, p *plan, v raw.Pointer) []byte {
	start := len(dst)
	if p.attrs.list != nil {
		dst = e.fields(dst, p.attrs.list, v, '<', '>')
	} else if p.allAttrs != nil {
		if attrs := p.allAttrs.Locate(v, false); !attrs.IsNil() {
			dst = e.mapOf(dst, p.allAttrs.plan, *raw.As[raw.Pointer](attrs), '<', '>')
		}
	}
	if p.value == nil {
		return e.fields(dst, p.fields.list, v, '{', '}')
	}
	value := p.value.Locate(v, false)
	if value.IsNil() {
		return append(dst, '#')
	}
	end := len(dst)
	dst = e.value(dst, p.value.plan, value)
	if e.err == nil && end > start && dst[end] == '<' {
		e.fail(fmt.Errorf("%s and its value both have attributes", p.typ))
	}
	return dst
}

var anyMapPlan = sync.OnceValue(func() *plan { return planFor(reflect.TypeFor[map[string]any]()) })

// dynamic writes the value in an interface.
func (e *encoder) dynamic(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, '#')
	case string:
		return e.format.appendString(dst, v)
	case int64:
		return e.format.appendInt(dst, v)
	case int:
		return e.format.appendInt(dst, int64(v))
	case uint64:
		return e.format.appendUint(dst, v)
	case float64:
		return e.format.appendDouble(dst, v)
	case bool:
		return e.format.appendBool(dst, v)
	case []any:
		return appendItems(e, dst, v, e.dynamic)
	case map[string]any:
		return e.mapOf(dst, anyMapPlan(), raw.Of(reflect.ValueOf(v)), '{', '}')
	}
	return e.reflected(dst, reflect.ValueOf(v))
}

func (e *encoder) reflected(dst []byte, v reflect.Value) []byte {
	p := planFor(v.Type())
	if e.use != 0 {
		e.fail(p.checkInInterface())
	}
	if !e.hop() {
		return dst
	}
	if p.write == opPointer && !v.IsNil() {
		dst = e.value(dst, p.elem, raw.Of(v))
	} else {
		addressable := reflect.New(p.typ)
		addressable.Elem().Set(v)
		dst = e.value(dst, p, raw.Of(addressable))
	}
	e.hops--
	return dst
}

func (e *encoder) node(dst []byte, n *Node) []byte {
	if n == nil {
		return append(dst, '#')
	}
	if n.Attrs != nil {
		dst = e.pairs(append(dst, '<'), n.Attrs, '>')
	}
	switch n.Kind {
	case KindEntity:
		return append(dst, '#')
	case KindBool:
		return e.format.appendBool(dst, n.Bool)
	case KindInt:
		return e.format.appendInt(dst, n.Int)
	case KindUint:
		return e.format.appendUint(dst, n.Uint)
	case KindDouble:
		return e.format.appendDouble(dst, n.Double)
	case KindString:
		return e.format.appendString(dst, n.Text)
	case KindList:
		return appendItems(e, dst, n.Items, e.node)
	case KindMap:
		return e.pairs(append(dst, '{'), n.Pairs, '}')
	default:
		e.fail(errors.New("a Node has no valid kind"))
		return dst
	}
}

func appendItems[T any](e *encoder, dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	if e.open() {
		for i, item := range items {
			dst = append(appendItem(dst, item), ';')
			if e.err != nil && e.failedAt(strconv.Itoa(i)) {
				break
			}
		}
	}
	return e.close(dst, ']')
}

func (e *encoder) pairs(dst []byte, pairs []Pair, closer byte) []byte {
	if e.open() {
		for _, pair := range pairs {
			dst = append(e.node(e.format.appendKey(dst, pair.Key), pair.Value), ';')
			if e.failedAt(pair.Key) {
				break
			}
		}
	}
	return e.close(dst, closer)
}
