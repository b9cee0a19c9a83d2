package flowtest

import (
	"reflect"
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
}

// Expect takes the rows that an output stream or a queue sink has got since it was last read, and
// fails the test with a diff unless they are the wanted ones, in any order: Flow keeps order only
// within a key. Columns that T does not name are not compared. To expect nothing, name the type, as
// in Expect[Total](p, "totals").
func Expect[T any](p *Pipeline, output string, want ...T) {
	p.t.Helper()
	compare(p.t, "rows of "+output, want, alignWith(want, Take[T](p, output)))
}

// ExpectInOrder is [Expect] for rows whose order is certain, such as those of one key.
func ExpectInOrder[T any](p *Pipeline, output string, want ...T) {
	p.t.Helper()
	compare(p.t, "rows of "+output, want, Take[T](p, output))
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

// TakeMessages is [Take] with each row's id and event time.
func TakeMessages[T any](p *Pipeline, output string) []Message[T] {
	p.t.Helper()
	name, out := find(p, "output", output, p.outputs)
	// A wrong type must not pass just because there are no rows yet.
	if err := out.schema.Decode(nil, new(T)); err != nil {
		p.t.Fatalf("%v does not fit %s %v: %v", reflect.TypeFor[T](), name, out.schema, err)
	}
	messages := make([]Message[T], len(out.unread))
	for i, message := range out.unread {
		messages[i].ID, messages[i].EventTime = message.ID, message.EventTime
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
	schema *table.Schema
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
	p.outputs = map[string]*output{}
	for _, computation := range running.Computations {
		for _, stream := range computation.Outputs {
			p.outputs[stream] = &output{schema: p.worker.Schema(stream).WithoutAdded()}
		}
	}
	for _, sink := range p.worker.Sinks() {
		p.outputs[sink.Name] = &output{schema: sink.Schema}
	}
}

func (p *Pipeline) collectMessage(message worker.Message) error {
	out := p.outputs[message.Stream]
	out.unread = append(out.unread, unreadRow{message, out.schema})
	return nil
}

func (p *Pipeline) collectSinkRow(sink *worker.Sink, row []byte) error {
	return p.collectMessage(worker.Message{Stream: sink.Name, Payload: row})
}
