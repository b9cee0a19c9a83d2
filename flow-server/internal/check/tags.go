package check

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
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
	fields := yson.Fields(t)
	if slices.ContainsFunc(fields, func(f yson.Field) bool { return f.Tag.Get("yson") != "" }) {
		return
	}
	for _, f := range fields {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != f.Name {
			c.warnf(p, "%s has json tags, but only yson tags name fields here: write `yson:%q` for %s", cmp.Or(t.Name(), "a struct"), name, f.GoName)
			return
		}
	}
}
