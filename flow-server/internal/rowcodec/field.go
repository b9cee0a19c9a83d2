package rowcodec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// field is a place in a Go value that a column or a member is bound to.
type field struct {
	name     string // of its column or member; empty for an element of an array
	label    string // for messages
	goType   reflect.Type
	offset   uintptr
	embedded *gotypes.Field // set instead of offset if it lies behind an embedded pointer
	optional bool           // it may have no column
	selects  bool           // it is a pointer to an alternative of a variant
}

// CheckRowType reports what would be lost of a Go type under any schema. A type that is only read
// may have unexported fields.
func CheckRowType(g reflect.Type, written bool) error {
	d := direction(!written)
	if g.Kind() != reflect.Struct || !gotypes.IsRecord(g) && (gotypes.IsTime(g) || reflect.PointerTo(g).NumMethod() > 0) {
		return nil // it is one column, so all depends on the schema
	}
	_, err := d.fieldsOf(g)
	return err
}

// fieldsOf refuses a struct of which a row would not hold every field.
func (d direction) fieldsOf(g reflect.Type) ([]field, error) {
	if err := gotypes.YSON.CheckFields(g, d == writing); err != nil {
		return nil, err
	}
	declared := gotypes.YSON.Fields(g)
	fields, named := make([]field, len(declared)), make(map[string]int, len(declared))
	for i := range declared {
		tagged := &declared[i]
		// YSON keeps an attribute and a key of one name apart, but a row cannot.
		if first, ok := named[tagged.Name]; ok {
			return nil, fmt.Errorf("the fields %s and %s of %v both have the name %q", declared[first].GoName, tagged.GoName, g, tagged.Name)
		}
		f := field{name: tagged.Name, goType: tagged.Type, offset: tagged.Offset, optional: tagged.Has("optional")}
		f.label = "field " + strings.TrimPrefix(g.Name()+"."+tagged.GoName, ".")
		if tagged.Indirect {
			f.offset, f.embedded = 0, tagged
		}
		fields[i], named[f.name] = f, i
	}
	return fields, nil
}

func elementsOf(array reflect.Type) []field {
	fields := make([]field, array.Len())
	for i := range fields {
		fields[i] = field{goType: array.Elem(), offset: uintptr(i) * array.Elem().Size()}
	}
	return fields
}

// planField returns a codec for the place at f.offset.
func (d direction) planField(t *table.Type, f field) (*codec, error) {
	plan := d.plan
	if f.selects {
		plan = d.pointer
	}
	c, err := plan(t, f.goType)
	if err != nil {
		if f.label != "" {
			err = fmt.Errorf("%s: %w", f.label, err)
		}
		return nil, err
	}
	if f.embedded != nil {
		return behindPointer(t, f.embedded, c), nil
	}
	return c, nil
}

// behindPointer leads a codec through an embedded pointer, which stays nil while its fields are null.
func behindPointer(t *table.Type, f *gotypes.Field, inner *codec) *codec {
	return &codec{
		whole: inner.whole,
		read: func(c *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
			if v.Type == table.ValueNull {
				return nil
			}
			return inner.readValue(c, v, f.Locate(dst, true), arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			src = f.Locate(src, false)
			if src.IsNil() {
				return logical.AppendNull(t, dst)
			}
			return inner.write(dst, src)
		},
	}
}

// binding is a column with its field and their codec. Without a field, the codec is nil.
type binding struct {
	*codec
	column *table.Column
	field  field
	stored table.ValueType // of the column's cells
}

// bind returns a binding for every column, and all the faults.
func (d direction) bind(s *table.Schema, fields []field) ([]binding, error) {
	bindings := make([]binding, len(s.Columns))
	for i := range bindings {
		bindings[i] = binding{column: &s.Columns[i], stored: s.Columns[i].Type.ValueType()}
	}
	var faults []error
	positions := s.Positions()
	for _, f := range fields {
		i, ok := positions[f.name]
		if !ok {
			if !f.optional {
				faults = append(faults, noColumn(s, f))
			}
			continue
		}
		c, err := d.planField(&s.Columns[i].Type, f)
		bindings[i].codec, bindings[i].field = c, f
		if err != nil {
			faults = append(faults, table.InColumn(f.name, err))
		}
	}
	return bindings, errors.Join(faults...)
}

func noColumn(s *table.Schema, f field) error {
	const shownColumns = 20
	names := s.Names()
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	hint := "the schema has " + strings.Join(names[:min(len(names), shownColumns)], ", ")
	if i := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(f.name) }); i >= 0 {
		hint = fmt.Sprintf("did you mean %q?", names[i])
	} else if len(names) > shownColumns {
		hint += ", ..."
	} else if len(names) == 0 {
		hint += "none"
	}
	if f.label == "" {
		return fmt.Errorf("there is no column %q; %s", f.name, hint)
	}
	return fmt.Errorf("%s has no column %q; %s", f.label, f.name, hint)
}

// rowFields returns the places that a row has in a value of type g. Those of a map[string]any are
// in an array of any, by position.
func (d direction) rowFields(s *table.Schema, g reflect.Type) ([]field, error) {
	switch {
	case gotypes.IsRecord(g):
		return d.fieldsOf(g)
	case g.Kind() == reflect.Pointer && gotypes.IsRecord(g.Elem()):
		return nil, fmt.Errorf("a row goes with the struct %v, not with a pointer to it", g.Elem())
	case isAnyMap(g):
		fields := elementsOf(reflect.ArrayOf(len(s.Columns), anyType))
		for i := range fields {
			fields[i].name = s.Columns[i].Name
		}
		return fields, nil
	}
	var names []string
	for _, c := range s.Columns {
		if c.Expression == "" && !strings.HasPrefix(c.Name, "$") {
			names = append(names, c.Name)
		}
	}
	if len(names) != 1 {
		return nil, fmt.Errorf("the Go type %v takes one column, but the schema has %d (%s); use a struct",
			g, len(names), strings.Join(names, ", "))
	}
	return []field{{name: names[0], goType: g}}, nil
}
