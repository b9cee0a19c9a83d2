package plan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// Streams binds a plan to one numbering of streams, with codecs for their schemas. A source job
// gets another numbering with each batch.
type Streams struct {
	// Listed are the streams as the worker listed them.
	Listed []wire.Stream
	// ByID has the origins of messages, and ByName those of timers and visits.
	ByID   map[int64]*Origin
	ByName map[string]*Origin
	// Routes has the route of each declared output, or nil if its stream is not listed.
	Routes []*Route
	// Restricted says that some message may not be the parent of some target.
	Restricted bool
}

// Origin is a stream that inputs come from. It has one of Input, Timer and Visitor.
type Origin struct {
	Name    string
	Input   *Input
	Timer   *driver.Timer
	Visitor *driver.Visitor

	// Schema is set for an Input, and Decoder too unless that takes flow.Row.
	Schema  *RowSchema
	Decoder *rowcodec.Decoder
	// Time is nil unless the code says which column holds the event time.
	Time *TimeColumn
	// ReadersTime is that column in a stream whose reader may pass on rows without a sound time, or nil.
	ReadersTime *TimeColumn
	// withoutAdded is nil unless the stream has added columns, which Schema lacks.
	withoutAdded *logical.Projection
	// Feeds says, for each of the plan's targets, whether this stream may be its parent.
	Feeds []bool
	// JoinKeys says, for each state, how to take its key from these inputs.
	JoinKeys []JoinKey
}

// Bind reports every reason why the code cannot read or write these streams.
func (p *Plan) Bind(listed []wire.Stream) (*Streams, error) {
	s := &Streams{ByID: map[int64]*Origin{}, ByName: map[string]*Origin{}, Routes: make([]*Route, len(p.Declared.Outputs))}
	var faults []error
	for _, stream := range listed {
		s.Listed = append(s.Listed, wire.Stream{Name: bytes.Clone(stream.Name), Schema: bytes.Clone(stream.Schema), ID: stream.ID})
		faults = append(faults, inStream(string(stream.Name), p.addStream(s, stream)))
	}
	for _, name := range append(order.Keys(p.Spec.Timers), order.Keys(p.Spec.Visitors)...) {
		from := &Origin{Name: name, Timer: p.Timers[name], Visitor: p.Visitors[name]}
		s.ByName[name] = from
		faults = append(faults, inStream(name, p.describeOrigin(from, p.Spec.GroupBy)))
	}
	return s, errors.Join(faults...)
}

// CheckStream reports why the code could not read or write one stream with this schema. The keys of
// joiners are left to the config's own rules.
func (p *Plan) CheckStream(name string, schema *table.Schema) error {
	_, err := p.bindStream(&Streams{Routes: make([]*Route, len(p.Declared.Outputs))}, name, 0, schema)
	return inStream(name, err)
}

func inStream(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("stream %q: %w", name, err)
}

func (p *Plan) addStream(s *Streams, stream wire.Stream) error {
	schema, err := table.ParseSchema(stream.Schema)
	if err != nil {
		return err
	}
	from, err := p.bindStream(s, string(stream.Name), stream.ID, schema)
	if from != nil {
		err = errors.Join(err, p.describeOrigin(from, schema))
		s.ByID[stream.ID] = from
		s.Restricted = s.Restricted || slices.Contains(from.Feeds, false)
	}
	return err
}

// bindStream makes the routes of a stream's outputs, and returns its origin if the job reads it.
func (p *Plan) bindStream(s *Streams, name string, id int64, schema *table.Schema) (from *Origin, err error) {
	declared, err := declaredPart(schema)
	if err != nil {
		return nil, err
	}
	if p.InputOf[name] != nil {
		from, err = p.newOrigin(name, schema, declared)
	}
	faults := []error{err}
	for i, out := range p.Declared.Outputs {
		if out.Stream == name {
			s.Routes[i], err = p.newRoute(out, id, schema, declared)
			faults = append(faults, err)
		}
	}
	return from, errors.Join(faults...)
}

func (p *Plan) newOrigin(name string, schema, declared *table.Schema) (*Origin, error) {
	from := &Origin{Name: name, Input: p.InputOf[name], Schema: &RowSchema{rowcodec.NewConverter(declared)}}
	var typeErr, timeErr, addedErr error
	if from.Input.Type != RowType {
		from.Decoder, typeErr = rowcodec.NewDecoder(declared, from.Input.Type)
	}
	if setting, timed := p.timed[name]; timed {
		from.Time, timeErr = setting.find(declared)
	}
	from.ReadersTime = p.readersTimeColumn(name, declared)
	if len(declared.Columns) < len(schema.Columns) {
		from.withoutAdded, addedErr = logical.NewProjection(schema, declared)
	}
	return from, errors.Join(typeErr, timeErr, addedErr, checkColumns(p.reads, declared))
}

// DeclaredRow returns a message's row as flow.Row must see it. That is the given one, or one in the buffer.
func (o *Origin) DeclaredRow(row []byte, buffer *[]byte) []byte {
	if o.withoutAdded == nil {
		return row
	}
	declared, err := o.withoutAdded.Append((*buffer)[:0], row)
	if err != nil {
		return row // whoever reads it will say what is wrong
	}
	*buffer = declared
	return declared
}

// describeOrigin fills in Feeds and JoinKeys, for inputs that have these columns.
func (p *Plan) describeOrigin(from *Origin, columns *table.Schema) error {
	for _, target := range p.Targets {
		from.Feeds = append(from.Feeds, slices.Contains(p.Spec.Dependencies[target], from.Name))
	}
	var faults []error
	for _, s := range p.States {
		key, err := s.joinKey(from.Name, columns)
		from.JoinKeys = append(from.JoinKeys, key)
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// RowSchema is a stream's schema as flow.Row sees it.
type RowSchema struct{ *rowcodec.Converter }

// Columns implements [driver.Schema].
func (s *RowSchema) Columns() []string { return s.Schema().Names() }

// YSON implements [driver.Schema].
func (s *RowSchema) YSON(row []byte) ([]byte, error) {
	node, err := rownode.ToNode(s.Schema(), row)
	if err != nil {
		return nil, err
	}
	return yson.Marshal(node)
}
