package yson

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// decoder reads values by their plans. It shares the Reader's sticky fault, which ends every loop.
type decoder struct {
	Reader
	arena  *raw.Arena
	use    use
	hops   int
	misfit *DecodeError // the fault, if it is not one of syntax
}

// reject fails on the last token, unless err is nil.
func (d *decoder) reject(err error) {
	if err != nil && d.err == nil {
		d.misfit = &DecodeError{Pos: d.position(d.start), Err: err}
		d.stop(d.misfit)
	}
}

// noteKey adds a step to the path of a fault as the decoder unwinds. The closer tells an attribute from a key.
func (d *decoder) noteKey(key string, closer int) {
	if d.misfit != nil {
		d.misfit.prepend(key, closer)
	}
}

// noteItem is noteKey for an item of a list.
func (d *decoder) noteItem(i int) {
	if d.misfit != nil {
		d.misfit.prependItem(i)
	}
}

// prepend is a call of its own so that noteKey can be inlined.
//
//go:noinline
func (e *DecodeError) prepend(key string, closer int) {
	if closer == '>' {
		key = "@" + key
	}
	e.Path = slices.Insert(e.Path, 0, key)
}

// prependItem is a function of its own so that noteItem can be inlined.
func (e *DecodeError) prependItem(i int) { e.prepend(strconv.Itoa(i), ']') }

// enter reads the start of a value that must be of a kind. A # is no fault, but gives false too.
func (d *decoder) enter(want Kind) bool {
	kind := d.Next()
	if kind == want {
		return true
	}
	if kind != KindEntity {
		d.reject(mismatch(want.phrase(), kind))
	}
	d.noncanonical = true
	return false
}

func (d *decoder) number(p *plan) uint64 {
	kind := d.Next()
	if p.fitsAsItIs(kind) {
		return d.bits
	}
	if kind == KindEntity && d.use != 0 {
		d.noncanonical = true
		return 0
	}
	bits, err := p.convert(kind, d.bits)
	if err == nil && !p.writesBack(kind, d.bits, bits) {
		d.noncanonical = true
		if d.use != 0 && p.roundsInteger(kind, d.bits, bits) {
			err = fmt.Errorf("the integer has more digits than a %s holds; use an integer type", p.typ)
		}
	}
	d.reject(err)
	return bits
}

func (d *decoder) string() string {
	if d.takeString() || d.enter(KindString) {
		return d.arena.String(d.text)
	}
	return ""
}

func (d *decoder) value(p *plan, v raw.Pointer) {
	switch p.read {
	case opBool, opInt, opUint, opFloat, opMilliseconds:
		bits := d.number(p)
		if d.err == nil {
			v.Store(p.size, bits)
		}
	case opString:
		*raw.As[string](v) = d.string()
	case opStruct:
		if p.attributed {
			d.attributed(p, v)
		} else if d.takeOpener('{') || d.enter(KindMap) {
			d.fields(&p.fields, v, '}')
		}
	case opSlice:
		d.slice(p, v)
	case opPointer:
		*raw.As[raw.Pointer](v) = d.pointer(p.elem)
	case opMap:
		if d.takeOpener('{') || d.enter(KindMap) {
			d.mapOf(p, v, '}')
		}
	case opAny:
		*raw.As[any](v) = d.dynamic()
	default:
		d.uncommon(p, v)
	}
}

// uncommon is apart from value to keep the stack frame of the hot path small.
func (d *decoder) uncommon(p *plan, v raw.Pointer) {
	switch p.read {
	case opBytes:
		var b []byte
		if !d.takeEntity() && d.enter(KindString) {
			b = d.arena.Bytes(d.text)
		}
		*raw.As[[]byte](v) = b
	case opRaw:
		*raw.As[[]byte](v) = d.arena.Bytes(d.Raw())
	case opNode:
		// This is data, not a config, so of a repeated key the last value counts.
		b := treeBuilder{arena: d.arena, repeatsAllowed: true}
		*raw.As[Node](v) = *b.node(&d.Reader)
	case opTime:
		d.time(raw.As[time.Time](v))
	case opArray:
		if d.enter(KindList) {
			d.array(p, v)
		}
	case opYSONHook, opStreamHook:
		d.peek()
		start := d.pos
		if data := d.Raw(); d.err == nil {
			d.start = start
			d.hook(p, v, d.arena.Bytes(data), string(data) == "#")
		}
	case opTextHook, opBinaryHook:
		var text []byte
		if d.enter(KindString) {
			text = d.arena.Bytes(d.text)
		}
		if d.err == nil {
			d.hook(p, v, text, text == nil)
		}
	case opInterface:
		if d.Next() != KindEntity {
			d.reject(p.unreadableInterface())
		}
		v.Value(p.typ).SetZero()
	default:
		d.Next()
		d.reject(p.unsupported())
	}
}

func (d *decoder) time(t *time.Time) {
	if !d.enter(KindString) {
		if d.use == 0 {
			d.reject(mismatch("a time", KindEntity))
		}
		return
	}
	d.reject(t.UnmarshalText(d.text))
	// We write UTC as Z, and no zeros at the end of a fraction.
	hasFraction := len(d.text) > len("2006-01-02T15:04:05Z")
	if !bytes.HasSuffix(d.text, []byte("Z")) || hasFraction && bytes.HasSuffix(d.text, []byte("0Z")) {
		d.noncanonical = true
	}
}

// hook hands data over to the type's own method. For a [Codec], a null that the method refuses is a zero value.
func (d *decoder) hook(p *plan, v raw.Pointer, data []byte, isNull bool) {
	if p.typ != reflect.TypeFor[Time]() {
		d.noncanonical = true // nothing says what the method makes of it
	}
	err := p.callUnmarshaler(v, data)
	if err != nil && isNull && d.use != 0 {
		v.Value(p.typ).SetZero()
		return
	}
	d.reject(err)
}

func (p *plan) unreadableInterface() error {
	return fmt.Errorf("cannot tell which type to make for the interface %s", p.typ)
}

// attributed reads a struct that has attr, attrs or value fields.
func (d *decoder) attributed(p *plan, v raw.Pointer) {
	switch {
	case p.attrs.list == nil && p.allAttrs == nil:
	case !d.BeginAttrs():
		d.noncanonical = true
	case p.allAttrs != nil:
		d.mapOf(p.allAttrs.plan, p.allAttrs.Locate(v, true), '>')
	default:
		d.fields(&p.attrs, v, '>')
	}
	if p.value != nil {
		d.value(p.value.plan, p.value.Locate(v, true))
	} else if d.enter(KindMap) {
		d.fields(&p.fields, v, '}')
	}
}

// fields expects the keys in declared order, spelled as we write them, and falls back on a look-up.
//
//nolint:gocognit // Every state passes through this loop, and a call for each field costs it up to a fifth.
func (d *decoder) fields(set *fieldSet, base raw.Pointer, closer int) {
	format := FormatBinary
	if d.pos < len(d.data) && d.data[d.pos] != markString {
		format = FormatText
		d.noncanonical = d.noncanonical || int(d.data[d.pos]) != closer
	}
	for i := 0; ; i++ {
		if i >= len(set.list) || !d.takeKey(&set.list[i].key[format]) {
			if i < len(set.list) && set.list[i].omitEmpty {
				continue // Trying the next key is quicker than a look-up.
			}
			found := len(set.list)
			if !d.takeCloser(closer) {
				found = d.findField(set, closer)
			}
			if found != i && !set.mayOmit(i, found) {
				d.noncanonical = true
			}
			if found == len(set.list) {
				return
			}
			i = found
		}
		f := &set.list[i]
		if f.Indirect {
			d.value(f.plan, f.Locate(base, true))
		} else if v := base.Add(f.Offset); f.plan.mark == 0 || !d.takeScalar(f.plan, v) {
			d.value(f.plan, v)
		}
		d.noteKey(f.Name, closer)
		if f.omitEmpty && f.plan.isEmpty(f.Locate(base, true)) {
			d.noncanonical = true
		}
	}
}

// mayOmit reports whether our encoder could go from one field straight to another.
func (s *fieldSet) mayOmit(from, to int) bool {
	for from < to && s.list[from].omitEmpty {
		from++
	}
	return from == to
}

// findField reads up to the next known key and returns its field, or the number of fields at the end.
func (d *decoder) findField(set *fieldSet, closer int) int {
	for d.nextKey(closer) {
		if i, ok := set.byName[string(d.text)]; ok {
			d.noncanonical = d.noncanonical || set.list[i].Name != string(d.text)
			return i
		}
		d.noncanonical = true
		d.Skip()
	}
	return len(set.list)
}

var errEndlessType = errors.New("the type points to itself without end")

func (d *decoder) pointer(elem *plan) raw.Pointer {
	// A target that keeps attributes must get them, even when they are those of a #.
	if (d.peek() != '<' || !elem.keepsAttrs()) && d.takeEntity() {
		return raw.Pointer{}
	}
	var target raw.Pointer
	switch elem.read {
	case opBool, opInt, opUint, opFloat, opMilliseconds:
		target = d.arena.Word()
	case opString:
		if d.enter(KindString) {
			return raw.To(d.arena.NewString(d.text))
		}
		return raw.Pointer{}
	default:
		target = raw.New(elem.typ)
	}
	d.hops++
	if d.hops > maxHops {
		d.reject(errEndlessType)
	} else {
		d.value(elem, target)
	}
	d.hops--
	return target
}

func (p *plan) keepsAttrs() bool {
	switch p.read {
	case opRaw, opNode, opAny, opYSONHook, opStreamHook:
		return true
	default:
		return p.attrs.list != nil || p.allAttrs != nil
	}
}

func (d *decoder) dynamic() any {
	if d.BeginAttrs() {
		return &ValueWithAttrs{Attrs: d.dynamicMap('>'), Value: d.dynamic()}
	}
	switch d.Next() {
	case KindBool:
		return d.Bool()
	case KindInt:
		return d.Int64()
	case KindUint:
		return d.Uint64()
	case KindDouble:
		return d.Float64()
	case KindString:
		return d.arena.String(d.text)
	case KindList:
		return d.dynamicList()
	case KindMap:
		return d.dynamicMap('}')
	default:
		return nil
	}
}
