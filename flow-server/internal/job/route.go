package job

import (
	"errors"
	"fmt"
	"reflect"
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

// route is an output under one numbering of streams.
type route struct {
	to      *wire.Destination
	encoder *rowcodec.Encoder // nil if the output takes flow.Row
	usual   bool              // the encoder is all that a message needs
	// safeSize is a size up to which a row is sure to be within the worker's limit.
	safeSize int
	// timeColumn is the column that the worker takes event times from, or none.
	timeColumn  int
	schema      *table.Schema
	projections sync.Map // *rowSchema to *logical.Projection
}

func (j *Job) newRoute(id int64, schema *table.Schema, t reflect.Type) (r *route, err error) {
	r = &route{to: wire.NewDestination(id), schema: schema, timeColumn: none, safeSize: j.safeRowSize(schema)}
	if column := j.spec.Watermarks.Assigner.Column; column != "" {
		r.timeColumn = schema.Index(column) // the worker itself refuses a spec without it
	}
	if t != rowType {
		r.encoder, err = rowcodec.NewEncoder(schema, t)
		r.usual = r.timeColumn == none
	}
	return r, err
}

func (r *route) append(dst []byte, value raw.Pointer) ([]byte, error) {
	if r.encoder == nil {
		return r.appendRow(dst, raw.As[driver.Row](value))
	}
	return r.encoder.Append(dst, value)
}

// appendRow copies a flow.Row by column name.
func (r *route) appendRow(dst []byte, row *driver.Row) ([]byte, error) {
	from, ok := row.Schema.(*rowSchema)
	if !ok {
		return nil, errors.New("the Row is empty; only a message has one")
	}
	projection, ok := r.projections.Load(from)
	if !ok {
		p, err := logical.NewProjection(from.Schema(), r.schema)
		if err != nil {
			return nil, err
		}
		// A queue's own columns, such as $row_index, are not the user's data.
		if lost := slices.DeleteFunc(slices.Clone(p.Dropped()), func(name string) bool { return strings.HasPrefix(name, "$") }); len(lost) > 0 {
			return nil, fmt.Errorf("the Row's columns %q are not in this stream", lost)
		}
		projection, _ = r.projections.LoadOrStore(from, p)
	}
	return projection.(*logical.Projection).Append(dst, raw.View(row.Data))
}
