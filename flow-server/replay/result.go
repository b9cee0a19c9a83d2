package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Result is what a batch that succeeded asks the worker to commit.
type Result struct {
	Messages []Message
	Timers   []Timer
	States   []StateChange
}

// Message is an output.
type Message struct {
	Stream string
	Row    Value
	// EventTime is zero if the message inherits that of its parents.
	EventTime time.Time
	// Parents are the ids of the inputs that it derives from.
	Parents []string
}

// Timer is a timer that the batch has set.
type Timer struct {
	Stream  string
	Due     time.Time
	Parents []string
}

// StateChange is a new value of one key. A value without Data is absent.
type StateChange struct {
	State              string
	Key, Before, After Value
}

// Value is a row, or without a Schema the stored bytes of a state.
type Value struct {
	Schema *public.Schema
	Data   []byte
}

// Decode reads a row, or a state that is stored as YSON, into the value that dst points to.
func (v Value) Decode(dst any) error {
	return public.DecodeState(v.Schema, v.Data, dst)
}

// String returns the value on one line, or its quoted bytes if it is neither a row nor YSON.
func (v Value) String() string {
	if v.Data == nil {
		return "nothing"
	}
	parse := yson.Parse
	if v.Schema != nil {
		parse = v.plainColumns
	}
	if node, err := parse(v.Data); err == nil {
		return show(node)
	}
	return strconv.Quote(string(v.Data))
}

// show is for people: unlike text YSON, it leaves the letters of other alphabets as they are.
func show(n *yson.Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, show(item))
	}
	for _, pair := range n.Pairs {
		parts = append(parts, strconv.Quote(pair.Key)+": "+show(pair.Value))
	}
	switch {
	case len(n.Attrs) > 0:
	case n.Kind == yson.KindString:
		return strconv.Quote(n.Text)
	case n.Kind == yson.KindList:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Kind == yson.KindMap:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	text, _ := yson.Marshal(n) // what was parsed can be written
	return string(text)
}

// plainColumns parses a row, and leaves out its computed columns.
func (v Value) plainColumns(row []byte) (*yson.Node, error) {
	schema := opaque.Unwrap(v.Schema)
	node, err := rownode.ToNode(schema, row)
	for _, column := range schema.Columns {
		if column.Expression != "" {
			node.Delete(column.Name)
		}
	}
	return node, err
}

// String returns a line for each message, timer and state change.
func (r *Result) String() string {
	var text strings.Builder
	for _, m := range r.Messages {
		fmt.Fprintf(&text, "emit %q: %v", m.Stream, m.Row)
		if !m.EventTime.IsZero() {
			fmt.Fprintf(&text, " at %s", m.EventTime.Format(time.RFC3339))
		}
		fmt.Fprintf(&text, " from %s\n", showParents(m.Parents))
	}
	for _, t := range r.Timers {
		fmt.Fprintf(&text, "timer %q: due %s from %s\n", t.Stream, t.Due.Format(time.RFC3339), showParents(t.Parents))
	}
	for _, s := range r.States {
		fmt.Fprintf(&text, "state %q of %v: %v -> %v\n", s.State, s.Key, s.Before, s.After)
	}
	return text.String()
}

func showParents(ids []string) string {
	switch len(ids) {
	case 0:
		return "no input"
	case 1:
		return strconv.Quote(ids[0])
	}
	return fmt.Sprintf("%q and %d more", ids[0], len(ids)-1)
}

func newResult(computation *yson.Node, request *pb.ProcessBatchRequest, data *pb.BatchResult) (*Result, error) {
	parsed, err := spec.ParseComputation(computation)
	if err != nil {
		return nil, err
	}
	blanks, err := blankMessages(request)
	if err != nil {
		return nil, err
	}
	r, timerStreams := &Result{}, order.Keys(parsed.Timers)
	for _, group := range data.GetOutput() {
		if err := r.addGroup(group, blanks, timerStreams); err != nil {
			return nil, err
		}
	}
	stored := map[string]*pb.State{}
	for _, state := range slices.Concat(request.GetExternalStates(), request.GetInternalStates()) {
		stored[state.GetName()] = state
	}
	for _, state := range slices.Concat(data.GetInternalStates(), data.GetExternalStates()) {
		if err := r.addChanges(stored[state.GetName()], state, parsed); err != nil {
			return nil, fmt.Errorf("state %q: %w", state.GetName(), err)
		}
	}
	return r, nil
}

// addGroup takes the group's messages and timers. blanks has an empty message for each stream of the job, by the stream's number.
func (r *Result) addGroup(group *pb.Group, blanks map[int64]Message, timerStreams []string) error {
	var parents []string
	for _, id := range group.GetParentIds() {
		parents = append(parents, string(id))
	}
	for _, sent := range group.GetMessages() {
		m, known := blanks[sent.GetStreamSpecId()]
		if !known {
			return fmt.Errorf("an output has the stream id %d, which names no stream of the job", sent.GetStreamSpecId())
		}
		m.Row.Data, m.EventTime, m.Parents = sent.GetPayload(), timeOf(sent.GetEventTimestamp()), parents
		r.Messages = append(r.Messages, m)
	}
	for _, t := range group.GetTimers() {
		stream := string(t.GetStreamId())
		if stream == "" && len(timerStreams) == 1 {
			stream = timerStreams[0]
		}
		r.Timers = append(r.Timers, Timer{stream, timeOf(t.GetTriggerTimestamp()), parents})
	}
	return nil
}

// blankMessages takes a source's streams from the request itself, and any other's from its job.
func blankMessages(request *pb.ProcessBatchRequest) (map[int64]Message, error) {
	streams := request.GetStreams()
	if len(streams) == 0 {
		streams = request.GetJobInfo().GetStreams()
	}
	blanks := map[int64]Message{}
	for _, stream := range streams {
		schema, err := public.ParseSchema(stream.GetSchema())
		if err != nil {
			return nil, fmt.Errorf("stream %q: %w", stream.GetStreamId(), err)
		}
		blanks[stream.GetStreamSpecId()] = Message{Stream: stream.GetStreamId(), Row: Value{Schema: schema}}
	}
	return blanks, nil
}

func (r *Result) addChanges(before, after *pb.State, computation *spec.Computation) (err error) {
	var schema *public.Schema
	if before.GetFormat() == 0 && len(before.GetSchema()) > 0 {
		if schema, err = public.ParseSchema(before.GetSchema()); err != nil {
			return err
		}
	}
	valueOf := func(item *pb.StateItem) Value {
		if item.GetErase() || schema != nil && table.IsNullRow(item.GetState()) {
			return Value{Schema: schema}
		}
		return Value{schema, item.GetState()}
	}
	old := map[string]*pb.StateItem{}
	for _, item := range before.GetItems() {
		old[string(item.GetKey())] = item
	}
	for _, item := range after.GetItems() {
		key := Value{opaque.Wrap(computation.GroupBy), item.GetKey()}
		if computation.Class.IsSource() {
			key = Value{Data: []byte(table.FormatRow(item.GetKey()))} // a partition's key has no schema
		}
		r.States = append(r.States, StateChange{after.GetName(), key, valueOf(old[string(item.GetKey())]), valueOf(item)})
	}
	return nil
}

func timeOf(seconds uint64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC()
}
