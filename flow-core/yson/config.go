package yson

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// UnknownKey is a key for which [Node.Decode] found no field.
type UnknownKey struct {
	Path  []string // ends with the key itself
	Pos   Position // of the key
	Known []string // the keys that the struct does have
}

// Decode loads a config or parameters into what the pointer dst points to, by the rules that the
// Flow worker applies to its own:
//
//   - a time.Duration or [Duration] takes milliseconds, or a string such as "10s" or "1.5h";
//   - a time.Time or [Time] takes an ISO 8601 string, or milliseconds since 1970;
//   - a [Size] takes bytes, or a string such as "500K" or "2Gi";
//   - a bool also takes 0, 1, "true", "false", "0" and "1";
//   - # clears a pointer, a slice, a map or an interface, and is an error for a scalar.
//
// dst holds the defaults, and a nil node changes nothing. Structs are filled field by field; maps
// and slices are replaced. A *Node field gets the subtree itself. The error joins one
// [*DecodeError] for every fault. Unless a type's own hook does so, nothing that the defaults point
// to is changed, and no error quotes a value.
func (n *Node) Decode(dst any) (unknown []UnknownKey, err error) {
	p, target, err := destination(dst)
	if err != nil {
		return nil, err
	}
	var l loader
	l.value(n, p, target)
	return l.unknown, errors.Join(l.faults...)
}

// loader fills Go values from a tree, going on past faults.
type loader struct {
	path    []string
	hops    int
	tooDeep bool // a cyclic tree would give faults without end
	unknown []UnknownKey
	faults  []error
}

func (l *loader) report(pos Position, err error) {
	if err != nil {
		l.faults = append(l.faults, &DecodeError{Path: slices.Clone(l.path), Pos: pos, Err: err})
	}
}

func (l *loader) push(step string) { l.path = append(l.path, step) }

func (l *loader) pop() { l.path = l.path[:len(l.path)-1] }

func (l *loader) value(n *Node, p *plan, v raw.Pointer) {
	if n == nil || l.tooDeep {
		return
	}
	if len(l.path) > MaxDepth || l.hops > maxHops {
		l.tooDeep = true
		l.report(n.Pos, errTooDeep)
		return
	}
	l.hops++
	l.report(n.Pos, l.load(n, p, v))
	l.hops--
}

func (l *loader) load(n *Node, p *plan, v raw.Pointer) error {
	switch p.typ {
	case reflect.TypeFor[time.Duration](), reflect.TypeFor[Duration]():
		return coerce(n, v, toDuration)
	case reflect.TypeFor[time.Time](), reflect.TypeFor[Time]():
		return coerce(n, v, toTime)
	case reflect.TypeFor[Size]():
		return coerce(n, v, toSize)
	case reflect.TypeFor[*Node]():
		*raw.As[*Node](v) = n
		return nil
	}
	switch p.read {
	case opBool:
		return coerce(n, v, toBool)
	case opInt, opUint, opFloat:
		bits, err := p.convert(n.Kind, n.bits())
		if err == nil {
			v.Store(p.size, bits)
		}
		return err
	case opString:
		return coerce(n, v, toString)
	case opNode:
		*raw.As[Node](v) = *n
		return nil
	case opStruct:
		return l.structure(n, p, v)
	case opPointer, opSlice, opMap:
		return l.reference(n, p, v)
	case opArray:
		if n.Kind != KindList || len(n.Items) != p.typ.Len() {
			return fmt.Errorf("expected a list of %d items", p.typ.Len())
		}
		l.items(n, p.elem, v)
		return nil
	default:
		return reload(n, p, v)
	}
}

func coerce[T any](n *Node, v raw.Pointer, convert func(*Node) (T, error)) error {
	value, err := convert(n)
	if err == nil {
		*raw.As[T](v) = value
	}
	return err
}

func (n *Node) bits() uint64 {
	switch n.Kind {
	case KindInt:
		return uint64(n.Int)
	case KindDouble:
		return math.Float64bits(n.Double)
	default:
		return n.Uint
	}
}

// reload serves the types that have no coercions by way of their bytes. It starts from a zero
// value, because a hook may write into what the default shares with others.
func reload(n *Node, p *plan, v raw.Pointer) error {
	data, err := MarshalFormat(n, FormatBinary)
	if err != nil {
		return err
	}
	fresh := raw.New(p.typ)
	if p.typ.Kind() == reflect.Struct && (p.read == opYSONHook || p.read == opStreamHook) {
		fresh.Value(p.typ).Set(v.Value(p.typ)) // such a hook may fill only the fields that are given
	}
	err = (&Codec{plan: p}).Decode(data, fresh, nil)
	if misfit, ok := errors.AsType[*DecodeError](err); ok {
		return misfit.Err
	}
	if err != nil {
		return err
	}
	v.Value(p.typ).Set(fresh.Value(p.typ))
	return nil
}

func (l *loader) reference(n *Node, p *plan, v raw.Pointer) error {
	switch {
	case n.Kind == KindEntity && (n.Attrs == nil || p.read != opPointer || !p.elem.keepsAttrs()):
		v.Value(p.typ).SetZero()
	case p.read == opPointer:
		l.value(n, p.elem, detach(v, p.elem.typ))
	case p.read == opSlice && n.Kind == KindList:
		items := reflect.MakeSlice(p.typ, len(n.Items), len(n.Items))
		l.items(n, p.elem, raw.Of(items))
		v.Value(p.typ).Set(items)
	case p.read == opSlice:
		return mismatch("a list", n.Kind)
	case n.Kind == KindMap:
		l.entries(n.Pairs, "", p, v)
	default:
		return mismatch("a map", n.Kind)
	}
	return nil
}

// detach points the pointer at v to a copy of its target, or to a zero value, and returns that.
func detach(v raw.Pointer, target reflect.Type) raw.Pointer {
	pointer, fresh := raw.As[raw.Pointer](v), raw.New(target)
	if !pointer.IsNil() {
		fresh.Value(target).Set(pointer.Value(target))
	}
	*pointer = fresh
	return fresh
}

func (l *loader) items(n *Node, elem *plan, first raw.Pointer) {
	for i, item := range n.Items {
		l.push(strconv.Itoa(i))
		l.value(item, elem, first.Add(uintptr(i)*elem.size))
		l.pop()
	}
}

func (l *loader) entries(pairs []Pair, prefix string, p *plan, v raw.Pointer) {
	s := p.borrowEntries()
	for _, pair := range pairs {
		l.push(prefix + pair.Key)
		l.value(pair.Value, p.elem, s.values.add())
		l.report(pair.Pos, s.addKey(pair.Key))
		l.pop()
	}
	s.store(v)
}

func (l *loader) structure(n *Node, p *plan, v raw.Pointer) error {
	if p.attrs.list != nil {
		l.fields(n.Attrs, "@", &p.attrs, p.typ, v)
	} else if p.allAttrs != nil && n.Attrs != nil {
		l.entries(n.Attrs, "@", p.allAttrs.plan, p.allAttrs.detached(p.typ, v))
	}
	switch {
	case p.value != nil:
		value := *n
		if p.keepsAttrs() {
			value.Attrs = nil
		}
		l.value(&value, p.value.plan, p.value.detached(p.typ, v))
	case n.Kind == KindMap:
		l.fields(n.Pairs, "", &p.fields, p.typ, v)
	case n.Kind != KindEntity:
		return mismatch("a map", n.Kind)
	}
	return nil
}

func (l *loader) fields(pairs []Pair, prefix string, set *fieldSet, owner reflect.Type, base raw.Pointer) {
	var known []string
	for _, pair := range pairs {
		l.push(prefix + pair.Key)
		if i, ok := set.byName[pair.Key]; ok {
			l.value(pair.Value, set.list[i].plan, set.list[i].detached(owner, base))
		} else {
			// The first unknown key fills known, and the others share it.
			for _, f := range set.list[len(known):] {
				known = append(known, prefix+f.Name)
			}
			l.unknown = append(l.unknown, UnknownKey{Path: slices.Clone(l.path), Pos: pair.Pos, Known: slices.Clip(known)})
		}
		l.pop()
	}
}

// detached returns the field's address in the struct of type t at base. It copies the targets of
// embedded pointers on the way, since those are shared with the defaults.
func (f *field) detached(t reflect.Type, base raw.Pointer) raw.Pointer {
	for _, i := range f.Index {
		if t.Kind() == reflect.Pointer {
			base, t = detach(base, t.Elem()), t.Elem()
		}
		base, t = base.Add(t.Field(i).Offset), t.Field(i).Type
	}
	return base
}
