package job

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/flow-server/table"
)

const (
	// maxMessageSize is the worker's 16 MiB, less room for the metadata that it adds.
	maxMessageSize = 16<<20 - 4<<10
	// maxTimestamp is the latest time that the worker accepts, at the turn of the year 2100.
	maxTimestamp = 4102434000
)

var errTooLarge = errors.New("the batch's outputs exceed 2 GiB; lower max_rows_per_batch in the dynamic spec")

// output is the handle of flow.Output.
type output struct {
	job           *Job
	index, target int
	stream        string
	typ           reflect.Type
}

// route is an output under one numbering of streams.
type route struct {
	to          *wire.Destination
	schema      *table.Schema
	encoder     *table.Encoder // nil if the output takes flow.Row
	projections sync.Map       // *rowSchema to *table.Projection
}

func (s *setup) Output(t reflect.Type, stream string) driver.Output {
	s.declaring()
	j := s.job
	if !slices.Contains(j.spec.Outputs, stream) {
		s.fault("output_stream_ids", "the code writes %q, which is not in output_stream_ids%s", stream, choices(stream, s.Outputs()))
	}
	o := &output{job: j, index: len(j.outputs), target: s.target(stream), stream: stream, typ: t}
	j.outputs = append(j.outputs, o)
	return o
}

func newRoute(id int64, schema *table.Schema, t reflect.Type) (r *route, err error) {
	r = &route{to: wire.NewDestination(id), schema: schema}
	if t != rowType {
		r.encoder, err = table.NewEncoder(schema, t)
	}
	return r, err
}

func (o *output) Begin(call *driver.Call) *driver.Emission {
	_, l := o.job.enter(call)
	l.mu.Lock()
	if !call.Live() {
		l.mu.Unlock()
		panic(misuse(call))
	}
	l.emission = driver.Emission{Value: slotFor(&l.outputSlots[o.index], o.typ)}
	return &l.emission
}

func (o *output) Finish(call *driver.Call) {
	sc := call.Scope().(*scope)
	l := sc.lane
	defer l.mu.Unlock()
	if err := o.add(l, sc, call.Index()); err != nil {
		l.failLocked(fmt.Errorf("output %q: %w", o.stream, err))
	}
}

// add puts the lane's emission into its draft.
func (o *output) add(l *lane, sc *scope, input int32) (err error) {
	e, r := &l.emission, l.batch.streams.routes[o.index]
	if r == nil {
		return errors.New("the worker sent no id and schema for this stream")
	}
	item := wire.Item{To: r.to, Start: uint32(len(l.draft.Bytes)), ID: e.ID, Undistributed: e.Undistributed}
	if e.HasEventTime || e.Undistributed || e.ID != driver.IDFromPosition {
		if item.EventTime, err = o.checkOptions(&e.Options); err != nil {
			return err
		}
		if e.Undistributed && !o.job.spec.Class.IsSource() {
			return nil // older workers would publish it
		}
		l.riskyIDs = l.riskyIDs || e.ID != driver.IDFromPosition
	}
	if item.Group, err = l.groupFor(sc, input, o.target); err != nil {
		return err
	}

	var draft []byte
	if r.encoder != nil {
		draft, err = r.encoder.Append(l.draft.Bytes, e.Value)
	} else {
		draft, err = r.appendRow(l.draft.Bytes, raw.As[driver.Row](e.Value))
	}
	switch size := len(draft) - len(l.draft.Bytes); {
	case err != nil:
		return err
	case size+len(e.Suffix) > maxMessageSize:
		return fmt.Errorf("a message of %d bytes is above the worker's limit of 16 MiB", size+len(e.Suffix))
	case len(draft) > wire.MaxSize:
		return errTooLarge
	}
	item.End, item.SuffixEnd = uint32(len(draft)), uint32(len(draft)+len(e.Suffix))
	if e.Suffix != "" {
		draft = append(draft, e.Suffix...)
	}
	l.draft.Bytes, l.draft.Items = draft, append(l.draft.Items, item)
	return nil
}

func (o *output) checkOptions(options *driver.Options) (eventTime uint32, err error) {
	switch {
	case options.ID != driver.IDFromPosition && !o.job.swift:
		return 0, errors.New("WithIDSuffix and WithPayloadID work only in the Swift classes")
	case options.ID == driver.IDFromSuffix && options.Suffix == "":
		return 0, errors.New("the id suffix is empty")
	}
	return eventTimestamp(options)
}

func eventTimestamp(options *driver.Options) (uint32, error) {
	if !options.HasEventTime {
		return 0, nil
	}
	return timestamp("the event time", options.EventTime)
}

func timestamp(what string, t time.Time) (uint32, error) {
	if seconds := t.Unix(); seconds >= 1 && seconds <= maxTimestamp {
		return uint32(seconds), nil
	}
	return 0, fmt.Errorf("%s, %v, is not between 1970 and 2100: is it unset, or were milliseconds taken for seconds?", what, t.UTC().Format(time.RFC3339))
}

// appendRow copies a flow.Row by column name.
func (r *route) appendRow(dst []byte, row *driver.Row) ([]byte, error) {
	from, ok := row.Schema.(*rowSchema)
	if !ok {
		return nil, errors.New("the Row is empty; only a message has one")
	}
	projection, ok := r.projections.Load(from)
	if !ok {
		p, err := table.NewProjection(from.Schema, r.schema)
		if err != nil {
			return nil, err
		}
		// A queue's own columns, such as $row_index, are not the user's data.
		if lost := slices.DeleteFunc(slices.Clone(p.Dropped()), func(name string) bool { return strings.HasPrefix(name, "$") }); len(lost) > 0 {
			return nil, fmt.Errorf("the Row's columns %q are not in this stream", lost)
		}
		projection, _ = r.projections.LoadOrStore(from, p)
	}
	return projection.(*table.Projection).Append(dst, raw.View(row.Data))
}
