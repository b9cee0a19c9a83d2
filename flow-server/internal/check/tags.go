package check

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

// checkPlanTags checks the structs of a computation whose fields go by names that a schema or the config also has.
func checkPlanTags(p *place.Place, planned *plan.Plan) {
	for _, in := range planned.Declared.Inputs {
		checkTags(p, in.Type)
	}
	for _, out := range planned.Declared.Outputs {
		checkTags(p, out.Type)
	}
	for _, state := range planned.States {
		if state.Opaque == nil {
			checkTags(p, state.Type)
		}
	}
	for _, read := range planned.Declared.Parameters {
		checkTags(p, reflect.TypeOf(read.Value))
	}
}

// checkTags warns of a struct, or a pointer to one, that names its fields for JSON alone.
func checkTags(p *place.Place, t reflect.Type) {
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !infer.NamesColumns(t) {
		return
	}
	if err := gotypes.CheckJSONTags(t); err != nil {
		p.Warnf("%v", err)
	}
}
