package yson

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

type hook struct {
	op          op
	write, read reflect.Type
}

// hooks is in order of precedence.
var hooks = []hook{
	{opYSONHook, reflect.TypeFor[Marshaler](), reflect.TypeFor[Unmarshaler]()},
	{opStreamHook, reflect.TypeFor[StreamMarshaler](), reflect.TypeFor[StreamUnmarshaler]()},
	{opTextHook, reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()},
	{opBinaryHook, reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler]()},
}

func hookOf(o op) hook { return hooks[o-opYSONHook] }

func (p *plan) useHooks(candidates []hook) {
	writer, pointer := p.typ, reflect.PointerTo(p.typ)
	for _, h := range candidates {
		if pointer.Implements(h.read) {
			// What a hook will read must be written by one, even if its receiver is a pointer.
			p.read, writer = h.op, pointer
			break
		}
	}
	if p.typ == reflect.TypeFor[*time.Time]() {
		return // the target has a faster path than its hook
	}
	for _, h := range candidates {
		if writer.Implements(h.write) {
			p.write = h.op
			break
		}
	}
}

// receiver returns the value at v as something that has all the methods of the type.
func (p *plan) receiver(v raw.Pointer) any {
	if p.typ.Kind() == reflect.Pointer {
		return v.Value(p.typ).Interface()
	}
	return v.Interface(p.typ)
}

func (e *encoder) hook(dst []byte, p *plan, v raw.Pointer) []byte {
	if p.typ.Kind() == reflect.Pointer && raw.As[raw.Pointer](v).IsNil() || !e.hop() {
		return append(dst, '#')
	}
	out, err := p.callMarshaler(v, e.nesting)
	e.hops--
	switch {
	case err != nil:
	case p.write == opTextHook, p.write == opBinaryHook:
		return e.format.appendBytes(dst, out)
	default:
		dst, err = e.format.respell(dst, out, e.depth)
	}
	if errors.Is(err, errTooDeep) {
		e.fail(errTooDeep) // without the name of every hook on the way
	} else if err != nil {
		e.fail(fmt.Errorf("marshal %s: %w", p.typ, err))
	}
	return dst
}

func (p *plan) callMarshaler(v raw.Pointer, outer nesting) ([]byte, error) {
	switch receiver := p.receiver(v); p.write {
	case opYSONHook:
		return receiver.(Marshaler).MarshalYSON()
	case opStreamHook:
		w := Writer{outer: outer}
		if err := receiver.(StreamMarshaler).MarshalYSON(&w); err != nil {
			return nil, err
		}
		return w.tokens, w.err
	case opTextHook:
		return receiver.(encoding.TextMarshaler).MarshalText()
	default:
		return receiver.(encoding.BinaryMarshaler).MarshalBinary()
	}
}

// callUnmarshaler hands data over to the type's hook, which may keep it.
func (p *plan) callUnmarshaler(v raw.Pointer, data []byte) error {
	switch receiver := p.receiver(v); p.read {
	case opYSONHook:
		return receiver.(Unmarshaler).UnmarshalYSON(data)
	case opStreamHook:
		return receiver.(StreamUnmarshaler).UnmarshalYSON(NewReaderFromBytes(data))
	case opTextHook:
		return receiver.(encoding.TextUnmarshaler).UnmarshalText(data)
	default:
		return receiver.(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
	}
}
