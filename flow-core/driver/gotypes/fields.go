package gotypes

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Field is a struct field as the tag rules see it.
type Field struct {
	Name   string // the key
	GoName string
	Type   reflect.Type
	Index  []int // for reflect's FieldByIndex

	// Offset counts from the start of the struct, unless Indirect is set: then the field lies
	// behind an embedded pointer, and [Field.Locate] finds it.
	Offset   uintptr
	Indirect bool

	tag     reflect.StructTag
	options []string // what follows the name in the tag
	via     []embeddedPointer
}

type embeddedPointer struct {
	offset uintptr
	target reflect.Type
}

// Has reports whether the field's tag has an option, such as "omitempty".
func (f *Field) Has(option string) bool { return slices.Contains(f.options, option) }

// earlierOption starts the option that gives a field's earlier name, as in `yson:"sum,was=total"`.
const earlierOption = "was="

// EarlierNames returns the keys that the field had before, and that stored values may still have.
func (f *Field) EarlierNames() (names []string) {
	for _, option := range f.options {
		if name, ok := strings.CutPrefix(option, earlierOption); ok {
			names = append(names, name)
		}
	}
	return names
}

// Locate returns the field's address in the struct at base. At a nil embedded pointer it allocates
// if told to, and otherwise returns a nil Pointer.
func (f *Field) Locate(base raw.Pointer, allocate bool) raw.Pointer {
	for _, step := range f.via {
		next := raw.As[raw.Pointer](base.Add(step.offset))
		if next.IsNil() {
			if !allocate {
				return raw.Pointer{}
			}
			*next = raw.New(step.target)
		}
		base = *next
	}
	return base.Add(f.Offset)
}

// Fields returns the fields of the struct type t in declared order, with embedded structs flattened.
// It leaves out those that are unexported, skipped or shadowed, and two that claim one name at the
// same depth. The result is shared, and must not be changed.
func (f Format) Fields(t reflect.Type) []Field { return f.resolved(t).visible }

// resolution says which field of a struct has each name.
type resolution struct {
	visible  []Field
	shadowed []Field // lost their names to shallower fields
	clash    error   // the first two fields of one name and depth
}

var resolutions sync.Map // by format and type

func (f Format) resolved(t reflect.Type) *resolution {
	key := [2]any{f, t}
	r, ok := resolutions.Load(key)
	if !ok {
		r, _ = resolutions.LoadOrStore(key, f.resolve(t))
	}
	return r.(*resolution)
}

func (f Format) resolve(t reflect.Type) *resolution {
	// An attribute and a key may have the same name.
	type slot struct {
		name string
		attr bool
	}
	all := f.collect(nil, Field{}, []reflect.Type{t})
	claims := make(map[slot][]*Field, len(all)) // the shallowest fields of each name
	for i := range all {
		field := &all[i]
		key := slot{field.Name, field.Has("attr")}
		switch best := claims[key]; {
		case best == nil || len(field.Index) < len(best[0].Index):
			claims[key] = []*Field{field}
		case len(field.Index) == len(best[0].Index):
			claims[key] = append(best, field)
		}
	}
	r := new(resolution)
	for _, field := range all {
		switch best := claims[slot{field.Name, field.Has("attr")}]; {
		case len(field.Index) > len(best[0].Index):
			r.shadowed = append(r.shadowed, field)
		case len(best) == 1:
			r.visible = append(r.visible, field)
		case r.clash == nil:
			r.clash = fmt.Errorf("the fields %s and %s of %v both have the %s %q", best[0].GoName, best[1].GoName, t, f.nameNoun(), field.Name)
		}
	}
	return r
}

func (f Format) nameNoun() string {
	if f == JSON {
		return "JSON name"
	}
	return "name"
}

// collect appends the fields of the last of a chain of embedded structs, which lies at parent.
func (f Format) collect(all []Field, parent Field, chain []reflect.Type) []Field {
	for declared := range chain[len(chain)-1].Fields() {
		parts := strings.Split(declared.Tag.Get(string(f)), ",")
		field := Field{
			Name: cmp.Or(parts[0], declared.Name), GoName: declared.Name, Type: declared.Type,
			Index:  slices.Concat(parent.Index, declared.Index),
			Offset: parent.Offset + declared.Offset, Indirect: parent.Indirect,
			tag: declared.Tag, options: parts[1:], via: parent.via,
		}
		switch target := indirect(declared.Type); {
		case f.skips(declared), !isReachable(declared):
		case !f.flattens(declared):
			all = append(all, field)
		case !slices.Contains(chain, target):
			if target != declared.Type {
				field.via = append(slices.Clip(field.via), embeddedPointer{field.Offset, target})
				field.Offset, field.Indirect = 0, true
			}
			all = f.collect(all, field, append(chain, target))
		}
	}
	return all
}

func (f Format) skips(field reflect.StructField) bool {
	tag := field.Tag.Get(string(f))
	return tag == "-" || f == YSON && strings.HasPrefix(tag, "-,")
}

// flattens reports whether the fields of an embedded struct count as those of its owner.
func (f Format) flattens(field reflect.StructField) bool {
	tag, tagged := field.Tag.Lookup(string(f))
	if f == JSON {
		tagged = tag != "" && tag[0] != ','
	}
	return field.Anonymous && !tagged && indirect(field.Type).Kind() == reflect.Struct
}

// isReachable reports whether a codec can see a field. The exported fields of an embedded struct
// count even if its type is not exported.
func isReachable(field reflect.StructField) bool {
	return field.IsExported() || field.Anonymous && indirect(field.Type).Kind() == reflect.Struct
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
