package check

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checkKeyColumns reports a key column that no struct of some input has. It would be null in all of
// that input's rows, which then share one key and meet none of the other inputs'.
func (c *checker) checkKeyColumns(code map[string]*infer.Code) {
	written := map[string][]reflect.Type{}
	for _, producer := range code {
		for stream, types := range producer.Outputs {
			written[stream] = types
		}
	}
	for id, computation := range order.ByKey(c.config.Computations) {
		for _, stream := range computation.Inputs {
			types := written[stream]
			if c.report.FromReaders[stream] && code[id] != nil {
				types = c.readerTypes(stream, code)
			}
			if namesAllColumns(types) {
				c.checkKeyIn(id, stream, types)
			}
		}
	}
}

func (c *checker) readerTypes(stream string, code map[string]*infer.Code) (types []reflect.Type) {
	for _, reader := range code {
		if t := reader.Inputs[stream]; t != nil {
			types = append(types, t)
		}
	}
	return types
}

func namesAllColumns(types []reflect.Type) bool {
	return len(types) > 0 && !slices.ContainsFunc(types, func(t reflect.Type) bool { return !infer.NamesColumns(t) })
}

func (c *checker) checkKeyIn(id, stream string, types []reflect.Type) {
	var named []string
	for _, t := range types {
		for _, field := range gotypes.YSON.Fields(t) {
			named = append(named, field.Name)
		}
	}
	slices.Sort(named)
	schema := c.report.Stream(c.config, stream)
	for _, column := range c.config.Computations[id].GroupBy.PlainNames() {
		// One that the schema lacks too is an error of the config's rules.
		if !slices.Contains(named, column) && !table.IsAdded(column) && schema != nil && schema.Index(column) >= 0 {
			c.places.Computation(id).At("group_by_schema", column).Reportf(c.options.Mistakes,
				"no struct of the stream %q has the key column %q, which may then be null in all its rows%s", stream, column, plan.Choices(column, slices.Compact(slices.Clone(named))))
		}
	}
}
