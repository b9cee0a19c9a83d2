package check

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/job"
)

// checkDraftTags checks the structs of a computation whose fields go by names that a schema or the config also has.
func (c *checker) checkDraftTags(p place, draft *job.Draft) {
	for _, t := range draft.Inputs {
		c.checkTags(p, t)
	}
	for _, types := range draft.Outputs {
		for _, t := range types {
			c.checkTags(p, t)
		}
	}
	for _, use := range draft.Tables {
		if !use.Opaque {
			c.checkTags(p, use.Type)
		}
	}
	for _, t := range draft.Parameters {
		c.checkTags(p, t)
	}
}

// checkTags warns of a struct, or a pointer to one, that names its fields for JSON alone.
func (c *checker) checkTags(p place, t reflect.Type) {
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !namesColumns(t) {
		return
	}
	if err := gotypes.CheckJSONTags(t); err != nil {
		c.warnf(p, "%v", err)
	}
}
