package flowtest

import (
	"reflect"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// Message is a row of an output with what the worker knows about it. A sink's rows have only a Value.
type Message[T any] struct {
	Value     T
	ID        string
	EventTime time.Time
	// Parents are the inputs of the call that emitted it.
	Parents []Parent
}

// Parent is a message, a timer or a visit that a message derives from. If it is a message of an
// output, [TakeMessages] gives it under the same ID.
type Parent struct {
	// Stream is "computation/name" for a source, a timer stream or a key visitor.
	Stream, ID string
}

// Expect takes the rows that an output stream or a queue sink has got since it was last read, and
// fails the test with a diff unless they are the wanted ones, in any order: Flow keeps order only
// within a key. Columns that T does not name are not compared. To expect nothing, name the type, as
// in Expect[Total](p, "totals"). A failure also lists the timers and watermarks that the output may be waiting for.
func Expect[T any](p *Pipeline, output string, want ...T) {
	p.t.Helper()
	compareRows(p, output, want, alignWith(want, Take[T](p, output)))
}

// ExpectInOrder is [Expect] for rows whose order is certain, such as those of one key.
func ExpectInOrder[T any](p *Pipeline, output string, want ...T) {
	p.t.Helper()
	compareRows(p, output, want, Take[T](p, output))
}

func compareRows[T any](p *Pipeline, output string, want, got []T) {
	p.t.Helper()
	if failure := difference("rows of "+output, want, got); failure != "" {
		name, _ := find(p, "output", output, p.outputs)
		p.t.Errorf("%s%s", failure, p.waiting(name))
	}
}

// Take returns the rows that an output stream or a queue sink has got since it was last read.
// T is a struct whose yson tags name columns, or map[string]any.
func Take[T any](p *Pipeline, output string) []T {
	p.t.Helper()
	var rows []T
	for _, message := range TakeMessages[T](p, output) {
		rows = append(rows, message.Value)
	}
	return rows
}

// TakeMessages is [Take] with each row's id, event time and parents.
func TakeMessages[T any](p *Pipeline, output string) []Message[T] {
	p.t.Helper()
	name, out := find(p, "output", output, p.outputs)
	// A wrong type must not pass just because there are no rows yet.
	if err := out.schema.Decode(nil, new(T)); err != nil {
		p.t.Fatalf("%v does not fit %s %v: %v", reflect.TypeFor[T](), name, out.schema, err)
	}
	messages := make([]Message[T], len(out.unread))
	for i, message := range out.unread {
		messages[i].ID, messages[i].EventTime, messages[i].Parents = message.ID, message.EventTime, message.parents
		if err := message.schema.Decode(message.Payload, &messages[i].Value); err != nil {
			p.t.Fatalf("row %d of %s: %v", i+1, name, err)
		}
	}
	out.unread = nil
	return messages
}

// output is a stream that the pipeline produces, or a queue sink.
type output struct {
	schema *table.Schema
	unread []unreadRow
}

// unreadRow keeps its own schema, since an upgrade may change that of its output.
type unreadRow struct {
	worker.Message
	schema  *table.Schema
	parents []Parent
}

// keepUnread takes over the rows that the code before an upgrade gave, for the outputs that still exist.
func (p *Pipeline) keepUnread(earlier map[string]*output) {
	for name, out := range p.outputs {
		if old := earlier[name]; old != nil {
			out.unread = old.unread
		}
	}
}

func (p *Pipeline) listOutputs(running *spec.Config) {
	p.outputs, p.parents = map[string]*output{}, map[string][]Parent{}
	for _, computation := range running.Computations {
		for _, stream := range computation.Outputs {
			p.outputs[stream] = &output{schema: p.worker.Schema(stream).WithoutAdded()}
		}
	}
	for _, sink := range p.worker.Sinks() {
		p.outputs[sink.Name] = &output{schema: sink.Schema}
	}
}

// collectParents keeps the parents of a batch's messages until those are published.
func (p *Pipeline) collectParents(b *worker.Batch) error {
	// The outputs of one call share their parents, of which there may be thousands.
	families := map[*int][]Parent{}
	for _, out := range b.Outputs {
		if out.Kind != worker.MessageItem || out.Hidden {
			continue
		}
		family := &out.Parents[0]
		if families[family] == nil {
			for _, at := range out.Parents {
				families[family] = append(families[family], Parent{b.Inputs[at].Stream, b.Inputs[at].ID})
			}
		}
		p.parents[out.ID] = slices.Clip(families[family])
	}
	return nil
}

func (p *Pipeline) collectMessage(message worker.Message) error {
	out := p.outputs[message.Stream]
	out.unread = append(out.unread, unreadRow{message, out.schema, p.parents[message.ID]})
	delete(p.parents, message.ID)
	return nil
}

func (p *Pipeline) collectSinkRow(sink *worker.Sink, row []byte) error {
	return p.collectMessage(worker.Message{Stream: sink.Name, Payload: row})
}
