package check

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/job"
	"github.com/flowgo/flowgo/flow-server/internal/place"
)

// checkDraftTags checks the structs of a computation whose fields go by names that a schema or the config also has.
func checkDraftTags(p *place.Place, draft *job.Draft) {
	for _, t := range draft.Inputs {
		checkTags(p, t)
	}
	for _, types := range draft.Outputs {
		for _, t := range types {
			checkTags(p, t)
		}
	}
	for _, use := range draft.Tables {
		if !use.Opaque {
			checkTags(p, use.Type)
		}
	}
	for _, t := range draft.Parameters {
		checkTags(p, t)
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
