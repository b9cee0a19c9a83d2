package yson

import (
	"fmt"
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
	fields, _ := resolveFields(t)
	return fields
}

// CheckNames returns an error if two fields of the struct type t claim one name at the same depth.
// [Fields], and so [Marshal] and [Unmarshal], leave both out.
func CheckNames(t reflect.Type) error {
	_, err := resolveFields(t)
	return err
}

func resolveFields(t reflect.Type) (fields []Field, clash error) {
	type slot struct {
		name string
		attr bool
	}
	type claim struct{ first, rival int } // rival is 0 if there is none
	all := collectFields(make([]Field, 0, t.NumField()), Field{}, []reflect.Type{t})
	claims := make(map[slot]claim, len(all))
	for i := range all {
		f := &all[i]
		key := slot{f.Name, f.Has("attr")}
		if best, ok := claims[key]; !ok || len(f.Index) < len(all[best.first].Index) {
			claims[key] = claim{first: i}
		} else if len(f.Index) == len(all[best.first].Index) {
			claims[key] = claim{best.first, i}
		}
	}
	if len(claims) == len(all) {
		return all, nil
	}
	for i, f := range all {
		switch c := claims[slot{f.Name, f.Has("attr")}]; {
		case c.first != i:
		case c.rival == 0:
			fields = append(fields, f)
		case clash == nil:
			clash = fmt.Errorf("the fields %s and %s of %v both have the name %q", f.GoName, all[c.rival].GoName, t, f.Name)
		}
	}
	return fields, clash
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
