package yson

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
)

// op says how values of a type are written or read. The codecs switch on it, where closures would
// force their state onto the heap.
type op uint8

const (
	opUnsupported op = iota
	opBool           // bools and numbers have the values of their kinds
	opInt
	opUint
	opFloat
	opString
	opMilliseconds
	opBytes
	opRaw
	opNode
	opTime
	opPointer
	opSlice
	opArray
	opMap
	opStruct
	opAny
	opInterface
	opYSONHook
	opStreamHook
	opTextHook
	opBinaryHook
)

func (o op) isHook() bool { return o >= opYSONHook }

// plan is what the encoder, the decoder and the loader of configs need to know about a type. It is made once.
type plan struct {
	typ         reflect.Type
	size        uintptr
	kind        reflect.Kind
	write, read op
	mark        byte // see scalarMark
	elem, key   *plan
	access      mapAccess // if it is a map
	entries     sync.Pool // of *entries, likewise

	fields, attrs   fieldSet
	value, allAttrs *field
	attributed      bool // the struct has attr, attrs or value fields

	// checkInInterface is the check of a type that shows only when a value is written.
	checkInInterface func() error
}

type field struct {
	gotypes.Field
	plan      *plan
	omitEmpty bool
	omitNull  bool // omitEmpty on a pointer or an interface
	key       [FormatText + 1]spelledKey
}

// spelledKey is a field's key in one format.
type spelledKey struct {
	text   string   // `key=`
	padded [16]byte // the same, for copies and comparisons of a fixed size, which need no call
}

func spellKey(name string, f Format) spelledKey {
	k := spelledKey{text: string(f.appendKey(nil, name))}
	copy(k.padded[:], k.text)
	return k
}

func (k *spelledKey) appendTo(dst []byte) []byte {
	start, size := len(dst), len(k.text)
	if size > len(k.padded) || cap(dst)-start < len(k.padded) {
		return append(dst, k.text...)
	}
	*(*[len(k.padded)]byte)(dst[start:cap(dst)]) = k.padded
	return dst[:start+size]
}

type fieldSet struct {
	list   []field
	byName map[string]int // also by earlier names
}

var plans sync.Map // of reflect.Type to *plan

func planFor(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, planner{}.plan(t))
	}
	return p.(*plan)
}

// planner holds the plans under construction, which recursive types refer to.
type planner map[reflect.Type]*plan

func (b planner) plan(t reflect.Type) *plan {
	if p := b[t]; p != nil {
		return p
	}
	shape := shapeOf(t)
	p := &plan{typ: t, size: t.Size(), kind: t.Kind(), write: shape, read: shape}
	p.checkInInterface = sync.OnceValue(func() error { return p.check(writes) })
	b[t] = p
	if shape != opTime && shape != opAny && shape != opInterface {
		p.useHooks(hooks)
	}
	p.mark = p.scalarMark()
	switch shape {
	case opPointer, opSlice, opArray:
		p.elem = b.plan(t.Elem())
	case opMap:
		p.key, p.elem, p.access = keyPlan(t.Key()), b.plan(t.Elem()), accessFor(t)
	case opStruct:
		b.planFields(p)
	default:
	}
	return p
}

func shapeOf(t reflect.Type) op {
	switch t {
	case reflect.TypeFor[[]byte]():
		return opBytes
	case reflect.TypeFor[RawValue]():
		return opRaw
	case reflect.TypeFor[Node]():
		return opNode
	case reflect.TypeFor[Duration]():
		return opMilliseconds
	case reflect.TypeFor[time.Time]():
		return opTime
	}
	switch t.Kind() {
	case reflect.Bool:
		return opBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return opInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return opUint
	case reflect.Float32, reflect.Float64:
		return opFloat
	case reflect.String:
		return opString
	case reflect.Pointer:
		return opPointer
	case reflect.Slice:
		return opSlice
	case reflect.Array:
		return opArray
	case reflect.Map:
		return opMap
	case reflect.Struct:
		return opStruct
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return opAny
		}
		return opInterface
	default:
		return opUnsupported
	}
}

// keyPlan differs from a value's plan: strings ignore their hooks, and only hooks that give a
// string count.
func keyPlan(t reflect.Type) *plan {
	p := &plan{typ: t, size: t.Size()}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		p.write, p.read = opString, opString
		return p
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Interface:
		return p
	case zero.CanInt():
		p.write, p.read = opInt, opInt
	case zero.CanUint():
		p.write, p.read = opUint, opUint
	}
	p.useHooks(hooks[opTextHook-opYSONHook:])
	return p
}

func (b planner) planFields(p *plan) {
	var values, attrMaps []*field
	for _, declared := range gotypes.YSON.Fields(p.typ) {
		f := field{Field: declared, plan: b.plan(declared.Type), omitEmpty: declared.Has("omitempty")}
		f.omitNull = f.omitEmpty && (f.Type.Kind() == reflect.Pointer || f.Type.Kind() == reflect.Interface)
		for format := range f.key {
			f.key[format] = spellKey(f.Name, Format(format))
		}
		switch {
		case f.Has("attr"):
			p.attrs.add(f)
		case f.Has("value"):
			values = append(values, &f)
		case !f.Has("attrs"):
			p.fields.add(f)
		case f.Type.Kind() == reflect.Map:
			attrMaps = append(attrMaps, &f)
		}
	}
	if len(values) == 1 {
		p.value = values[0]
	}
	if len(attrMaps) == 1 && len(p.attrs.list) == 0 {
		p.allAttrs = attrMaps[0]
	}
	p.attributed = p.value != nil || p.allAttrs != nil || p.attrs.list != nil
}

func (s *fieldSet) add(f field) {
	if s.byName == nil {
		s.byName = map[string]int{}
	}
	for _, name := range f.EarlierNames() {
		if _, taken := s.byName[name]; !taken {
			s.byName[name] = len(s.list)
		}
	}
	s.byName[f.Name] = len(s.list)
	s.list = append(s.list, f)
}

func (p *plan) unsupported() error { return fmt.Errorf("the type %s has no YSON form", p.typ) }

func (p *plan) unsupportedKey() error { return fmt.Errorf("the type %s cannot be a map key", p.typ) }
