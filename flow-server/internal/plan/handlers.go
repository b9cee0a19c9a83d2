package plan

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
)

// RowType is the type that a handle of flow.Row is declared with.
var RowType = reflect.TypeFor[driver.Row]()

// Input is a declared input, with its place among the job's.
type Input struct {
	*driver.Input
	Index int
}

func (p *Plan) inputStreams() []string {
	streams := append(order.Keys(p.Spec.Sources), p.Spec.Inputs...)
	slices.Sort(streams)
	return streams
}

// inputsKey returns the key of the spec that lists the streams which the job reads.
func (p *Plan) inputsKey() string {
	if p.Spec.Class.IsSource() {
		return "source_streams"
	}
	return "input_stream_ids"
}

func (p *Plan) streamsOf(in *driver.Input) []string {
	if len(in.Streams) == 0 {
		return p.inputStreams()
	}
	return in.Streams
}

// pathOf leads to the first stream that an input names, which in a derived spec has the line of its declaration.
func (p *Plan) pathOf(in *driver.Input) path {
	return append(path{p.inputsKey()}, in.Streams[:min(len(in.Streams), 1)]...)
}

func (p *Plan) addInputs() {
	key, known := p.inputsKey(), p.inputStreams()
	for i, declared := range p.Declared.Inputs {
		in := &Input{declared, i}
		if err := checkRowType(in.Type, false); err != nil {
			p.fault(p.pathOf(declared), "the input of %q: %w", p.streamsOf(declared), err)
		}
		for _, stream := range p.streamsOf(declared) {
			switch {
			case !slices.Contains(known, stream):
				p.fault(path{key}, "the code reads %q, which is not in %s%s", stream, key, Choices(stream, known))
			case p.InputOf[stream] != nil:
				p.fault(path{key, stream}, "the code reads %q twice; a stream has one handler", stream)
			default:
				p.InputOf[stream] = in
			}
		}
	}
}

// checkRowType refuses the type of a message or a key, if it is at fault under any schema.
func checkRowType(t reflect.Type, written bool) error {
	if t == RowType {
		return nil
	}
	if err := statecodec.RefuseRowInside(t); err != nil && !written {
		return err
	}
	return rowcodec.CheckRowType(t, written)
}

func (p *Plan) addOutputs() {
	at := path{"output_stream_ids"}
	for _, out := range p.Declared.Outputs {
		if !slices.Contains(p.Spec.Outputs, out.Stream) {
			p.fault(at, "the code writes %q, which is not in output_stream_ids%s", out.Stream, Choices(out.Stream, slices.Sorted(slices.Values(p.Spec.Outputs))))
		}
		if err := checkRowType(out.Type, true); err != nil {
			p.fault(append(at, out.Stream), "output %q: %w", out.Stream, err)
		}
		p.addTarget(out.Stream)
	}
}

func (p *Plan) addTarget(stream string) {
	if !slices.Contains(p.Targets, stream) {
		p.Targets = append(p.Targets, stream)
	}
}

// checkGrouping holds the key that the code asks for against the spec's, and reports whether they agree.
func (p *Plan) checkGrouping() bool {
	wanted, key := KeyColumns(p.Computation, &p.Declared)
	if key == nil && slices.ContainsFunc(p.Declared.Inputs, func(in *driver.Input) bool { return in.KeyColumns != nil }) {
		p.fault(nil, "an input names its key columns, but the job has no key; call flow.KeyBy")
	}
	given := p.Spec.GroupBy.PlainNames()
	switch {
	case key == nil || p.Spec.Class.IsSource() || sameNames(wanted, given):
		return true
	case slices.Equal(wanted, key.Columns):
		p.fault(path{"group_by_schema"}, "the code is keyed by %q (%s), but group_by_schema has %q", wanted, key.Site, given)
	default:
		p.fault(path{"group_by_schema"}, "the inputs name their own key columns (%s), so group_by_schema must be left to derivation", key.Site)
	}
	return false
}

func sameNames(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (p *Plan) addKeys() {
	if !p.checkGrouping() {
		return
	}
	for _, key := range p.Declared.Keys {
		if p.Spec.Class.IsSource() {
			p.fault(path{"computation_class_name"}, "the code reads keys, but those of a source follow no schema")
			continue
		}
		var decoder *rowcodec.Decoder
		err := checkRowType(key.Type, false)
		if err == nil {
			decoder, err = rowcodec.NewDecoder(p.Spec.GroupBy.WithDeclaredNames(), key.Type)
		}
		if err != nil {
			p.fault(path{"group_by_schema"}, "key: %w", err)
		}
		p.KeyDecoders = append(p.KeyDecoders, decoder)
	}
}

func (p *Plan) addTimers() {
	for _, timer := range p.Declared.Timers {
		given, inSpec := p.Spec.Timers[timer.Stream]
		switch {
		case p.Spec.Class != spec.Transform:
			p.fault(path{"computation_class_name"}, "the code has the timer %q, but only the class %s has timers", timer.Stream, spec.Transform)
		case !inSpec:
			p.fault(path{"timer_streams"}, "the code has the timer %q, which is not in timer_streams%s", timer.Stream, Choices(timer.Stream, order.Keys(p.Spec.Timers)))
		case p.Timers[timer.Stream] != nil:
			p.fault(path{"timer_streams"}, "the code declares the timer %q twice", timer.Stream)
		default:
			p.Timers[timer.Stream] = timer
		}
		if inSpec && timer.Clock != "" && timer.Clock != string(given.TimeType) {
			p.fault(path{"timer_streams", timer.Stream, "time_type"}, "the timer %q follows %s in the code (%s), but %s here", timer.Stream, timer.Clock, timer.Site, given.TimeType)
		}
		p.addTarget(timer.Stream)
	}
}

func (p *Plan) addVisitors() {
	at, declared := path{"key_visitor_streams"}, map[string]*driver.Visitor{}
	for _, visitor := range p.Declared.Visitors {
		_, inSpec := p.Spec.Visitors[visitor.Stream]
		switch {
		case visitor.OnVisit == nil:
			p.fault(append(at, visitor.Stream), "the key visitor %q has no handler; call its OnVisit", visitor.Stream)
		case declared[visitor.Stream] != nil:
			p.fault(at, "OnVisit is called twice; a visitor has one handler")
		case visitor.Stream != "" && !inSpec:
			p.fault(at, "the code has the key visitor %q, which is not in key_visitor_streams%s", visitor.Stream, Choices(visitor.Stream, order.Keys(p.Spec.Visitors)))
		}
		declared[visitor.Stream] = visitor
	}
	for stream := range p.Spec.Visitors {
		p.Visitors[stream] = cmp.Or(declared[stream], declared[""])
	}
}

// checkHandlers makes sure that no input would be dropped in silence.
func (p *Plan) checkHandlers() {
	for _, stream := range p.inputStreams() {
		if p.InputOf[stream] == nil {
			p.fault(path{p.inputsKey(), stream}, "stream %q has no handler; read it with flow.NewInput", stream)
		}
	}
	for _, in := range p.Declared.Inputs {
		p.checkInputHandlers(in)
	}
	if p.Spec.Class != spec.Transform {
		return
	}
	for _, stream := range order.Keys(p.Spec.Timers) {
		if timer := p.Timers[stream]; timer == nil || timer.OnFire == nil {
			p.fault(path{"timer_streams", stream}, "timer stream %q has no handler; use flow.NewTimer(job, %[1]q).OnFire", stream)
		}
	}
	unhandled := slices.DeleteFunc(order.Keys(p.Visitors), func(stream string) bool { return p.Visitors[stream] != nil })
	if len(unhandled) > 0 {
		p.fault(path{"key_visitor_streams"}, "the key visitors %q have no handler; use job.OnVisit", unhandled)
	}
}

func (p *Plan) checkInputHandlers(in *driver.Input) {
	handlers := 0
	for _, isSet := range []bool{in.OnMessage != nil, in.OnKey != nil, in.OnBatch != nil} {
		if isSet {
			handlers++
		}
	}
	if handlers != 1 {
		p.fault(p.pathOf(in), "the input of %q has %d handlers; give it one of OnMessage, OnKey and OnBatch", p.streamsOf(in), handlers)
	}
	if in.OnBatch != nil && p.Declared.Concurrency > 1 {
		p.fault(p.pathOf(in), "the input of %q has OnBatch, which takes all keys at once and so cannot go with SetConcurrency", p.streamsOf(in))
	}
}
