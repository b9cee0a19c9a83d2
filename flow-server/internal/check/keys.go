package check

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

// checkKeyColumns reports a key column that the structs of some input lack. It would be null in
// those rows, which then share one key and meet none of the other inputs'.
func (c *checker) checkKeyColumns(code map[string]*infer.Code) {
	written, read, copies := map[string][]reflect.Type{}, map[string][]reflect.Type{}, map[string]map[string]string{}
	for id, types := range code {
		maps.Copy(written, types.Outputs)
		maps.Copy(copies, c.config.Computations[id].CopiedColumns)
		for stream, t := range types.Inputs {
			read[stream] = append(read[stream], t)
		}
	}
	for id, computation := range order.ByKey(c.config.Computations) {
		for _, stream := range computation.Inputs {
			// A reader may name only some of the columns, but each struct that is written makes whole rows.
			if c.report.FromReaders[stream] && code[id] != nil {
				c.checkKeyIn(id, stream, copies[stream], "no struct of the stream %q has", read[stream]...)
				continue
			}
			for _, t := range written[stream] {
				c.checkKeyIn(id, stream, copies[stream], "a struct that is written to the stream %q lacks", t)
			}
		}
	}
}

// checkKeyIn reports the key columns that none of the types has. The complaint takes the stream's name.
func (c *checker) checkKeyIn(id, stream string, copies map[string]string, complaint string, types ...reflect.Type) {
	var named []string
	for _, t := range types {
		if !infer.NamesColumns(t) {
			return
		}
		for _, field := range gotypes.YSON.Fields(t) {
			named = append(named, field.Name)
		}
	}
	named = slices.Compact(slices.Sorted(slices.Values(named)))
	schema := c.report.Stream(c.config, stream)
	if schema == nil || named == nil {
		return
	}
	declared := schema.WithoutAdded()
	for _, key := range c.config.Computations[id].GroupBy.PlainNames() {
		// One that the schema lacks too is an error of the config's rules.
		if column := cmp.Or(copies[key], key); !slices.Contains(named, column) && declared.Index(column) >= 0 {
			c.places.Computation(id).At("group_by_schema", key).Reportf(c.options.Mistakes,
				complaint+" the key column %q, which may then be null in all its rows%s", stream, column, plan.Choices(column, named))
		}
	}
}
