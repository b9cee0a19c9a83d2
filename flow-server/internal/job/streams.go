package job

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// streamTable binds a job's handles to one numbering of streams, with a plan for each schema.
// A source job gets another numbering with each batch.
type streamTable struct {
	listed  []wire.Stream
	origins []*origin
	byID    map[int64]int32  // the origins of messages
	byName  map[string]int32 // the origins of timers and visits
	routes  []*route         // by output; nil if its stream is not listed
	// restricted says that some message may not be the parent of some target.
	restricted bool
}

// origin is a stream that inputs come from.
type origin struct {
	name string
	// feeds says, for each of the job's targets, whether this stream may be its parent.
	feeds []bool

	input   *input
	schema  *rowSchema
	decoder *rowcodec.Decoder // nil if the input takes flow.Row

	timer *timer // a visitor has neither this nor an input

	// joinKeys has, for each state, how to take its key from these inputs.
	joinKeys []joinKey
}

func (j *Job) newStreamTable(listed []wire.Stream) (*streamTable, error) {
	t := &streamTable{byID: map[int64]int32{}, byName: map[string]int32{}, routes: make([]*route, len(j.outputs))}
	var faults []error
	for _, s := range listed {
		t.listed = append(t.listed, wire.Stream{Name: bytes.Clone(s.Name), Schema: bytes.Clone(s.Schema), ID: s.ID})
		if err := t.bind(j, s); err != nil {
			faults = append(faults, fmt.Errorf("stream %q: %w", s.Name, err))
		}
	}
	for _, name := range append(sortedKeys(j.spec.Timers), sortedKeys(j.spec.Visitors)...) {
		t.byName[name] = int32(len(t.origins))
		if err := t.add(j, &origin{name: name, timer: j.timers[name]}, j.spec.GroupBy); err != nil {
			faults = append(faults, fmt.Errorf("stream %q: %w", name, err))
		}
	}
	return t, errors.Join(faults...)
}

func (t *streamTable) bind(j *Job, s wire.Stream) error {
	name := string(s.Name)
	schema, err := table.ParseSchema(s.Schema)
	if err != nil {
		return err
	}
	var faults []error
	if in := j.inputOf[name]; in != nil {
		from := &origin{name: name, input: in, schema: &rowSchema{rowcodec.NewConverter(schema)}}
		if in.typ != rowType {
			from.decoder, err = rowcodec.NewDecoder(schema, in.typ)
		}
		t.byID[s.ID] = int32(len(t.origins))
		faults = append(faults, err, t.add(j, from, schema))
		t.restricted = t.restricted || slices.Contains(from.feeds, false)
	}
	for _, out := range j.outputs {
		if out.stream == name {
			t.routes[out.index], err = j.newRoute(s.ID, schema, out.typ)
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

// add adds an origin whose inputs have these columns to take join keys from.
func (t *streamTable) add(j *Job, from *origin, columns *table.Schema) error {
	for _, target := range j.targets {
		from.feeds = append(from.feeds, slices.Contains(j.spec.Dependencies[target], from.name))
	}
	var faults []error
	for _, s := range j.states {
		key, err := s.joinKey(from.name, columns)
		from.joinKeys, faults = append(from.joinKeys, key), append(faults, err)
	}
	t.origins = append(t.origins, from)
	return errors.Join(faults...)
}

// streamsOf returns the table that holds for a request and its response.
func (j *Job) streamsOf(request *wire.Request) (*streamTable, error) {
	if len(request.Streams) == 0 {
		return j.streams, nil
	}
	same := func(a, b wire.Stream) bool {
		return a.ID == b.ID && bytes.Equal(a.Name, b.Name) && bytes.Equal(a.Schema, b.Schema)
	}
	if j.override == nil || !slices.EqualFunc(j.override.listed, request.Streams, same) {
		t, err := j.newStreamTable(request.Streams)
		if err != nil {
			return nil, err
		}
		j.override = t
	}
	return j.override, nil
}
