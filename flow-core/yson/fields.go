package yson

import (
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Field is a struct field as the tag rules see it.
type Field struct {
	Name    string // the key
	GoName  string
	Type    reflect.Type
	Tag     reflect.StructTag
	Options []string // what follows the name in the tag
	Index   []int    // for reflect's FieldByIndex

	// Offset counts from the start of the struct, unless Indirect is set: then the field lies
	// behind an embedded pointer, and [Field.Locate] finds it.
	Offset   uintptr
	Indirect bool

	via []embeddedPointer
}

type embeddedPointer struct {
	offset uintptr
	target reflect.Type
}

// Has reports whether the field's tag has an option, such as "omitempty".
func (f *Field) Has(option string) bool { return slices.Contains(f.Options, option) }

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

// Fields returns the fields of the struct type t in declared order, with embedded structs
// flattened, and without those that are unexported, skipped or shadowed.
func Fields(t reflect.Type) []Field {
	type slot struct {
		name string
		attr bool
	}
	type claim struct{ depth, count int }
	all := collectFields(nil, Field{}, []reflect.Type{t})
	claims := make(map[slot]claim, len(all))
	for _, f := range all {
		key := slot{f.Name, f.Has("attr")}
		if best, ok := claims[key]; !ok || len(f.Index) < best.depth {
			claims[key] = claim{len(f.Index), 1}
		} else if len(f.Index) == best.depth {
			claims[key] = claim{best.depth, best.count + 1}
		}
	}
	return slices.DeleteFunc(all, func(f Field) bool {
		return claims[slot{f.Name, f.Has("attr")}] != claim{len(f.Index), 1}
	})
}

// collectFields appends the fields of the last of a chain of embedded structs, which lies at parent.
func collectFields(all []Field, parent Field, chain []reflect.Type) []Field {
	for declared := range chain[len(chain)-1].Fields() {
		tag, tagged := declared.Tag.Lookup("yson")
		parts := strings.Split(tag, ",")
		f := Field{
			Name: parts[0], GoName: declared.Name, Type: declared.Type, Tag: declared.Tag, Options: parts[1:],
			Index:  slices.Concat(parent.Index, declared.Index),
			Offset: parent.Offset + declared.Offset, Indirect: parent.Indirect, via: parent.via,
		}
		if f.Name == "" {
			f.Name = declared.Name
		}
		target := declared.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		embedsStruct := declared.Anonymous && target.Kind() == reflect.Struct
		switch {
		case f.Name == "-", !declared.IsExported() && !embedsStruct:
		case tagged || !embedsStruct:
			all = append(all, f)
		case !slices.Contains(chain, target):
			if target != declared.Type {
				f.via = append(slices.Clip(f.via), embeddedPointer{f.Offset, target})
				f.Offset, f.Indirect = 0, true
			}
			all = collectFields(all, f, append(chain, target))
		}
	}
	return all
}
