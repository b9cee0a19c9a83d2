package check

import (
	"cmp"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// knownSource returns the schema that a source's class or the caller gives, or nil.
func (c *checker) knownSource(id, name string) *table.Schema {
	return cmp.Or(c.config.Computations[id].Sources[name].Schema(), c.options.Sources[id+"/"+name])
}

// deriveSources finds the columns that each queue or table must have. The real one may have more.
func (c *checker) deriveSources(streams *streams) {
	for id, computation := range c.config.Computations {
		for name := range computation.Sources {
			schema := c.knownSource(id, name)
			switch draft := c.drafts[id]; {
			case schema != nil:
			case computation.Class.IsPassthrough() && len(computation.Outputs) > 0:
				schema = streams.schemaOf(computation.Outputs[0])
			case draft != nil && namesColumns(draft.Inputs[name]):
				p := placeOf("spec", "computation", id).at("source_streams", name)
				if schema = c.derive(p, named("source", name), draft.Inputs[name]); schema != nil {
					adoptKeys(schema, keyColumns(computation, name), true)
				}
			}
			if schema != nil {
				c.report.Sources[id+"/"+name] = schema
			}
		}
	}
}

// deriveTables finds what a computation's code expects of its state tables.
func (c *checker) deriveTables(id string) {
	computation := c.config.Computations[id]
	for _, use := range c.drafts[id].Tables {
		section, class, key := "external_state_managers", computation.Managers[use.Name].Class, computation.GroupBy
		if use.Joined {
			joiner, found := computation.Joiners[use.Name]
			if !found {
				continue
			}
			section, class, key = "external_state_joiners", joiner.Class, cmp.Or(joiner.KeyOverride, key)
		}
		p, what := placeOf("spec", "computation", id).at(section, use.Name), named("state", use.Name)
		if use.ProtoType != "" {
			c.report.ProtoTypes[id+use.Name] = use.ProtoType
			// A local run keeps whatever the code stores, so only a cluster minds.
			if !c.options.Local && slices.Contains([]string{spec.SimpleManager, spec.SimpleJoiner, spec.VisitorJoiner}, class) {
				c.errorf(p, "%s: the class %s holds rows, but the code has the protobuf message %q", what, class, use.ProtoType)
			}
		}
		if use.Opaque || !namesColumns(use.Type) {
			continue
		}
		derived := c.derive(p, what, use.Type)
		if derived == nil {
			continue
		}
		schema := &table.Schema{Columns: slices.DeleteFunc(derived.Columns, func(column table.Column) bool { return key.Index(column.Name) >= 0 })}
		c.failAfter(what+" (its rows come without the key columns): ", p, use.Bind(schema))
		if earlier := c.report.Tables[id+use.Name]; earlier != nil {
			schema = c.unite(p, what, []share{{"one handle", earlier.Columns}, {use.Type.String(), schema.Columns}})
		}
		if schema != nil {
			c.report.Tables[id+use.Name] = schema
		}
	}
}
