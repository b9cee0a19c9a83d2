package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// deriveTables finds what a computation's code expects of its state tables.
func (c *checker) deriveTables(id string) {
	computation := c.config.Computations[id]
	for _, use := range c.plans[id].States {
		section, class, key := "external_state_managers", computation.Managers[use.Name].Class, computation.GroupBy
		if use.Joined {
			joiner, found := computation.Joiners[use.Name]
			if !found {
				continue
			}
			section, class, key = "external_state_joiners", joiner.Class, cmp.Or(joiner.KeyOverride, key)
		}
		p := c.places.Computation(id).At(section, use.Name)
		switch {
		case use.Kind == wire.Internal:
		case use.Opaque != nil && use.Opaque.ProtoType != "":
			c.report.ProtoTypes[id+use.Name] = use.Opaque.ProtoType
			c.checkProtoState(p, class, use)
		case use.Opaque == nil && infer.NamesColumns(use.Type):
			c.deriveTable(p, id+use.Name, use, key)
		}
	}
}

// checkProtoState holds an external state in protobuf against the version of Flow and the class that keeps it.
func (c *checker) checkProtoState(p *place.Place, class string, use *plan.State) {
	if version := c.config.FlowVersion; !version.Has(spec.ProtoStates) {
		p.Errorf("state %q: Flow %v has no external state in protobuf; store a struct, or use an internal state", use.Name, version)
	}
	// A local run keeps whatever the code stores, so only a cluster minds.
	if class == spec.SimpleManager || class == spec.SimpleJoiner || class == spec.VisitorJoiner {
		p.ForCluster().Errorf("state %q: the class %s holds rows, but the code has the protobuf message %q", use.Name, class, use.Opaque.ProtoType)
	}
}

// deriveTable adds the non-key columns of one handle to the table with the given full name.
func (c *checker) deriveTable(p *place.Place, name string, use *plan.State, key *table.Schema) {
	what := fmt.Sprintf("state %q", use.Name)
	derived := infer.Derive(p, what, use.Type)
	if derived == nil {
		return
	}
	schema := &table.Schema{Columns: slices.DeleteFunc(derived.Columns, func(column table.Column) bool { return key.Index(column.Name) >= 0 })}
	_, err := use.RowCodec(schema)
	p.Fail(what+" (its rows come without the key columns): ", err)
	if earlier := c.report.Tables[name]; earlier != nil {
		united, err := infer.Unite(infer.Share{From: "one handle", Columns: earlier.Columns}, infer.Share{From: use.Type.String(), Columns: schema.Columns})
		p.Fail(what+": ", err)
		schema = cmp.Or(united, earlier)
	}
	c.report.Tables[name] = schema
}
