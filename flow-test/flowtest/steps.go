package flowtest

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// Push writes rows to a source, or to an input stream that nothing in the test produces, and runs
// the pipeline until it rests. Their event time is the clock's. T is a struct whose yson tags name
// columns, or map[string]any.
func Push[T any](p *Pipeline, input string, rows ...T) {
	p.t.Helper()
	PushAt(p, input, time.Time{}, rows...)
}

// PushAt is [Push] with an event time. As on a cluster, an event_timestamp_assigner overrides it,
// and a source's watermark follows its rows. A bare stream's moves only by [Pipeline.AdvanceWatermark].
func PushAt[T any](p *Pipeline, input string, eventTime time.Time, rows ...T) {
	p.t.Helper()
	name, schema := p.input(input)
	if schema == nil {
		must(p.t, explainMissingSchema(&worker.MissingSchemaError{Kind: "source", Name: name}))
	}
	declared := schema.WithoutAdded()
	encoded := make([]worker.Row, len(rows))
	for i := range rows {
		data, err := p.encode(name, schema, declared, rows[i])
		if t := reflect.TypeFor[T](); err != nil && t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct {
			p.t.Fatalf("a %v is not one row of %s; pass its items, as in rows...", t, name)
		} else if err != nil {
			p.t.Fatalf("row %d does not fit %s %v: %v", i+1, name, schema, err)
		}
		encoded[i] = worker.Row{Data: data, EventTime: eventTime}
	}
	p.step("pushing to "+name, func(ctx context.Context) error {
		if err := p.worker.Push(name, 0, encoded...); err != nil {
			return err
		}
		return p.worker.Settle(ctx)
	})
}

// encode also fills the columns that derivation has added to a stream, as its producer would.
func (p *Pipeline) encode(stream string, schema, declared *table.Schema, value any) ([]byte, error) {
	row, err := declared.Encode(value)
	if err != nil || declared == schema {
		return row, err
	}
	cells, err := declared.ToValues(nil, row, true)
	byName := map[string]*yson.Node{}
	for i := range cells {
		byName[declared.Names()[i]] = &cells[i]
	}
	for _, producer := range p.config.Computations {
		for added, original := range producer.Copies[stream] {
			byName[added] = byName[original]
		}
	}
	var values []*yson.Node
	for _, name := range schema.Names() {
		values = append(values, byName[name])
	}
	row, fillErr := schema.FromValues(nil, values)
	return row, cmp.Or(err, fillErr)
}

// input resolves the name of a source, or of a stream without a producer.
func (p *Pipeline) input(name string) (string, *table.Schema) {
	p.t.Helper()
	inputs := map[string]*table.Schema{}
	for _, source := range p.worker.Sources() {
		inputs[source.Name] = source.Schema
	}
	for _, computation := range p.computations() {
		for _, stream := range computation.Inputs {
			if p.outputs[stream] == nil {
				inputs[stream] = p.worker.Schema(stream)
			}
		}
	}
	return find(p, "input", name, inputs)
}

// AdvanceWatermark raises the event-time watermark of the given inputs, or of all, and fires the
// timers that are then due: those up to and including that second.
func (p *Pipeline) AdvanceWatermark(to time.Time, inputs ...string) {
	p.t.Helper()
	advance := func(name string) {
		p.t.Helper()
		p.step(fmt.Sprintf("advancing the watermark to %v", to.UTC()), func(ctx context.Context) error {
			return p.worker.AdvanceWatermark(ctx, name, to)
		})
	}
	if len(inputs) == 0 {
		advance("")
	}
	for _, input := range inputs {
		name, _ := p.input(input)
		advance(name)
	}
}

// AdvanceClock moves the clock, and on the way fires the timers that follow it and runs the passes
// of key visitors. Fractions of a second add up, though the code sees only whole seconds.
func (p *Pipeline) AdvanceClock(by time.Duration) {
	p.t.Helper()
	p.step(fmt.Sprintf("advancing the clock by %v", by), func(ctx context.Context) error { return p.worker.AdvanceClock(ctx, by) })
}

// Now returns the virtual clock.
func (p *Pipeline) Now() time.Time { return p.worker.Now() }

// Visit makes one pass of a key visitor over the keys that have state.
func (p *Pipeline) Visit(visitor string) {
	p.t.Helper()
	name, _ := find(p, "key visitor", visitor, qualify(p.computations(), func(c spec.Computation) []string { return c.Visitors }))
	p.step("visiting the keys of "+name, func(ctx context.Context) error { return p.worker.Visit(ctx, name) })
}

// Finish ends all input, so that every timer fires and key visitors make their last pass. Timers
// that keep setting new ones get a day.
func (p *Pipeline) Finish() {
	p.t.Helper()
	p.step("finishing", func(ctx context.Context) error {
		summary, err := p.worker.Finish(ctx)
		for _, note := range summary.Notes {
			p.t.Logf("%s", note)
		}
		return err
	})
}

// Restart replaces the server, as after a crash. State and timers stay; jobs are set up and
// resources loaded again with the next batch.
func (p *Pipeline) Restart() {
	p.t.Helper()
	p.step("restarting", p.worker.Restart)
}

// Reconfigure changes dynamic parameters of a computation or a resource while the pipeline runs.
// They are a YSON map, as for [Parameters]. If they are refused, the step fails and the old ones stay.
func (p *Pipeline) Reconfigure(id, parameters string) {
	p.t.Helper()
	config, err := edit{id: id, dynamic: true, parameters: true, text: parameters}.apply(p.config, p.config)
	must(p.t, err)
	p.step("reconfiguring "+id, func(ctx context.Context) error {
		if _, err := p.check(config); err != nil {
			return err
		}
		if err := p.worker.Reconfigure(ctx, p.running(config).Root.Get("dynamic_spec")); err != nil {
			return err
		}
		p.config = config
		return nil
	})
}
