package check

import (
	"reflect"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/job"
)

// checkTypes checks the structs that a computation declared.
func (c *checker) checkTypes(p place, draft *job.Draft) {
	for _, t := range draft.Inputs {
		c.checkNamedFields(p, t)
	}
	for _, types := range draft.Outputs {
		for _, t := range types {
			c.checkNamedFields(p, t)
		}
	}
	for _, use := range draft.Tables {
		if !use.Opaque {
			c.checkNamedFields(p, use.Type)
		}
	}
	for _, t := range draft.Parameters {
		c.checkNamedFields(p, t)
	}
	for _, t := range draft.States {
		if s := plainStruct(t); s != nil && s.NumField() > 0 && len(yson.Fields(s)) == 0 {
			c.errorf(p, "the state type %v has no exported field, so nothing of it would be stored", t)
		} else {
			c.checkExported(p, t, map[reflect.Type]bool{})
		}
	}
}

// checkNamedFields checks a struct whose fields go by names that a schema or the config also has.
func (c *checker) checkNamedFields(p place, t reflect.Type) {
	if t = plainStruct(t); t == nil {
		return
	}
	c.checkExported(p, t, map[reflect.Type]bool{})
	fields := yson.Fields(t)
	for _, f := range fields {
		if _, tagged := f.Tag.Lookup("yson"); tagged {
			return
		}
	}
	for _, f := range fields {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != f.Name {
			c.warnf(p, "%s has json tags, but only yson tags name fields here: write `yson:%q` for %s", structName(t), name, f.GoName)
			return
		}
	}
}

// checkExported reports the fields, at any depth, whose tag has no effect, so that their values would be lost.
func (c *checker) checkExported(p place, t reflect.Type, seen map[reflect.Type]bool) {
	if t == nil || seen[t] || encodesItself(t) {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		c.checkExported(p, t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			switch tag := f.Tag.Get("yson"); {
			case tag == "-":
			case f.IsExported() || f.Anonymous:
				c.checkExported(p, f.Type, seen)
			case tag != "":
				c.errorf(p, "field %s of %s has a yson tag but is not exported, so it is neither read nor written; give it a capital", f.Name, structName(t))
			}
		}
	default:
	}
}

// plainStruct returns the struct that t is or points to, if that is taken field by field, and otherwise nil.
func plainStruct(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct || encodesItself(t) {
		return nil
	}
	return t
}

// encodesItself reports whether t may have a form of its own, as time.Time has.
func encodesItself(t reflect.Type) bool {
	for method := range reflect.PointerTo(t).Methods() {
		if strings.HasPrefix(method.Name, "Marshal") || strings.HasPrefix(method.Name, "Unmarshal") {
			return true
		}
	}
	return t == reflect.TypeFor[driver.Row]() || t == reflect.TypeFor[yson.Node]()
}

func structName(t reflect.Type) string {
	if t.Name() == "" {
		return "a struct"
	}
	return t.String()
}
