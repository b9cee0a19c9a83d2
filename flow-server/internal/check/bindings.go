package check

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// A Go field goes with more column types than the one derived from it. These methods tell which.

// SourceFits returns a test of whether a computation's struct can read a source with the given columns.
// It is nil unless a struct reads the source's rows as they come.
func (r Report) SourceFits(id, source string) func(*table.Schema) bool {
	planned := r.plans[id]
	if planned == nil || planned.InputOf[source] == nil || !infer.NamesColumns(planned.InputOf[source].Type) {
		return nil
	}
	return func(rows *table.Schema) bool { return planned.CheckStream(source, rows) == nil }
}

// StateFits returns a test of whether all the handles of a state can use a table with the given non-key columns.
func (r Report) StateFits(id, name string) func(*table.Schema) bool {
	return func(rows *table.Schema) bool {
		return !slices.ContainsFunc(r.plans[id].States, func(use *plan.State) bool {
			if use.Name != name {
				return false
			}
			_, err := use.RowCodec(rows)
			return err != nil
		})
	}
}

// OptionalColumns lists the fields that are tagged optional in the declared source that a reader copies.
func (r Report) OptionalColumns(reader string) (names []string) {
	for _, source := range r.catalog.Sources {
		if spec.ReaderOf(source.Name) == reader && infer.NamesColumns(source.Type) {
			names = append(names, optionalFields(source.Type)...)
		}
	}
	return names
}

func optionalFields(t reflect.Type) (names []string) {
	for _, field := range gotypes.YSON.Fields(t) {
		if field.Has("optional") {
			names = append(names, field.Name)
		}
	}
	return names
}
