package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// idRoom is more than any id that a pipeline makes, but for a user's suffix.
const idRoom = 64 << 10

// Route is a declared output under one numbering of streams.
type Route struct {
	To *wire.Destination
	// Encoder is nil if the output takes flow.Row.
	Encoder *rowcodec.Encoder
	// TimeColumn is the column that the worker takes event times from, or -1.
	TimeColumn int
	// SafeSize is a size up to which a row is sure to be within the worker's limit on a message.
	SafeSize int
	// Added has, for each column that derivation has added, the column to copy, or [FromParentKey].
	// Append leaves those columns out.
	Added []int

	schema       *table.Schema
	dropsColumns bool     // as a passthrough does
	projections  sync.Map // *RowSchema to *logical.Projection
}

func (p *Plan) newRoute(out *driver.Output, id int64, schema, declared *table.Schema) (r *Route, err error) {
	r = &Route{To: wire.NewDestination(id), TimeColumn: -1, schema: declared, dropsColumns: p.reads != nil}
	r.SafeSize = p.Spec.MaxMessageSize - table.CellMemorySize*len(schema.Columns) - idRoom
	if column := p.Spec.Watermarks.Assigner.Column; column != "" {
		r.TimeColumn = schema.Index(column) // the worker itself refuses a spec without it
	}
	r.Added, err = p.addedSources(out.Stream, schema, declared)
	if err == nil && out.Type != RowType {
		r.Encoder, err = rowcodec.NewEncoder(declared, out.Type)
	}
	return r, err
}

// Append appends a value of the output's type as a row. A flow.Row is copied by column name.
func (r *Route) Append(dst []byte, value raw.Pointer) ([]byte, error) {
	if r.Encoder != nil {
		return r.Encoder.Append(dst, value)
	}
	row := raw.As[driver.Row](value)
	from, ok := row.Schema.(*RowSchema)
	if !ok {
		return nil, errors.New("the Row is empty; only a message has one")
	}
	projection, err := r.projectionFrom(from)
	if err != nil {
		return nil, err
	}
	return projection.Append(dst, raw.View(row.Data))
}

func (r *Route) projectionFrom(from *RowSchema) (*logical.Projection, error) {
	if known, ok := r.projections.Load(from); ok {
		return known.(*logical.Projection), nil
	}
	projection, err := logical.NewProjection(from.Schema(), r.schema)
	if err != nil {
		return nil, &driver.ConfigError{Err: err}
	}
	// A queue's own columns, such as $row_index, are not the user's data.
	lost := slices.DeleteFunc(projection.Dropped(), func(name string) bool { return strings.HasPrefix(name, "$") })
	if len(lost) > 0 && !r.dropsColumns {
		return nil, &driver.ConfigError{Err: fmt.Errorf("the Row's columns %q are not in this stream", lost)}
	}
	r.projections.Store(from, projection)
	return projection, nil
}
