package job

import (
	"errors"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// Draft is a job that was set up without a worker, and will never get a batch. It tells what the
// code declared, and makes the checks that a running job makes as it learns schemas and resources.
type Draft struct {
	Faults []*finding.Fault
	// UnknownStatic and UnknownDynamic are the parameters that neither the worker nor the code knows.
	UnknownStatic, UnknownDynamic []yson.UnknownKey

	// Inputs and Outputs hold the Go types of rows, by stream.
	Inputs  map[string]reflect.Type
	Outputs map[string][]reflect.Type
	// Tables are the external and joined states.
	Tables []TableUse
	Uses   []ResourceUse
	// Parameters are the types that parameters were read into.
	Parameters []reflect.Type

	job *Job
}

// TableUse is a handle of an external or joined state.
type TableUse struct {
	Name   string
	Type   reflect.Type
	Joined bool
	// Opaque is set if the type has a stored form of its own, and ProtoType too if that is protobuf.
	Opaque    bool
	ProtoType string

	state *state
}

// Bind reports why the handle could not use a table with these non-key columns.
func (u TableUse) Bind(schema *table.Schema) error {
	_, err := u.state.planRows(schema)
	return err
}

// ResourceUse is a handle of a resource.
type ResourceUse struct {
	ID, Alias string
	Type      reflect.Type

	binding *binding
}

// Accepts reports whether the handle takes an instance of type t.
func (u ResourceUse) Accepts(t reflect.Type) bool { return u.binding.accepts(t) }

// Draft runs a computation's set-up function against its static and dynamic spec.
func (c *Catalog) Draft(services *host.Services, id string, static *spec.Computation, dynamic *yson.Node, references []resource.Reference) *Draft {
	j := &Job{computation: id, spec: static, host: services.ForJob(id, ""), references: references}
	s := j.setUp(c, dynamic)
	d := &Draft{Faults: s.faults, Inputs: map[string]reflect.Type{}, Outputs: map[string][]reflect.Type{}, job: j}
	// A set-up that did not run to its end may not have come to its parameters.
	if s.succeeded || len(s.static.leftOver) > 0 {
		d.UnknownStatic = s.static.unknown()
	}
	if s.succeeded || len(s.dynamic.leftOver) > 0 {
		d.UnknownDynamic = s.dynamic.unknown()
	}
	for stream, in := range j.inputOf {
		d.Inputs[stream] = in.typ
	}
	for _, out := range j.outputs {
		d.Outputs[out.stream] = append(d.Outputs[out.stream], out.typ)
	}
	for _, st := range j.states {
		use := TableUse{Name: st.name, Type: st.typ, Joined: st.kind == wire.Joined, Opaque: st.opaque != nil, state: st}
		if use.Opaque {
			use.ProtoType = st.opaque.protoType
		}
		if st.kind != wire.Internal {
			d.Tables = append(d.Tables, use)
		}
	}
	d.Parameters = s.parameterTypes
	for _, b := range j.bindings {
		d.Uses = append(d.Uses, ResourceUse{ID: references[b.reference].ID, Alias: b.alias, Type: b.typ, binding: b})
	}
	j.states = nil // The config's own rules cover the keys of joiners, and Bind would repeat them.
	return d
}

// Bind reports why the code could not read or write a stream with this schema.
func (d *Draft) Bind(stream string, schema *table.Schema) error {
	encoded, err := schema.MarshalYSON()
	_, fault := d.job.newStreamTable([]wire.Stream{{Name: []byte(stream), Schema: encoded}})
	return errors.Join(err, fault)
}
