package diff

import (
	"reflect"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
)

type field struct {
	reflect.StructField
	private   bool // unexported, in another module's type
	notInJSON bool
}

var fieldsByType, foreignTypes sync.Map

// fieldsOf returns the fields of a struct that hold data.
func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for f := range t.Fields() {
		if gotypes.YSON.HoldsData(t, f) {
			private := !f.IsExported() && !f.Anonymous && !inMainModule(f.PkgPath)
			fields = append(fields, field{f, private, !gotypes.JSON.HoldsData(t, f)})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func marshalsItselfElsewhere(t reflect.Type) bool {
	if t.PkgPath() == "" {
		return false
	}
	known, ok := foreignTypes.Load(t)
	if !ok {
		known = gotypes.HasMarshalingMethod(t) && !inMainModule(t.PkgPath())
		foreignTypes.Store(t, known)
	}
	return known.(bool)
}

func inMainModule(pkg string) bool {
	info, ok := debug.ReadBuildInfo()
	return pkg == "main" || ok && strings.HasPrefix(strings.TrimSuffix(pkg, "_test")+"/", info.Main.Path+"/")
}

// equalByMethod asks a type's Equal or Cmp method, if it has one of the usual shape.
func equalByMethod(a, b reflect.Value) (equal, known bool) {
	for _, name := range []string{"Equal", "Cmp"} {
		method := a.Addr().MethodByName(name)
		if !method.IsValid() || method.Type().NumIn() != 1 || method.Type().NumOut() != 1 {
			continue
		}
		other := b
		if method.Type().In(0) != b.Type() {
			other = b.Addr()
		}
		if method.Type().In(0) == other.Type() {
			// Equal says so with true, and Cmp with 0.
			return method.Call([]reflect.Value{other})[0].IsZero() == (name == "Cmp"), true
		}
	}
	return false, false
}
