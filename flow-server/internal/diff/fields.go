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
	private bool // unexported, in another module's type
}

var fieldsByType sync.Map

// fieldsOf returns the fields of a struct that hold data.
func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for f := range t.Fields() {
		// A json tag counts only in a column of that type. Passing over such a field elsewhere costs a check, never data.
		if gotypes.YSON.HoldsData(t, f) && gotypes.JSON.HoldsData(t, f) {
			fields = append(fields, field{f, !f.IsExported() && !f.Anonymous && !inMainModule(f.PkgPath)})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func inMainModule(pkg string) bool {
	info, ok := debug.ReadBuildInfo()
	return pkg == "main" || ok && strings.HasPrefix(strings.TrimSuffix(pkg, "_test")+"/", info.Main.Path+"/")
}
